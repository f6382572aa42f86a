#pragma once

#include <optional>

#include "heed/tensor/tensor.hpp"

namespace heed::detail {

/// An order of the dimensions. Work on a transposed tensor is far quicker in that of its memory.
struct DimensionOrder {
  Shape order;

  template <class T>
  static DimensionOrder in_memory(const Tensor<T>& tensor) {
    Shape order;
    for (Index dim = 0; dim < tensor.dim(); ++dim) {
      const auto is_outside = [&](Index other) { return tensor.strides()[other] >= tensor.strides()[dim]; };
      order.insert(std::count_if(order.begin(), order.end(), is_outside), dim);
    }
    return {order};
  }

  DimensionOrder inverse() const {
    Shape back = order;
    for (Index dim = 0; dim < order.rank(); ++dim) back[order[dim]] = dim;
    return {back};
  }

  /// Sizes or strides, aligned at the end, in this order. Those that are missing count as 1.
  Shape operator()(const Shape& numbers) const {
    Shape ordered = order;
    const Index missing = order.rank() - numbers.rank();
    for (Index dim = 0; dim < order.rank(); ++dim)
      ordered[dim] = order[dim] < missing ? 1 : numbers[order[dim] - missing];
    return ordered;
  }

  template <class T>
  Tensor<T> operator()(const Tensor<T>& tensor) const {
    return TensorAccess::restrided(tensor, (*this)(tensor.shape()), (*this)(tensor.strides()));
  }
};

/// The order in which a tensor is contiguous, if that is not its own.
template <class T>
std::optional<DimensionOrder> transposed_order(const Tensor<T>& tensor) {
  if (tensor.is_contiguous()) return std::nullopt;
  const DimensionOrder order = DimensionOrder::in_memory(tensor);
  return order(tensor).is_contiguous() ? std::optional(order) : std::nullopt;
}

}  // namespace heed::detail
