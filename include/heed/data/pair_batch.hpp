#pragma once

#include "heed/ops/loss.hpp"
#include "heed/ops/padding.hpp"

namespace heed {

/// Sequences as one tensor [batch, longest], and which of its ids are real.
struct PaddedIds {
  Tensor<Index> ids;
  Padding padding;
};

/// Pads on the right. The padding is known by position, so `pad_id` may also be a real token.
inline PaddedIds pad_sequences(std::span<const std::vector<Index>> sequences, Index pad_id = 0) {
  std::vector<Index> lengths;
  for (const std::vector<Index>& sequence : sequences) lengths.push_back(std::ssize(sequence));
  const Index longest = lengths.empty() ? 0 : *std::max_element(lengths.begin(), lengths.end());
  Tensor<Index> ids = full<Index>({sequences.size(), longest}, pad_id);
  for (Index* row = ids.mutable_data(); const std::vector<Index>& sequence : sequences) {
    std::copy(sequence.begin(), sequence.end(), std::exchange(row, row + longest));
  }
  return {ids, Padding::from_lengths(lengths, longest)};
}

/// A sentence and its translation. The target has its start and end marks.
struct IdPair {
  std::vector<Index> source;
  std::vector<Index> target;
};

/// What an encoder-decoder trains on.
struct PairBatch {
  Tensor<Index> source;
  Padding source_padding;
  Tensor<Index> target;  ///< The decoder's input: all but the last token.
  Padding target_padding;
  Tensor<Index> labels;  ///< All but the first token, and `ignored_label` at the padding.
};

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
  return {source.ids, source.padding, target.ids, target.padding, pad_sequences(labels, ignored_label).ids};
}

}  // namespace heed
