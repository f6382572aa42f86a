#pragma once

// The one decoding loop.

#include "heed/generate/beam_search.hpp"
#include "heed/generate/rules.hpp"

namespace heed {

/// What a model remembers about each row, such as `nn::KeyValueCache` or `nn::RecurrentState`.
template <class State>
concept DecodingState = requires(State& state, std::span<const Index> rows) { state.select(rows); };

namespace detail {

/// The tokens that may extend each beam, with their log-probabilities. It overwrites the logits [rows, vocabulary].
inline TopK<float> candidate_tokens(const Tensor<float>& logits, const std::vector<BeamSearch>& searches,
                                    const GenerateOptions& options) {
  Tensor<float> scores = options.beams > 1 ? log_softmax(logits) : logits;
  const Index rows = scores.size(0);
  const Index vocabulary = scores.size(1);
  const auto row_of = [vocabulary, data = scores.mutable_data()](Index row) {
    return std::span(data + row * vocabulary, to_size(vocabulary));
  };
  for (Index row = 0; const BeamSearch& search : searches) {
    for (const auto& beam : search.beams) apply_rules(search.continuation(beam.tokens), options, row_of(row++));
  }
  // Even if all of a beam's best end there, enough others remain.
  const Index count = options.beams > 1 ? std::min(2 * options.beams + std::ssize(options.end_ids), vocabulary) : 1;
  const RandomKey key = options.temperature > 0 ? next_random_key() : RandomKey{};
  TopK<float> top{empty<float>({rows, count}), empty<Index>({rows, count})};
  const auto choose = [&, values = top.values.mutable_data(), tokens = top.indices.mutable_data()](Index row, Index) {
    const std::span<const float> all = row_of(row);
    if (options.temperature > 0) {
      tokens[row] = sample(all, options, key.uniform(row));
    } else {
      kernels::top_k(all.data(), vocabulary, count, tokens + row * count);
    }
    for (Index i = row * count; i < (row + 1) * count; ++i) values[i] = all[to_size(tokens[i])];
    if (options.beams == 1)  // Its scores are still logits, and only the chosen one needs normalising.
      values[row] = kernels::exponentiate<float>(all.data(), vocabulary, nullptr).log_probability(values[row]);
  };
  parallel_for(rows, 1, choose);
  return top;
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
    Tensor<float> logits = step(tensor(last_tokens, {rows, 1}));
    require(logits.dim() >= 2 && logits.shape().numel(0, logits.dim() - 1) == rows && logits.numel() > 0,
            "generate: expected logits for ", rows, " rows, got shape ", logits.shape());
    if (!detail::TensorAccess::exclusive(logits)) logits = logits.clone();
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
