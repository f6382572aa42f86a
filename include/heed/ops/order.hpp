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
Tensor<T> roll(const Tensor<T>& input, Index shift, Index dim) {
  dim = input.shape().dimension("roll", dim);
  const Tensor<T> x = input.contiguous();
  const Index size = std::max<Index>(x.size(dim), 1);
  shift = (shift % size + size) % size;
  const Index period = x.shape().numel(dim);  // The elements that turn together,
  const Index moved = period / size * shift;  // and how far.
  Tensor<T> y = empty<T>(x.shape());
  parallel_for(x.numel(), kernels::elementwise_grain,
               [=, in = x.data(), out = y.mutable_data()](Index begin, Index end) {
                 for (Index place = begin % period; begin < end;) {
                   const Index count = std::min(end - begin, (place < moved ? moved : period) - place);
                   kernels::copy_row(in + begin - moved + (place < moved ? period : 0), count, out + begin);
                   begin += count;
                   place = place + count < period ? place + count : 0;
                 }
               });
  return detail::record("roll", y, std::tie(x), [=](auto grad, auto& dx) { dx += roll(grad, -shift, dim); });
}

}  // namespace heed
