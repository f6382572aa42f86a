#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"

namespace heed {

/// A sequence that is being continued.
struct Continuation {
  Index index;                    ///< Its prompt's place in the batch.
  std::span<const Index> tokens;  ///< The prompt, then the new ones.
  Index prompt_length;            ///< In tokens.

  /// Those after the prompt.
  std::span<const Index> new_tokens() const { return tokens.subspan(to_size(prompt_length)); }
};

/// Changes the scores of a sequence's next token. Minus infinity forbids one. With one beam the scores are logits, and
/// with more they are log-probabilities.
using LogitsProcessor = std::function<void(const Continuation&, std::span<float> scores)>;

/// How tokens are chosen, and where a sequence ends. The defaults are greedy.
struct GenerateOptions {
  Index max_new_tokens = 64;            ///< The end mark counts.
  std::vector<Index> end_ids{};         ///< Any of these ends a sequence.
  std::vector<Index> suppressed_ids{};  ///< These are never chosen.
  Index beams = 1;                      ///< Sequences kept for each prompt. One is greedy, or sampling.
  double length_penalty = 1;            ///< A score is the sum of log-probabilities over the length to this power.
  double temperature = 0;  ///< If positive, tokens are sampled, with the logits divided by this. It needs one beam.
  Index top_k = 0;         ///< If positive, only that many of the likeliest tokens can be sampled.
  double top_p = 1;        ///< Of those, only the fewest that reach this probability together.
  double repetition_penalty = 1;  ///< Divides the positive scores of tokens so far, and multiplies the negative ones.
  Index no_repeat_ngram = 0;      ///< If positive, no run of that many tokens comes twice.
  Index min_new_tokens = 0;       ///< No end mark comes before that many.
  std::optional<Index> forced_first_id{};     ///< The first new token.
  std::optional<Index> forced_last_id{};      ///< The token at `max_new_tokens`.
  bool early_stopping = false;                ///< Ends a search once it has as many finished sequences as beams.
  std::vector<LogitsProcessor> processors{};  ///< They run in order, after the rules above and before sampling.
  /// Ends a sequence after the token that it was just given, which stays.
  std::function<bool(const Continuation&)> should_stop{};
  /// Gets each new token: as it is chosen with one beam, and when the search is over with more.
  std::function<void(Index index, Index token)> on_token{};

  /// Fails on a value that is out of range. `generate` calls it.
  void validate() const {
    require(1 <= beams && beams <= 1024, "generate: beams must be from 1 to 1024, got ", beams);
    require(temperature == 0 || (temperature > 0 && beams == 1),
            "generate: a temperature must be 0, or positive with one beam, got ", temperature, " with ", beams);
    require(0 <= top_p && top_p <= 1, "generate: top_p must be from 0 to 1, got ", top_p);
    require(repetition_penalty > 0, "generate: repetition_penalty must be positive, got ", repetition_penalty);
    for (const auto& [name, count] : {std::pair("max_new_tokens", max_new_tokens),
                                      {"min_new_tokens", min_new_tokens},
                                      {"top_k", top_k},
                                      {"no_repeat_ngram", no_repeat_ngram}}) {
      require(count >= 0, "generate: ", name, " must not be negative, got ", count);
    }
  }
};

}  // namespace heed
