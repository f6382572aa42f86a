#pragma once

// The one register tile, on which every product runs.

#include <array>
#include <utility>

#include "heed/kernels/pack.hpp"

namespace heed::kernels::inline HEED_ISA {

/// At this rate the tiles of one strip fetch a whole panel.
template <class T>
inline constexpr Index ahead_per_word = std::max<Index>(panel_columns<T> * tile_rows / strip_rows, 1);

template <class T>
struct Tile {
  Left<T> left;
  Right<T> right;
  Index words;
  Addend<T> addend;
  T* out;
  Index out_stride;
  Index last_lanes;  // How much of each row's last register is inside the matrix.
  const T* ahead;    // Memory to bring into the level 2 cache on the way,
  Index ahead_step;  // this many elements for each word.
};

/// Each sum gains the product of its row's lane of the left, and its column's register `right(vec)`.
template <class Arithmetic, class Sum, int Rows, int Vecs, class T, class Column>
[[gnu::always_inline]] inline void add_outer_product(Sum (&sums)[Rows][Vecs], const T* left, Index row_stride,
                                                     Column right) {
  decltype(right(0)) columns[Vecs];
#pragma GCC unroll 8
  for (int vec = 0; vec < Vecs; ++vec) columns[vec] = right(vec);
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) {
    const Vec<T> word = packet::pset1<Packet<T>>(left[row * row_stride]);
#pragma GCC unroll 8
    for (int vec = 0; vec < Vecs; ++vec) sums[row][vec] = Arithmetic::multiply_add(word, columns[vec], sums[row][vec]);
  }
}

/// Adds the first word of depth to a tile's sums. Formats whose words are more than a lane overload it, and their tiles
/// may be wider than a panel.
template <class Format, class Sums, class T>
[[gnu::always_inline]] inline void accumulate(Format, Sums& sums, Left<T> left, Right<T> right) {
  const auto column = [&](Index vec) __attribute__((always_inline)) { return load(right.data + vec * lanes<T>); };
  add_outer_product<Format>(sums, left.data, left.row_stride, column);
}

/// Each sum takes its terms in order of depth, so how a matrix is cut into tiles never changes its bits.
template <class Format, int Rows, int Vecs, class T = typename Format::Scalar>
void multiply_tile(const Tile<T>& tile) {
  T* const out = tile.out;
  const Index out_stride = tile.out_stride;
  Vec<T> sums[Rows][Vecs];
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 8
    for (int vec = 0; vec < Vecs; ++vec) {
      sums[row][vec] = Vec<T>{};
      if (vec * vec_bytes % 64 == 0) __builtin_prefetch(out + row * out_stride + vec * lanes<T>, 1);
    }
  }

  Left<T> left = tile.left;
  Right<T> right = tile.right;
  const T* ahead = tile.ahead;
  Index words = tile.words;
  do {
    accumulate(Format{}, sums, left, right);
    __builtin_prefetch(ahead, 0, 2);
    ahead += tile.ahead_step;
    left.data += left.word_stride;
    right.data += right.word_stride;
  } while (--words > 0);

  const Addend<T> addend = tile.addend;
  const Index last_lanes = tile.last_lanes;
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) {
    const auto finish = [&](auto at, Vec<T> sum) __attribute__((always_inline)) {
      at.store(out + row * out_stride, addend.data ? sum + at.load(addend.data + row * addend.row_stride) : sum);
    };
#pragma GCC unroll 8
    for (int vec = 0; vec < Vecs - 1; ++vec) finish(Positions<T, true>{vec * lanes<T>, lanes<T>}, sums[row][vec]);
    finish(Positions<T, false>{(Vecs - 1) * lanes<T>, last_lanes}, sums[row][Vecs - 1]);
  }
}

/// out = left * right + addend, on this thread, for a depth of at least 1 and factors that fit its cache.
template <class Format, class T = typename Format::Scalar>
void multiply(Left<T> left, Right<T> right, Index depth, Matrix<T> out, Addend<T> addend = {}) {
  static constexpr auto tiles = []<int... Size>(std::integer_sequence<int, Size...>) {
    return std::array{&multiply_tile<Format, Size / tile_vecs + 1, Size % tile_vecs + 1>...};
  }(std::make_integer_sequence<int, tile_rows * tile_vecs>{});

  Tile<T> tile{left, right, words_in<Format>(depth), addend, out.data, out.row_stride, 0, nullptr, ahead_per_word<T>};
  for (Index column = 0; column < out.columns; column += panel_columns<T>) {
    const Index columns = std::min(panel_columns<T>, out.columns - column);
    const Index whole_vecs = (columns - 1) / lanes<T>;
    tile.right.data = right.data + column / panel_columns<T> * right.panel_stride;
    tile.last_lanes = columns - whole_vecs * lanes<T>;
    tile.ahead = tile.right.data + (right.cold ? right.panel_stride : 0);
    for (Index row = 0; row < out.rows; row += tile_rows) {
      const Index rows = std::min<Index>(tile_rows, out.rows - row);
      tile.left.data = left.data + row / strip_rows * left.strip_stride + row % strip_rows * left.row_stride;
      if (left.cold) {
        tile.ahead = tile.left.data + tile_rows * left.row_stride;
        tile.ahead_step = tile_rows;
      }
      tile.addend = addend.at(row, column);
      tile.out = out.row(row) + column;
      tiles[to_size((rows - 1) * tile_vecs + whole_vecs)](tile);
      if (right.cold) tile.ahead += tile.words * ahead_per_word<T>;
    }
  }
}

}  // namespace heed::kernels::inline HEED_ISA
