#pragma once

// The one decoding loop.

#include "heed/generate/beam_search.hpp"

namespace heed {

/// What a model remembers about each row, such as `nn::KeyValueCache` or `nn::RecurrentState`.
template <class State>
concept DecodingState = requires(State& state, std::span<const Index> rows) { state.select(rows); };

namespace detail {

/// The tokens that may extend each row of log-probabilities.
inline TopK<float> candidate_tokens(const Tensor<float>& scores, const GenerateOptions& options) {
  const Index vocabulary = scores.size(1);
  // Even if every end mark is among a beam's best, enough others remain.
  if (options.temperature == 0) return topk(scores, std::min(options.beams + std::ssize(options.end_ids), vocabulary));
  Tensor<float> allowed = scores;
  if (options.top_k > 0) {
    const TopK<float> best = topk(scores, std::min(options.top_k, vocabulary));
    allowed = scatter(full(scores.shape(), -kernels::infinity<float>), 1, best.indices, best.values);
  }
  // The argmax after adding Gumbel noise is a sample from the softmax.
  const Tensor<Index> sampled = argmax(allowed - log(-log(heed::rand(scores.shape()))) * options.temperature, 1, true);
  return {gather(scores, 1, sampled), sampled};
}

}  // namespace detail

/// Continues each of a batch of sequences from its last token. `step(tokens)` takes [rows, 1], passes them through
/// the model with `state`, and gives the next token's logits, [rows, vocabulary] or [rows, 1, vocabulary].
/// Rows change from step to step, as beams branch and sequences end; the state follows them.
template <DecodingState State>
std::vector<Generated> generate(FunctionRef<Tensor<float>(const Tensor<Index>&)> step, State& state,
                                std::vector<Index> last_tokens, const GenerateOptions& options = {}) {
  require(1 <= options.beams && options.beams <= 1024, "generate: beams must be from 1 to 1024, got ", options.beams);
  require(options.max_new_tokens >= 0, "generate: max_new_tokens must not be negative, got ", options.max_new_tokens);
  require(options.temperature == 0 || (options.temperature > 0 && options.beams == 1),
          "generate: a temperature must be 0, or positive with one beam, got ", options.temperature, " with ",
          options.beams);
  const auto guard = no_grad();
  std::vector<detail::BeamSearch> searches(last_tokens.size());
  for (Index length = 0; length < options.max_new_tokens && !last_tokens.empty(); ++length) {
    const Index rows = std::ssize(last_tokens);
    const Tensor<float> logits = step(tensor(last_tokens, {rows, 1}));
    require(logits.dim() >= 2 && logits.shape().numel(0, logits.dim() - 1) == rows, "generate: expected logits for ",
            rows, " rows, got shape ", logits.shape());
    const Tensor<float> scores = log_softmax(logits.flatten(0, -2));
    for (const Index id : options.suppressed_ids) scores.select(1, id).fill_(-kernels::infinity<float>);
    const TopK<float> top = detail::candidate_tokens(scores, options);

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
  std::vector<Generated> results(searches.size());
  std::transform(searches.begin(), searches.end(), results.begin(),
                 [](const detail::BeamSearch& search) { return search.best(); });
  return results;
}

}  // namespace heed
