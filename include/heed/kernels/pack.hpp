#pragma once

// Lays out the factors of a product, left [rows, depth] times right [depth, columns], as the tile reads them.

#include "heed/kernels/format.hpp"
#include "heed/kernels/matrix.hpp"

namespace heed::kernels::inline HEED_ISA {

// A tile's sums, one row of the right factor and a word of the left fill the 32 or 16 registers.
inline constexpr int tile_rows = 6;
inline constexpr int tile_vecs = vec_bytes == 64 || EIGEN_ARCH_ARM64 ? 4 : 2;

/// The right factor comes in panels as wide as a tile.
template <class T>
inline constexpr Index panel_columns = tile_vecs * lanes<T>;

/// The left factor comes in strips, whose height both tiles and registers divide.
inline constexpr Index strip_rows = 48;

/// Word w of row r is at `data[r / strip_rows * strip_stride + r % strip_rows * row_stride + w * word_stride]`.
template <class T>
struct Left {
  const T* data;
  Index strip_stride;
  Index row_stride;
  Index word_stride;
  bool cold = false;  // Its rows have no gaps and are in no cache, so each tile's are fetched during the one before.
};

/// Word w of column c is at `data[c / panel_columns * panel_stride + w * word_stride + c % panel_columns]`.
/// Whole registers can be read from it.
template <class T>
struct Right {
  const T* data;
  Index panel_stride;
  Index word_stride;
  // Packed long ago, so each panel is fetched during the one before. That runs two panels past the end.
  bool cold = false;

  /// The panel that holds a register of columns.
  const T* panel_of(Index vec) const { return data + vec / tile_vecs * panel_stride; }
};

template <class Format>
constexpr Index words_in(Index depth) {
  return ceil_div(depth, Format::depth_per_word);
}

/// The room that `pack_left` needs.
template <class Format, class T = typename Format::Scalar>
constexpr Index left_size(Index rows, Index depth) {
  return round_up(rows, strip_rows) * (round_up(words_in<Format>(depth), lanes<T>) + lanes<T>);
}

/// The room that `pack_right` needs.
template <class Format, class T = typename Format::Scalar>
constexpr Index right_size(Index depth, Index columns) {
  return round_up(columns, panel_columns<T>) * words_in<Format>(depth);
}

/// Copies [depth, columns], whose rows are contiguous, to panels of [words, Width].
template <class Format, Index Width, class T>
void copy_to_panels(Matrix<const T> from, T* to) {
  const Index words = words_in<Format>(from.rows);
  const Index whole = from.columns / Width * Width;
  for (Index word = 0; word < words; ++word) {
    const T* row = from.row(word * Format::depth_per_word);
    const Index depth = from.rows - word * Format::depth_per_word;
    const auto copy = [&](Index panel, Index column, Index count) {
      store(to + panel * words + word * Width + column,
            Format::words_across(row + panel + column, count, from.row_stride, depth));
    };
    for (Index panel = 0; panel < whole; panel += Width) {
#pragma GCC unroll 8
      for (Index column = 0; column < Width; column += lanes<T>) copy(panel, column, lanes<T>);
    }
    for_vecs<T>(from.columns - whole, [&](auto at) { copy(whole, at.first, at.count); });
  }
}

/// Turns [columns, depth], whose rows are contiguous, into panels of [words, panel_columns].
template <class Format, class T>
void transpose_to_panels(Matrix<const T> from, T* to) {
  constexpr Index width = panel_columns<T>;
  constexpr Index step = lanes<T> * Format::depth_per_word;
  const Index words = words_in<Format>(from.columns);
  for (Index column = 0; column < from.rows; column += lanes<T>) {
    const Index columns = std::min(lanes<T>, from.rows - column);
    T* out = to + column / width * width * words + column % width;
    for (Index start = 0; start < from.columns; start += step, out += lanes<T> * width) {
      const auto square = [&](Index rows, Index depth) __attribute__((always_inline)) {
        const T* in = from.row(column) + start;
        transpose_square<T>(
            [&](Index row) { return row < rows ? Format::words_along(in + row * from.row_stride, depth) : Vec<T>{}; },
            [&](Index word, Vec<T> value) {
              if (word < words_in<Format>(depth)) store(out + word * width, value);
            });
      };
      if (columns == lanes<T> && start + step <= from.columns) {
        square(lanes<T>, step);
      } else {
        square(columns, std::min(step, from.columns - start));
      }
    }
  }
}

template <class Format, class T = typename Format::Scalar>
Left<T> pack_left(std::type_identity_t<Matrix<const T>> left, T* room) {
  const Index words = words_in<Format>(left.columns);
  if (left.column_stride != 1) {
    copy_to_panels<Format, strip_rows>(left.transposed(), room);
    return {room, strip_rows * words, 1, strip_rows};
  }
  if constexpr (Format::depth_per_word == 1) return {left.data, strip_rows * left.row_stride, left.row_stride, 1};
  constexpr Index step = lanes<T> * Format::depth_per_word;
  const Index stride = round_up(words, lanes<T>) | lanes<T>;  // An odd number of cache lines spreads over the sets.
  for (Index row = 0; row < left.rows; ++row) {
    T* out = room + row * stride;
    Index start = 0;
    for (; start + step <= left.columns; start += step, out += lanes<T>) {
      store(out, Format::words_along(left.row(row) + start, step));
    }
    if (start < left.columns) store(out, Format::words_along(left.row(row) + start, left.columns - start));
  }
  return {room, strip_rows * stride, stride, 1};
}

template <class Format, class T>
Right<T> packed_right(const T* panels, Index depth, bool cold = false) {
  return {panels, panel_columns<T> * words_in<Format>(depth), panel_columns<T>, cold};
}

template <class Format, class T>
void write_panels(Matrix<const T> right, T* room) {
  right.column_stride == 1 ? copy_to_panels<Format, panel_columns<T>>(right, room)
                           : transpose_to_panels<Format>(right.transposed(), room);
}

/// A factor whose rows are close together is read where it is.
template <class Format, class T = typename Format::Scalar>
Right<T> pack_right(std::type_identity_t<Matrix<const T>> right, T* room) {
  if (Format::depth_per_word == 1 && right.column_stride == 1 && right.row_stride <= 64 &&
      right.columns % lanes<T> == 0) {
    return {right.data, panel_columns<T>, right.row_stride};
  }
  write_panels<Format>(right, room);
  return packed_right<Format>(room, right.rows);
}

}  // namespace heed::kernels::inline HEED_ISA
