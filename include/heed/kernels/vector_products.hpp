#pragma once

// Products of a few vectors and a matrix, all with contiguous rows. A tile would leave most lanes empty with them.
// They wait for memory, which is read fastest in a few long streams, so they take rows that are far apart together.

#include "heed/kernels/matrix.hpp"

namespace heed::kernels::inline HEED_ISA {

/// A row of a matrix from each of a few equal stretches. Beyond the matrix, its last row stands in.
template <class T>
struct SpacedRows {
  static constexpr int streams = std::min<int>(lanes<T>, 4);
  static Index gap_in(Matrix<const T> matrix) { return ceil_div(matrix.rows, streams); }

  Index first;
  Index gap;
  Index end;
  const T* data[streams];

  SpacedRows(Matrix<const T> matrix, Index row) : first(row), gap(gap_in(matrix)), end(matrix.rows) {
#pragma GCC unroll 4
    for (int stream = 0; stream < streams; ++stream) data[stream] = matrix.row(std::min(index(stream), end - 1));
  }
  Index index(int stream) const { return first + stream * gap; }
  bool has(int stream) const { return index(stream) < end; }
};

/// Lane i gets the sum of the lanes of `values[i % Count]`. Each step halves two registers at once.
template <int Count, class V, int Half = lanes<Lane<V>> / 2>
[[gnu::always_inline]] inline V sums_of_lanes(const V* values) {
  if constexpr (Half == 0) {
    return values[0];
  } else {
    const V low = sums_of_lanes<Count, V, Half / 2>(values);
    const V high = Half < Count ? sums_of_lanes<Count, V, Half / 2>(values + Half) : low;
    const auto blend = []<int... Number>(V a, V b, std::integer_sequence<int, Number...>) {
      return __builtin_shufflevector(a, b, ((Number & Half) != 0 ? Number + lanes<Lane<V>> : Number)...);
    };
    constexpr std::make_integer_sequence<int, lanes<Lane<V>>> numbers;
    return blend(low, high, numbers) + swap_lanes<Half>(blend(high, low, numbers));
  }
}

/// The dot products of `Count` vectors and the rows. On the way, it fetches a row's worth of memory at `ahead`.
template <int Count, class T>
[[gnu::always_inline]] inline void dot_tile(Matrix<const T> vectors, const SpacedRows<T>& rows, const T* ahead,
                                            Addend<T> addend, Matrix<T> out) {
  constexpr int streams = SpacedRows<T>::streams;
  Vec<T> dots[Count][streams] = {};
  for_vecs<T>(vectors.columns, [&](auto at) __attribute__((always_inline)) {
    __builtin_prefetch(ahead + at.first);
    Vec<T> values[Count];
#pragma GCC unroll 4
    for (int i = 0; i < Count; ++i) values[i] = in_register(at.load(vectors.row(i)));
#pragma GCC unroll 4
    for (int stream = 0; stream < streams; ++stream) {
      const Vec<T> weights = in_register(at.load(rows.data[stream]));
#pragma GCC unroll 4
      for (int i = 0; i < Count; ++i) dots[i][stream] = fma(weights, values[i], dots[i][stream]);
    }
  });
#pragma GCC unroll 4
  for (int i = 0; i < Count; ++i) {
    const Vec<T> sums = sums_of_lanes<streams>(dots[i]);
    const T* const added = addend.at(i, 0).data;
#pragma GCC unroll 4
    for (int stream = 0; stream < streams; ++stream) {
      const Index column = rows.index(stream);
      if (rows.has(stream)) out.row(i)[column] = sums[stream] + (added ? added[column] : 0);
    }
  }
}

/// out = vectors * matrix^T + addend.
template <class T>
void dot_rows(Matrix<const T> vectors, Matrix<const T> matrix, Addend<T> addend, Matrix<T> out) {
  constexpr int most = 3;  // So many vectors, their sums and a row fill 16 registers.
  const Index passes = ceil_div(vectors.rows, most);
  for (Index row = 0; row < SpacedRows<T>::gap_in(matrix); ++row) {
    const SpacedRows<T> rows(matrix, row);
    for (Index pass = 0; pass < passes; ++pass) {
      const Index first = pass * most;
      const Matrix<const T> some = vectors.row_block(first, std::min<Index>(most, vectors.rows - first));
      // Memory would idle during further passes, so each fetches a next row. A single pass is faster without.
      const Index stream = passes - 1 - pass;
      const T* const ahead = passes > 1 && stream < rows.streams ? rows.data[stream] + matrix.row_stride : some.data;
      const Matrix<T> results = out.row_block(first, some.rows);
      if (some.rows == 1) dot_tile<1>(some, rows, ahead, addend.at(first, 0), results);
      if (some.rows == 2) dot_tile<2>(some, rows, ahead, addend.at(first, 0), results);
      if (some.rows == 3) dot_tile<3>(some, rows, ahead, addend.at(first, 0), results);
    }
  }
}

/// out = weights * matrix + addend.
template <class T>
void mix_rows(Matrix<const T> weights, Matrix<const T> matrix, Matrix<T> out, Addend<T> addend = {}) {
  constexpr int streams = SpacedRows<T>::streams;
  for (Index i = 0; i < out.rows; ++i)
    addend.data ? copy_row(addend.at(i, 0).data, out.columns, out.row(i)) : fill<T>(out.row(i), out.columns, 0);
  for (Index row = 0; row < SpacedRows<T>::gap_in(matrix); ++row) {
    const SpacedRows<T> rows(matrix, row);
    for (Index i = 0; i < out.rows; ++i) {
      Vec<T> factors[streams];
#pragma GCC unroll 4
      for (int stream = 0; stream < streams; ++stream)
        factors[stream] = splat(rows.has(stream) ? weights.row(i)[rows.index(stream)] : 0);
      for_vecs<T>(out.columns, [&, sums = out.row(i)](auto at) __attribute__((always_inline)) {
        Vec<T> sum = at.load(sums);
#pragma GCC unroll 4
        for (int stream = 0; stream < streams; ++stream) {
          if (rows.has(stream)) sum = fma(factors[stream], at.load(rows.data[stream]), sum);
        }
        at.store(sums, sum);
      });
    }
  }
}

}  // namespace heed::kernels::inline HEED_ISA
