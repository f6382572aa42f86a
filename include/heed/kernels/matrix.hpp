#pragma once

#include <type_traits>

#include "heed/kernels/vec.hpp"

namespace heed::kernels::inline HEED_ISA {

/// A view of a matrix. One of its two strides is 1.
template <class T>
struct Matrix {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = columns;
  Index column_stride = 1;

  T* row(Index index) const { return data + index * row_stride; }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  Matrix row_block(Index first, Index count) const { return {row(first), count, columns, row_stride, column_stride}; }
  Matrix column_block(Index first, Index count) const { return transposed().row_block(first, count).transposed(); }

  operator Matrix<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, columns, row_stride, column_stride};
  }
};

using Block = detail::Rectangle;

/// Where a gradient goes: it is added to what is there, or it overwrites memory that holds nothing yet.
/// A null `data` means that it is not wanted.
template <class T>
struct Destination {
  T* data = nullptr;
  bool accumulate = false;
};

/// Rows that are added to a product: a bias (stride 0), the output's old contents, or nothing.
template <class T>
struct Addend {
  const T* data = nullptr;
  Index row_stride = 0;

  Addend at(Index row, Index column) const { return {data ? data + row * row_stride + column : nullptr, row_stride}; }
};

template <class T>
Addend<T> addend_if(bool condition, Matrix<T> old) {
  return {condition ? old.data : nullptr, old.row_stride};
}

/// to = from transposed + addend. The rows of both are contiguous.
template <class T>
void transpose(Matrix<const T> from, Matrix<T> to, Addend<T> addend = {}) {
  for_vecs<T>(from.columns, [&](auto columns) {
    for_vecs<T>(from.rows, [&](auto rows) {
      transpose_square<T>(
          [&](Index row) { return row < rows.count ? columns.load(from.row(rows.first + row)) : Vec<T>{}; },
          [&](Index column, Vec<T> value) {
            if (column >= columns.count) return;
            if (addend.data != nullptr) value += rows.load(addend.at(columns.first + column, 0).data);
            rows.store(to.row(columns.first + column), value);
          });
    });
  });
}

/// Rows are often short, and then a call to `memcpy` would cost more than the copy.
template <class T>
void copy_row(const T* from, Index count, T* to) {
  if constexpr (sizeof(T) % 4 == 0) {
    if (count < lanes<T>) return store(to, load(from, count), count);
    for (Index first = 0; first + lanes<T> < count; first += lanes<T>) store(to + first, load(from + first));
    store(to + count - lanes<T>, load(from + count - lanes<T>));  // Overlapping is cheaper than a mask.
  } else {
    std::copy_n(from, count, to);
  }
}

template <class T>
void fill(T* row, Index count, T value) {
  if constexpr (sizeof(T) % 4 == 0) {
    if (count < lanes<T>) return store(row, splat(value), count);
#pragma GCC unroll 4
    for (Index first = 0; first + lanes<T> < count; first += lanes<T>) store(row + first, splat(value));
    store(row + count - lanes<T>, splat(value));  // Overlapping is cheaper than a mask.
  } else {
    std::fill_n(row, count, value);
  }
}

}  // namespace heed::kernels::inline HEED_ISA
