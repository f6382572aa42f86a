#pragma once

// The positions of the largest and smallest elements. The first of equals wins, and so does NaN.

#include "heed/ops/indexing.hpp"

namespace heed {
namespace detail {

/// Runs `choose(row, size, positions)` along a dimension, which then holds the `k` positions.
template <class T, class Choose>
Tensor<Index> positions_along(const char* op, const Tensor<T>& x, Index dim, Index k, Choose choose) {
  const Index size = x.shape()[x.shape().dimension(op, dim)];
  require(0 <= k && k <= size, op, ": cannot choose ", k, " along dimension ", dim, " of shape ", x.shape());
  const Tensor<T> rows = x.detach().transpose(dim, -1).contiguous();
  Tensor<Index> positions = empty<Index>(rows.shape().with(x.dim() - 1, k));
  parallel_for(positions.numel() / std::max<Index>(k, 1), grain_for(size),
               [&, in = rows.data(), out = positions.mutable_data()](Index begin, Index end) {
                 for (Index row = begin; row < end; ++row) choose(in + row * size, size, out + row * k);
               });
  return positions.transpose(dim, -1).contiguous();
}

template <class Op, class T>
Tensor<Index> position_of(const char* op, const Tensor<T>& x, Index dim, bool keepdim) {
  const auto positions = positions_along(op, x, dim, 1, [](const T* row, Index size, Index* position) {
    *position = kernels::find(row, size, kernels::reduce_row<Op>(row, size));
  });
  return keepdim ? positions : positions.squeeze(dim);
}

}  // namespace detail

/// The position of the largest along a dimension.
template <Number T>
Tensor<Index> argmax(const Tensor<T>& x, Index dim, bool keepdim = false) {
  return detail::position_of<kernels::Max>("argmax", x, dim, keepdim);
}

/// The position in row-major order.
template <Number T>
Tensor<Index> argmax(const Tensor<T>& x) {
  return argmax(x.detach().flatten(), 0);
}

/// The position of the smallest along a dimension, or in row-major order.
template <Number T>
Tensor<Index> argmin(const Tensor<T>& x, Index dim, bool keepdim = false) {
  return detail::position_of<kernels::Min>("argmin", x, dim, keepdim);
}

template <Number T>
Tensor<Index> argmin(const Tensor<T>& x) {
  return argmin(x.detach().flatten(), 0);
}

/// What `topk` gives.
template <class T>
struct TopK {
  Tensor<T> values;       ///< Largest first.
  Tensor<Index> indices;  ///< Their positions.
};

/// The `k` largest along a dimension, largest first. Gradients flow through the values.
template <Number T>
TopK<T> topk(const Tensor<T>& x, Index k, Index dim = -1) {
  require(x.size(dim) <= UINT32_MAX, "topk: the dimension must have fewer than 2^32 positions, got shape ", x.shape());
  const auto indices = detail::positions_along(
      "topk", x, dim, k, [k](const T* row, Index size, Index* best) { kernels::top_k(row, size, k, best); });
  return {gather(x, dim, indices), indices};
}

}  // namespace heed
