#pragma once

#include "heed/tensor.hpp"

namespace heed {
namespace detail {

/// Calls `body(offset, width)` for each vector of a contiguous tensor's last dimension.
template <class Body>
void for_each_row(const Shape& shape, Body body) {
  const Index width = shape.back();
  if (width == 0) return;
  parallel_for(shape.numel() / width, grain_for(width), [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) body(row * width, width);
  });
}

/// An op along one dimension, whose backward needs only its result.
template <auto Forward, auto Backward, class T>
Tensor<T> along(const char* op, const Tensor<T>& input, Index dim) {
  if (input.shape().dimension(op, dim) != input.dim() - 1)
    return along<Forward, Backward>(op, input.transpose(dim, -1), -1).transpose(dim, -1);
  const Tensor<T> x = input.contiguous();
  Tensor<T> y = empty<T>(x.shape());
  for_each_row(x.shape(), [in = x.data(), out = y.mutable_data()](Index row, Index width) {
    Forward(in + row, width, out + row);
  });
  return record(op, y, std::tie(x), [y = saved_for(x, y.detach())](auto grad, auto& dx) {
    if (!TensorAccess::exclusive(grad)) grad = copy_of(grad);
    for_each_row(grad.shape(), [result = y->data(), g = grad.mutable_data()](Index row, Index width) {
      Backward(result + row, g + row, width, g + row);
    });
    dx += std::move(grad);
  });
}

}  // namespace detail

/// exp(x) over its sum along a dimension. Where all are minus infinity the result is 0, not NaN.
template <Real T>
Tensor<T> softmax(const Tensor<T>& x, Index dim = -1) {
  return detail::along<kernels::softmax_forward<T>, kernels::softmax_backward<T>>("softmax", x, dim);
}

template <Real T>
Tensor<T> log_softmax(const Tensor<T>& x, Index dim = -1) {
  return detail::along<kernels::log_softmax_forward<T>, kernels::log_softmax_backward<T>>("log_softmax", x, dim);
}

}  // namespace heed
