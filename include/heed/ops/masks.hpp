#pragma once

// Masks that have a pattern, and the way from indices to masks and back.

#include "heed/ops/indexing.hpp"

namespace heed {
namespace detail {

/// Keeps what lies on a diagonal of each matrix, and on its lower or its upper side.
template <class T>
Tensor<T> triangle(const char* op, const Tensor<T>& input, Index diagonal, bool lower) {
  require(input.dim() >= 2, op, ": the tensor must have two dimensions or more, got shape ", input.shape());
  const Tensor<T> x = input.contiguous();
  const Index height = x.size(-2);
  const Index width = x.size(-1);
  const Index shift = std::clamp(diagonal, -height, width) + Index{lower};
  Tensor<T> y = empty<T>(x.shape());
  parallel_for(x.numel() / std::max<Index>(width, 1), 2 * grain_for(width),
               [=, in = x.data(), out = y.mutable_data()](Index begin, Index end) {
                 for (Index row = begin; row < end; ++row) {
                   const Index cut = std::clamp<Index>(row % height + shift, 0, width);
                   const Index kept = row * width + (lower ? 0 : cut);
                   kernels::fill<T>(out + row * width + (lower ? cut : 0), lower ? width - cut : cut, 0);
                   kernels::copy_row(in + kept, lower ? cut : width - cut, out + kept);
                 }
               });
  return record(op, y, std::tie(x), [=](auto grad, auto& dx) { dx += triangle(op, grad, diagonal, lower); });
}

}  // namespace detail

/// Zeroes what lies above a diagonal of the last two dimensions. Diagonals above the main one are positive.
template <class T>
Tensor<T> tril(const Tensor<T>& x, Index diagonal = 0) {
  return detail::triangle("tril", x, diagonal, true);
}

/// Zeroes what lies below a diagonal of the last two dimensions.
template <class T>
Tensor<T> triu(const Tensor<T>& x, Index diagonal = 0) {
  return detail::triangle("triu", x, diagonal, false);
}

/// [...] to [..., classes], with 1 at each index and 0 elsewhere. They are floats unless you name another type.
template <Element T = float>
Tensor<T> one_hot(const Tensor<Index>& indices, Index classes) {
  Shape shape = indices.shape();
  shape.push_back(classes);
  const Tensor<Index> places = detail::checked_indices("one_hot", indices, classes);
  Tensor<T> y = zeros<T>(shape);
  for (T* row = y.mutable_data(); const Index place : places.span()) std::exchange(row, row + classes)[place] = 1;
  return y;
}

/// [count, dimensions]: the position of each true element, in row-major order.
template <std::same_as<bool> T>
Tensor<Index> nonzero(const Tensor<T>& mask) {
  const Tensor<T> flags = mask.contiguous();
  const Index rank = mask.dim();
  const Index width = rank > 0 ? std::max<Index>(mask.size(-1), 1) : 1;
  const Index rows = mask.numel() / width;
  const Index grain = grain_for(width);
  std::vector<Index> starts(to_size(ceil_div(rows, grain) + 1));  // Of each task's results.
  parallel_for(rows, grain, [&, in = flags.data()](Index begin, Index end) {
    starts[to_size(begin / grain + 1)] = kernels::count_true(in + begin * width, (end - begin) * width);
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Tensor<Index> positions = empty<Index>({starts.back(), rank});
  if (rank == 0) return positions;
  parallel_for(rows, grain, [&, in = flags.data(), first = positions.mutable_data()](Index begin, Index end) {
    Index* out = first + starts[to_size(begin / grain)] * rank;
    std::vector<Index> columns(to_size(width));
    for (Index row = begin; row < end; ++row) {
      Index count = 0;  // No branch could predict the flags, so each column is written, and only the true ones stay.
      for (Index column = 0; column < width; count += in[row * width + column++]) columns[to_size(count)] = column;
      for (Index i = 0; i < count; ++i) out[i * rank + rank - 1] = columns[to_size(i)];
      for (Index dim = rank - 2, rest = row; dim >= 0; rest /= mask.shape()[dim--]) {
        for (Index i = 0, position = rest % mask.shape()[dim]; i < count; ++i) out[i * rank + dim] = position;
      }
      out += count * rank;
    }
  });
  return positions;
}

}  // namespace heed
