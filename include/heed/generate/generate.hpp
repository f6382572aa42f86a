#pragma once

// The one decoding loop.

#include "heed/generate/beam_search.hpp"
#include "heed/generate/rules.hpp"

namespace heed {

/// What a model remembers about each row, such as `nn::KeyValueCache` or `nn::RecurrentState`.
template <class State>
concept DecodingState = requires(State& state, std::span<const Index> rows) { state.select(rows); };

namespace detail {

/// The tokens that may extend each beam, with their log-probabilities.
inline TopK<float> candidate_tokens(const Tensor<float>& logits, const std::vector<BeamSearch>& searches,
                                    const GenerateOptions& options) {
  Tensor<float> scores = options.beams > 1 ? log_softmax(logits) : logits.clone();
  const Index vocabulary = scores.size(1);
  const auto row_of = [vocabulary](Tensor<float>& all, Index row) {
    return std::span(all.mutable_data() + row * vocabulary, to_size(vocabulary));
  };
  for (Index row = 0; const BeamSearch& search : searches) {
    for (const auto& beam : search.beams) apply_rules(search.continuation(beam.tokens), options, row_of(scores, row++));
  }
  if (options.beams == 1) scores = log_softmax(scores);
  // Even if all of a beam's best end there, enough others remain.
  if (options.temperature == 0)
    return topk(scores, std::min(2 * options.beams + std::ssize(options.end_ids), vocabulary));
  const RandomKey key = next_random_key();
  std::vector<Index> sampled(to_size(scores.size(0)));
  for (Index row = 0; Index & token : sampled) {
    token = sample(row_of(scores, row), options, key.uniform(row));
    ++row;
  }
  const Tensor<Index> tokens = tensor(sampled).unsqueeze(1);
  return {gather(scores, 1, tokens), tokens};
}

}  // namespace detail

/// Continues each of a batch of prompts, whose state has seen all but their last tokens. `step(tokens)` takes
/// [rows, 1], passes them through the model with `state`, and gives the next token's logits, [rows, vocabulary] or
/// [rows, 1, vocabulary]. Rows change from step to step, as beams branch and sequences end; the state follows them.
template <DecodingState State>
std::vector<Generated> generate(FunctionRef<Tensor<float>(const Tensor<Index>&)> step, State& state,
                                const std::vector<std::vector<Index>>& prompts, const GenerateOptions& options = {}) {
  options.validate();
  const auto guard = no_grad();
  std::vector<detail::BeamSearch> searches;
  std::vector<Index> last_tokens;
  for (const std::vector<Index>& prompt : prompts) {
    require(!prompt.empty(), "generate: each prompt must have a token, got none in prompt ", searches.size());
    searches.emplace_back(std::ssize(searches), prompt);
    last_tokens.push_back(prompt.back());
  }
  for (Index length = 0; length < options.max_new_tokens && !last_tokens.empty(); ++length) {
    const Index rows = std::ssize(last_tokens);
    const Tensor<float> logits = step(tensor(last_tokens, {rows, 1}));
    require(logits.dim() >= 2 && logits.shape().numel(0, logits.dim() - 1) == rows, "generate: expected logits for ",
            rows, " rows, got shape ", logits.shape());
    const TopK<float> top = detail::candidate_tokens(logits.flatten(0, -2), searches, options);

    std::vector<Index> kept_rows;
    last_tokens.clear();
    for (Index row = 0; detail::BeamSearch & search : searches) {
      if (!search.beams.empty()) search.advance(top, std::exchange(row, row + std::ssize(search.beams)), options);
      for (const auto& beam : search.beams) {
        kept_rows.push_back(beam.row);
        last_tokens.push_back(beam.tokens.back());
      }
    }
    state.select(kept_rows);
  }
  std::vector<Generated> results;
  for (const detail::BeamSearch& search : searches) {
    const Generated& best = results.emplace_back(search.best());
    if (options.beams == 1 || !options.on_token) continue;
    for (const Index token : best.tokens) options.on_token(std::ssize(results) - 1, token);
  }
  return results;
}

}  // namespace heed
