#pragma once

// What follows a linear layer: y = dropout(activation(z)) + residual. All are [rows, width], without gaps.

#include "heed/core/parallel.hpp"
#include "heed/kernels/activation.hpp"
#include "heed/kernels/dropout.hpp"
#include "heed/kernels/matrix.hpp"

namespace heed::kernels::inline HEED_ISA {

/// Computes one block of y, which may be z itself. `residual` may be null.
template <class T>
void tail_forward(Activation activation, DropoutMask dropout, const T* z, const T* residual, T* y, Index width,
                  Block block) {
  with_activation(activation, [=]<Activation Kind>() {
    for (Index row = block.row; row < block.row + block.rows; ++row) {
      const Index start = row * width + block.column;
      const DropoutRow<T> mask = dropout.row<T>(row);
      for_vecs<T>(block.columns, [=, drops = static_cast<bool>(dropout)](auto at) {
        Vec<T> value = activate<Kind>(at.load(z + start)).value;
        if (drops) value = mask.apply(value, block.column + at.first);
        at.store(y + start, residual ? value + at.load(residual + start) : value);
      });
    }
  });
}

/// Computes one block of dz, which may be dy itself. Without an activation, z is not read.
template <class T>
void tail_backward(Activation activation, DropoutMask dropout, const T* z, const T* dy, T* dz, Index width,
                   Block block) {
  with_activation(activation, [=]<Activation Kind>() {
    for (Index row = block.row; row < block.row + block.rows; ++row) {
      const Index start = row * width + block.column;
      const DropoutRow<T> mask = dropout.row<T>(row);
      for_vecs<T>(block.columns, [=, drops = static_cast<bool>(dropout)](auto at) {
        Vec<T> value = at.load(dy + start);
        if constexpr (Kind != Activation::none) value *= activate<Kind>(at.load(z + start)).slope;
        at.store(dz + start, drops ? mask.apply(value, block.column + at.first) : value);
      });
    }
  });
}

/// Shares [rows, width] among threads, in blocks of whole rows or of parts of one long row.
inline void for_blocks(Index rows, Index width, FunctionRef<void(Block)> body) {
  const Index across = ceil_div(width, elements_per_task);
  parallel_for(rows * across, grain_for(width), [&](Index begin, Index end) {
    const Index column = begin % across * elements_per_task;
    body({begin / across, end - begin, column, std::min(elements_per_task, width - column)});
  });
}

}  // namespace heed::kernels::inline HEED_ISA
