#pragma once

// Products of a few vectors and a matrix, all with contiguous rows. A tile would leave most lanes empty with them.
// They wait for memory, so each fetches the rows that come next.

#include "heed/kernels/matrix.hpp"

namespace heed::kernels::inline HEED_ISA {

/// The most vectors for which `dot_rows` is the faster way.
template <class T>
inline constexpr Index most_vectors = std::min<Index>(lanes<T>, 4);

/// out = vectors * matrix^T + addend, for at most `Count` vectors.
/// A register's worth of dot products goes side by side, and their sums come out in one register.
template <Index Count, class T>
void dot_rows(Matrix<const T> vectors, Matrix<const T> matrix, Addend<T> addend, Matrix<T> out) {
  constexpr Index height = lanes<T> / Count;
  const bool without_gaps = matrix.row_stride == matrix.columns;
  for (Index first = 0; first < matrix.rows; first += height) {
    const Index rows = std::min(height, matrix.rows - first);
    const T* ahead = matrix.row(first + lanes<T>);
    Vec<T> dots[lanes<T>] = {};
    for_vecs<T>(matrix.columns, [&](auto at) __attribute__((always_inline)) {
#pragma GCC unroll 16
      for (Index row = 0; row < height; ++row) {
        __builtin_prefetch(ahead + row * (without_gaps ? lanes<T> : matrix.row_stride));
        const Vec<T> weights = at.load(matrix.row(first + std::min(row, rows - 1)));
#pragma GCC unroll 4
        for (Index i = 0; i < Count; ++i)
          dots[i * height + row] =
              fma(weights, at.load(vectors.row(std::min(i, vectors.rows - 1))), dots[i * height + row]);
      }
      ahead += without_gaps ? height * lanes<T> : lanes<T>;
    });
    Vec<T> sums{};
    transpose_square<T>([&](Index row) { return dots[row]; }, [&](Index, Vec<T> lane) { sums += lane; });
    for (Index i = 0; i < vectors.rows; ++i) {
      const T* const added = addend.at(i, first).data;
      for (Index row = 0; row < rows; ++row)
        out.row(i)[first + row] = sums[i * height + row] + (added ? added[row] : 0);
    }
  }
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
