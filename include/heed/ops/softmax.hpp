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

/// The softmax or its logarithm along a dimension that is not the last. Registers then span several softmaxes.
template <bool Log, class T>
Tensor<T> softmax_across(const char* op, const Tensor<T>& x, Index dim) {
  const Shape kept = x.shape().with(dim, 1);
  const auto finite = [](auto v) { return kernels::max(kernels::splat(std::numeric_limits<T>::lowest()), v); };
  const Tensor<T> peak = map(op, finite, reduce_to<kernels::Max>(kept, x));
  Tensor<T> y = map(op, [](auto v, auto top) { return kernels::exp_nonpositive(v - top); }, x, peak);
  const Tensor<T> sums = reduce_to<kernels::Sum>(kept, y);
  if constexpr (Log) {
    const Tensor<T> logs = map(op, [](auto sum) { return sum == 0 ? 0 : kernels::log(sum); }, sums);
    y = map(op, [](auto v, auto top, auto log) { return v - top - log; }, x, peak, logs);
  } else {
    map_into<T, T, T>(y, by_vec<T>(std::multiplies()), y,
                      map(op, [](auto sum) { return sum == 0 ? 0 : 1 / sum; }, sums));
  }
  return record(op, y, std::tie(x), [op, kept, y = saved_for(x, y.detach())](auto grad, auto& dx) {
    const auto slope = [](auto g, auto result, auto total) {
      return Log ? g - kernels::exp_nonpositive(result) * total : result * (g - total);
    };
    dx += map(op, slope, grad, *y, reduce_to<kernels::Sum>(kept, Log ? grad : map(op, std::multiplies(), grad, *y)));
  });
}

template <bool Log, class T>
Tensor<T> softmax_along(const char* op, const Tensor<T>& input, Index dim) {
  dim = input.shape().dimension(op, dim);
  if (dim != input.dim() - 1) return softmax_across<Log>(op, input, dim);
  const Tensor<T> x = input.contiguous();
  Tensor<T> y = empty<T>(x.shape());
  for_each_row(x.shape(), [in = x.data(), out = y.mutable_data()](Index row, Index width) {
    (Log ? kernels::log_softmax_forward<T> : kernels::softmax_forward<T>)(in + row, width, out + row);
  });
  return record(op, y, std::tie(x), [y = saved_for(x, y.detach())](auto grad, auto& dx) {
    if (!TensorAccess::exclusive(grad)) grad = copy_of(grad);
    for_each_row(grad.shape(), [result = y->data(), g = grad.mutable_data()](Index row, Index width) {
      (Log ? kernels::log_softmax_backward<T> : kernels::softmax_backward<T>)(result + row, g + row, width, g + row);
    });
    dx += std::move(grad);
  });
}

}  // namespace detail

/// exp(x) over its sum along a dimension. Where all are minus infinity the result is 0, not NaN.
template <Real T>
Tensor<T> softmax(const Tensor<T>& x, Index dim = -1) {
  return detail::softmax_along<false>("softmax", x, dim);
}

/// The logarithm of `softmax`, without its underflow.
template <Real T>
Tensor<T> log_softmax(const Tensor<T>& x, Index dim = -1) {
  return detail::softmax_along<true>("log_softmax", x, dim);
}

}  // namespace heed
