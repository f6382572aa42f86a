#pragma once

// Ops that follow or change the order of the positions along one dimension.

#include "heed/tensor.hpp"

namespace heed {
namespace detail {

template <class T>
Tensor<T> running_sum(const Tensor<T>& x, Index dim, Index direction) {
  const Shape& shape = x.shape();
  Tensor<T> y = empty<T>(shape);
  kernels::running_sum(x.detach().contiguous().data(), shape.numel(0, dim), shape[dim], shape.numel(dim + 1), direction,
                       y.mutable_data());
  return y;
}

}  // namespace detail

/// The sum of each position and those before it.
template <Number T>
Tensor<T> cumsum(const Tensor<T>& x, Index dim) {
  dim = x.shape().dimension("cumsum", dim);
  return detail::record("cumsum", detail::running_sum(x, dim, 1), std::tie(x),
                        [dim](auto grad, auto& dx) { dx += detail::running_sum(grad, dim, -1); });
}

/// A copy with the positions in reverse.
template <class T>
Tensor<T> flip(const Tensor<T>& x, Index dim) {
  dim = x.shape().dimension("flip", dim);
  Tensor<T> y = empty<T>(x.shape());
  if (y.numel() > 0) {
    const Index stride = x.strides()[dim];
    kernels::copy<T>(y.numel(), detail::write_to(y),
                     {x.data() + (x.size(dim) - 1) * stride, {x.shape(), x.shape(), x.strides().with(dim, -stride)}});
  }
  return detail::record("flip", y, std::tie(x), [dim](auto grad, auto& dx) { dx += flip(grad, dim); });
}

/// A copy with each position moved `shift` further. Those that pass the end come back at the start.
template <class T>
Tensor<T> roll(const Tensor<T>& x, Index shift, Index dim) {
  const Index size = std::max<Index>(x.shape()[x.shape().dimension("roll", dim)], 1);
  shift = (shift % size + size) % size;
  const Tensor<T> y = empty<T>(x.shape());
  y.slice(dim, shift).copy_(x.detach().slice(dim, 0, size - shift));
  y.slice(dim, 0, shift).copy_(x.detach().slice(dim, size - shift));
  return detail::record("roll", y, std::tie(x), [=](auto grad, auto& dx) { dx += roll(grad, -shift, dim); });
}

}  // namespace heed
