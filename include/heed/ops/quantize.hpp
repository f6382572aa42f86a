#pragma once

// Weights in smaller formats. `linear` and `embedding` read them as they are; any other op gets a copy in floats.

#include "heed/tensor.hpp"

namespace heed {
namespace detail {

/// The compact matrix that a tensor shows, whole, or null.
template <class T>
const CompactMatrix* compact_of(const Tensor<T>& weight) {
  const CompactMatrix* matrix = TensorAccess::storage(weight).compact();
  return matrix && weight.is_contiguous() && weight.shape() == Shape{matrix->rows, matrix->columns} ? matrix : nullptr;
}

/// The tensor itself, or floats for a compact one that go away after use.
template <class T>
Tensor<T> in_floats(const Tensor<T>& weight) {
  if constexpr (std::same_as<T, float>) {
    if (const CompactMatrix* matrix = compact_of(weight)) {
      Tensor<T> floats = empty<T>(weight.shape());
      matrix->expand(0, matrix->rows, floats.mutable_data());
      return floats;
    }
  }
  return weight;
}

}  // namespace detail

/// A constant copy of a matrix [out, in] in a smaller format. Products with the integer formats round their inputs to
/// 8 bits too, so they serve inference.
template <std::same_as<float> T>
Tensor<T> quantize(const Tensor<T>& weight, WeightFormat format) {
  require(weight.dim() == 2 && weight.numel() > 0, "quantize: expected a matrix, got shape ", weight.shape());
  const Tensor<T> floats = detail::in_floats(weight).detach().contiguous();
  if (format == WeightFormat::fp32) return floats.clone();
  auto matrix = kernels::pack_matrix<T>({floats.data(), floats.size(0), floats.size(1)}, format);
  return detail::TensorAccess::make<T>(std::make_shared<detail::Storage>(std::move(matrix)), weight.shape(),
                                       contiguous_strides(weight.shape()));
}

}  // namespace heed
