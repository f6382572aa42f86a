#pragma once

// What the options do to the scores of one sequence's next token.

#include "heed/generate/options.hpp"
#include "heed/ops.hpp"

namespace heed::detail {

inline constexpr float forbidden = -kernels::infinity<float>;

inline float& score_of(std::span<float> scores, Index id) {
  require_index("generate", id, std::ssize(scores));
  return scores[to_size(id)];
}

inline void penalize_repeats(std::span<const Index> tokens, float penalty, std::span<float> scores) {
  std::vector<Index> seen(tokens.begin(), tokens.end());
  std::sort(seen.begin(), seen.end());
  seen.erase(std::unique(seen.begin(), seen.end()), seen.end());
  for (const Index id : seen) {
    float& score = score_of(scores, id);
    score = score < 0 ? score * penalty : score / penalty;
  }
}

inline void forbid_repeated_runs(std::span<const Index> tokens, Index length, std::span<float> scores) {
  for (auto start = tokens.begin(); tokens.end() - start >= length; ++start) {
    if (std::equal(start, start + length - 1, tokens.end() - (length - 1)))
      score_of(scores, start[length - 1]) = forbidden;
  }
}

inline void apply_rules(const Continuation& sequence, const GenerateOptions& options, std::span<float> scores) {
  const Index length = std::ssize(sequence.new_tokens());
  if (options.repetition_penalty != 1)
    penalize_repeats(sequence.tokens, static_cast<float>(options.repetition_penalty), scores);
  if (options.no_repeat_ngram > 0) forbid_repeated_runs(sequence.tokens, options.no_repeat_ngram, scores);
  if (length < options.min_new_tokens) {
    for (const Index id : options.end_ids) score_of(scores, id) = forbidden;
  }
  for (const auto& [id, place] :
       {std::pair(options.forced_first_id, Index{0}), {options.forced_last_id, options.max_new_tokens - 1}}) {
    if (!id || length != place) continue;
    std::fill(scores.begin(), scores.end(), forbidden);
    score_of(scores, *id) = 0;
  }
  for (const Index id : options.suppressed_ids) score_of(scores, id) = forbidden;
  for (const LogitsProcessor& process : options.processors) process(sequence, scores);
}

/// The fewest of the likeliest tokens whose weights reach `mass`, and at most `most` of them. Most of a vocabulary has
/// next to no weight, so it looks at a few first.
inline std::vector<Index> likeliest(std::span<const float> weights, Index most, double mass) {
  for (Index count = std::min<Index>(64, most);; count = std::min(8 * count, most)) {
    std::vector<Index> best(to_size(count));
    kernels::top_k(weights.data(), std::ssize(weights), count, best.data());
    double sum = 0;
    const auto enough =
        std::find_if(best.begin(), best.end(), [&](Index id) { return (sum += weights[to_size(id)]) >= mass; });
    if (enough != best.end()) return {best.begin(), enough + 1};
    if (count == most) return best;
  }
}

/// The token that `draw`, uniform from 0 to 1, picks from the scores.
inline Index sample(std::span<const float> scores, const GenerateOptions& options, double draw) {
  const Index size = std::ssize(scores);
  std::vector<float> weights(scores.size());
  const auto sharpness = static_cast<float>(std::min(1 / options.temperature, 1e30));
  double total = kernels::exponentiate(scores.data(), size, weights.data(), sharpness).sum;
  const auto keep = [&](const std::vector<Index>& ids) {
    std::vector<float> kept(weights.size());
    total = 0;
    for (const Index id : ids) total += kept[to_size(id)] = weights[to_size(id)];
    weights = std::move(kept);
  };
  if (options.top_k > 0) keep(likeliest(weights, std::min(options.top_k, size), kernels::infinity<double>));
  if (options.top_p < 1) keep(likeliest(weights, size, options.top_p * total * (1 - 1e-6)));

  Index chosen = 0;
  double left = draw * total;
  for (Index id = 0; id < size && left >= 0; ++id) {
    if (weights[to_size(id)] == 0) continue;
    chosen = id;
    left -= weights[to_size(id)];
  }
  return chosen;
}

}  // namespace heed::detail
