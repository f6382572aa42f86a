#pragma once

#include "heed/ops.hpp"

namespace heed::nn {

/// The real tokens of a batch, end to end. A stack packs once, and all its layers work on these.
template <Real T>
struct Packed {
  Tensor<T> tokens{};  ///< [real tokens, width]
  Padding padding{};   ///< Where they came from.

  /// From [batch, length, width].
  static Packed of(const char* op, const Tensor<T>& padded, const Padding& padding) {
    require(padded.dim() == 3, op, ": expected [batch, length, width], got shape ", padded.shape());
    const Padding fitted = padding.fitted(op, padded.shape());
    return {fitted.pack(padded), fitted};
  }

  /// Other vectors for the same tokens.
  Packed with(Tensor<T> others) const { return {std::move(others), padding}; }
  /// Back to [batch, length, width], with zeros for the padding.
  Tensor<T> unpack() const { return padding.unpack(tokens); }
};

}  // namespace heed::nn
