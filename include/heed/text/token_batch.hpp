#pragma once

#include <algorithm>
#include <span>

#include "heed/ops/padding.hpp"
#include "heed/text/encoding.hpp"

namespace heed {

/// Encodings as a model takes them.
struct TokenBatch {
  Tensor<Index> ids;       ///< [batch, longest]
  Tensor<Index> type_ids;  ///< [batch, longest], with 0 at the padding.
  Padding padding;         ///< Known by position, so the padding's id may also be a real token.
};

/// Of `pad` and `pad_sequences`.
struct PadOptions {
  /// The id that fills the shorter rows.
  Index pad_id = 0;
  /// Whether the padding comes before a row's tokens, as generation wants it.
  bool left = false;
};

/// Sequences as one tensor.
struct PaddedIds {
  Tensor<Index> ids;  ///< [batch, longest]
  Padding padding;    ///< Known by position, so the padding's id may also be a real token.
};

/// Pads the sequences to the longest of them.
inline PaddedIds pad_sequences(std::span<const std::vector<Index>> sequences, const PadOptions& options = {}) {
  std::size_t longest = 0;
  for (const std::vector<Index>& sequence : sequences) longest = std::max(longest, sequence.size());
  Tensor<Index> ids = full<Index>({sequences.size(), longest}, options.pad_id);
  Tensor<bool> real = full<bool>(ids.shape(), false);
  for (std::size_t row = 0; const std::vector<Index>& sequence : sequences) {
    const std::size_t first = row++ * longest + (options.left ? longest - sequence.size() : 0);
    std::ranges::copy(sequence, ids.mutable_data() + first);
    std::fill_n(real.mutable_data() + first, sequence.size(), true);
  }
  return {ids, Padding::keeping(real)};
}

/// The same for encodings. Their `overflow` takes no part, and one without `type_ids` gets zeros.
inline TokenBatch pad(std::span<const Encoding> encodings, const PadOptions& options = {}) {
  std::vector<std::vector<Index>> ids;
  std::vector<Index> type_ids;
  for (const Encoding& encoding : encodings) {
    const std::size_t length = ids.emplace_back(encoding.ids).size();
    require(encoding.type_ids.empty() || encoding.type_ids.size() == length, "pad: an encoding of ", length,
            " ids must have as many type_ids or none, got ", encoding.type_ids.size());
    type_ids.insert(type_ids.end(), encoding.type_ids.begin(), encoding.type_ids.end());
    type_ids.insert(type_ids.end(), length - encoding.type_ids.size(), 0);
  }
  const PaddedIds padded = pad_sequences(ids, options);
  return {padded.ids, padded.padding.unpack(tensor(type_ids)), padded.padding};
}

}  // namespace heed
