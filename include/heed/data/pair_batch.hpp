#pragma once

#include "heed/ops/loss.hpp"
#include "heed/text/token_batch.hpp"

namespace heed {

/// A sentence and its translation. The target has its start and end marks.
struct IdPair {
  std::vector<Index> source;  ///< The encoder's tokens.
  std::vector<Index> target;  ///< The decoder's.
};

/// What an encoder-decoder trains on.
struct PairBatch {
  Tensor<Index> source;    ///< [batch, longest]
  Padding source_padding;  ///< Which of `source` are real.
  Tensor<Index> target;    ///< The decoder's input: all but the last token.
  Padding target_padding;  ///< Which of `target` are real.
  Tensor<Index> labels;    ///< All but the first token, and `ignored_label` at the padding.
};

/// Pads the pairs, and shifts the targets into inputs and labels.
inline PairBatch make_pair_batch(std::span<const IdPair> pairs) {
  std::vector<std::vector<Index>> sources;
  std::vector<std::vector<Index>> inputs;
  std::vector<std::vector<Index>> labels;
  for (const auto& [source, target] : pairs) {
    require(target.size() >= 2, "make_pair_batch: a target needs its start and end marks, got ", target.size(),
            " tokens");
    sources.push_back(source);
    inputs.emplace_back(target.begin(), target.end() - 1);
    labels.emplace_back(target.begin() + 1, target.end());
  }
  const PaddedIds source = pad_sequences(sources);
  const PaddedIds target = pad_sequences(inputs);
  return {source.ids, source.padding, target.ids, target.padding, pad_sequences(labels, {ignored_label}).ids};
}

}  // namespace heed
