#pragma once

// Products of one vector and a matrix whose rows are contiguous. A tile would fill one lane of each register with them.
// They wait for memory, so each fetches the rows that come next.

#include "heed/kernels/matrix.hpp"

namespace heed::kernels::inline HEED_ISA {

/// out[r] = matrix[r] . vector + addend[r]. The addend may be null.
/// A register's worth of rows goes side by side, and their sums come out in one register.
template <class T>
void dot_rows(Matrix<const T> matrix, const T* vector, const T* addend, T* out) {
  for_vecs<T>(matrix.rows, [&](auto rows) {
    Vec<T> dots[lanes<T>] = {};
    const T* const first = matrix.row(rows.first);
    const T* ahead = first + lanes<T> * matrix.row_stride;
    const bool without_gaps = matrix.row_stride == matrix.columns;
    for_vecs<T>(matrix.columns, [&](auto at) __attribute__((always_inline)) {
      const Vec<T> factor = at.load(vector);
#pragma GCC unroll 16
      for (Index row = 0; row < lanes<T>; ++row) {
        __builtin_prefetch(ahead + row * (without_gaps ? lanes<T> : matrix.row_stride));
        dots[row] = fma(factor, at.load(first + std::min(row, rows.count - 1) * matrix.row_stride), dots[row]);
      }
      ahead += without_gaps ? lanes<T> * lanes<T> : lanes<T>;
    });
    Vec<T> sums = addend ? rows.load(addend) : Vec<T>{};
    transpose_square<T>([&](Index row) { return dots[row]; }, [&](Index, Vec<T> lane) { sums += lane; });
    rows.store(out, sums);
  });
}

/// out = weights * matrix.
template <class T>
void mix_rows(const T* weights, Matrix<const T> matrix, T* out) {
  constexpr Index group = 8;
  fill<T>(out, matrix.columns, 0);
  for (Index first = 0; first < matrix.rows; first += group) {
    const auto add = [&](Index count) __attribute__((always_inline)) {
      for_vecs<T>(matrix.columns, [&](auto at) __attribute__((always_inline)) {
        Vec<T> sum = at.load(out);
#pragma GCC unroll 8
        for (Index row = 0; row < count; ++row) {
          __builtin_prefetch(matrix.row(first + row + 2 * group) + at.first);
          sum = fma(splat(weights[first + row]), at.load(matrix.row(first + row)), sum);
        }
        at.store(out, sum);
      });
    };
    first + group <= matrix.rows ? add(group) : add(matrix.rows - first);
  }
}

}  // namespace heed::kernels::inline HEED_ISA
