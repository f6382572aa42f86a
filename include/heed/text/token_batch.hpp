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

struct PadOptions {
  /// The id that fills the shorter rows.
  Index pad_id = 0;
  /// Whether the padding comes before a row's tokens, as generation wants it.
  bool left = false;
};

/// Pads the encodings to the longest of them. Their `overflow` takes no part, and one without `type_ids` gets zeros.
inline TokenBatch pad(std::span<const Encoding> encodings, const PadOptions& options = {}) {
  std::size_t longest = 0;
  for (const Encoding& encoding : encodings) longest = std::max(longest, encoding.ids.size());
  const Shape shape{encodings.size(), longest};
  Tensor<Index> ids = full<Index>(shape, options.pad_id);
  Tensor<Index> type_ids = full<Index>(shape, 0);
  Tensor<bool> real = full<bool>(shape, false);
  for (std::size_t row = 0; row < encodings.size(); ++row) {
    const Encoding& encoding = encodings[row];
    const std::size_t length = encoding.ids.size();
    require(encoding.type_ids.empty() || encoding.type_ids.size() == length, "pad: an encoding of ", length,
            " ids must have as many type_ids or none, got ", encoding.type_ids.size());
    const std::size_t first = row * longest + (options.left ? longest - length : 0);
    std::ranges::copy(encoding.ids, ids.mutable_data() + first);
    std::ranges::copy(encoding.type_ids, type_ids.mutable_data() + first);
    std::fill_n(real.mutable_data() + first, length, true);
  }
  return {ids, type_ids, Padding::keeping(real)};
}

}  // namespace heed
