#pragma once

#include <cstddef>
#include <cstdint>

namespace heed {

/// The type of every size, offset and token id. It is signed, so that -1 can name the last dimension.
using Index = std::int64_t;

/// An index as the standard containers want it.
constexpr std::size_t to_size(Index value) { return static_cast<std::size_t>(value); }

/// How many groups of `step` it takes to hold `count`.
constexpr Index ceil_div(Index count, Index step) { return (count + step - 1) / step; }

/// The first multiple of `step` that is not below `count`.
constexpr Index round_up(Index count, Index step) { return ceil_div(count, step) * step; }

namespace detail {

/// A part of a matrix.
struct Rectangle {
  Index row;
  Index rows;
  Index column;
  Index columns;
};

}  // namespace detail
}  // namespace heed
