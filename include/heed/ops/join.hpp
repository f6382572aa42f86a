#pragma once

#include "heed/tensor.hpp"

namespace heed {

/// Joins tensors along a dimension that they have.
template <class T>
Tensor<T> cat(const std::vector<Tensor<T>>& parts, Index dim = 0) {
  require(!parts.empty(), "cat: there must be at least one tensor");
  dim = parts[0].shape().dimension("cat", dim);
  const Shape others = parts[0].shape().with(dim, 0);
  std::vector<Index> bounds{0};
  for (const Tensor<T>& part : parts) {
    require(part.dim() == others.rank() && part.shape().with(dim, 0) == others,
            "cat: shapes may differ only in dimension ", dim, ", got ", parts[0].shape(), " and ", part.shape());
    bounds.push_back(bounds.back() + part.shape()[dim]);
  }
  const Tensor<T> whole = empty<T>(others.with(dim, bounds.back()));
  for (std::size_t i = 0; i < parts.size(); ++i) {
    Tensor<T> place = whole.slice(dim, bounds[i], bounds[i + 1]);
    detail::copy_into(place, parts[i]);
  }
  return detail::record("cat", whole, parts, [dim, bounds](auto grad, auto& to) {
    for (std::size_t i = 0; i < to.size(); ++i) to[i] += grad.slice(dim, bounds[i], bounds[i + 1]);
  });
}

template <class T>
Tensor<T> cat(std::initializer_list<Tensor<T>> parts, Index dim = 0) {
  return cat(std::vector(parts), dim);
}

/// Joins tensors of one shape along a new dimension.
template <class T>
Tensor<T> stack(std::vector<Tensor<T>> parts, Index dim = 0) {
  require(!parts.empty(), "stack: there must be at least one tensor");
  const Shape shape = parts[0].shape();
  for (Tensor<T>& part : parts) {
    require(part.shape() == shape, "stack: the tensors must have one shape, got ", shape, " and ", part.shape());
    part = part.unsqueeze(dim);
  }
  return cat(parts, dim);
}

template <class T>
Tensor<T> stack(std::initializer_list<Tensor<T>> parts, Index dim = 0) {
  return stack(std::vector(parts), dim);
}

}  // namespace heed
