#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "heed/core/arena.hpp"
#include "heed/core/parallel.hpp"
#include "heed/kernels/vec.hpp"

namespace heed::kernels::inline HEED_ISA {

// Reductions. `combine` takes scalars and registers alike, and lets NaN through.

struct Sum {
  template <class T>
  static constexpr T neutral = 0;
  static auto combine(auto a, auto b) { return a + b; }
};

struct Max {
  template <class T, class Limits = std::numeric_limits<T>>
  static constexpr T neutral = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  static auto combine(auto a, auto b) { return a != a ? a : (a > b ? a : b); }
};

struct Min {
  template <class T, class Limits = std::numeric_limits<T>>
  static constexpr T neutral = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static auto combine(auto a, auto b) { return a != a ? a : (a < b ? a : b); }
};

template <class V>
Lane<V> sum_lanes(V value) {
  return fold_lanes(value, [](V a, V b) { return a + b; });
}

/// Reduces `term(Positions)` along a row of `count` elements.
template <class Op, class T, class Term>
[[gnu::always_inline]] inline T reduce_terms(Index count, Term term) {
  constexpr T neutral = Op::template neutral<T>;
  constexpr Index chains = 4;  // Independent, to hide the instruction's latency.
  Vec<T> totals[chains] = {splat(neutral), splat(neutral), splat(neutral), splat(neutral)};
  Index first = 0;
  for (; first + chains * lanes<T> <= count; first += chains * lanes<T>) {
#pragma GCC unroll 4
    for (Index chain = 0; chain < chains; ++chain) {
      totals[chain] = Op::combine(totals[chain], term(Positions<T, true>{first + chain * lanes<T>, lanes<T>}));
    }
  }
  Vec<T> total = Op::combine(Op::combine(totals[0], totals[1]), Op::combine(totals[2], totals[3]));
  for (; first < count; first += lanes<T>) {
    const Positions<T, false> at{first, std::min(lanes<T>, count - first)};
    total = Op::combine(total, at.pad(term(at), neutral));
  }
  return fold_lanes(total, [](Vec<T> a, Vec<T> b) { return Op::combine(a, b); });
}

template <class Op, class T>
T reduce_row(const T* row, Index count) {
  return reduce_terms<Op, T>(count, [row](auto at) { return at.load(row); });
}

/// Reduces `rows` rows, `stride` apart, to one.
template <class Op, class T>
void reduce_columns(const T* in, Index rows, Index columns, Index stride, T* out) {
  constexpr Index group = 8;  // Rows that are read side by side.
  for (Index first = 0; first < std::max<Index>(rows, 1); first += group) {
    const auto add = [=](Index count) __attribute__((always_inline)) {
      for_vecs<T>(columns, [=](auto at) __attribute__((always_inline)) {
        Vec<T> total = first == 0 ? splat(Op::template neutral<T>) : at.load(out);
#pragma GCC unroll 8
        for (Index row = 0; row < count; ++row) total = Op::combine(total, at.load(in + (first + row) * stride));
        at.store(out, total);
      });
    };
    first + group <= rows ? add(group) : add(rows - first);
  }
}

/// Reduces [outer, count, inner] to [outer, inner]. A long dimension goes in spans of a fixed length, whose results
/// are reduced in turn: that gives threads their work, the same bits on any number of them, and a small error.
template <class Op, class T>
void reduce(const T* in, Index outer, Index count, Index inner, T* out) {
  constexpr Index width = 2048;
  const Index span = inner == 1 ? elements_per_task : 128;
  const Index spans = std::max<Index>(ceil_div(count, span), 1);
  const Index blocks = ceil_div(inner, width);
  const detail::Buffer partial =
      spans > 1 ? detail::Buffer(outer * spans * inner * Index{sizeof(T)}) : detail::Buffer();
  T* const results = spans > 1 ? partial.as<T>() : out;
  parallel_for(outer * spans * blocks, 4 * grain_for(std::min(count, span) * std::min(inner, width)),
               [&](Index begin, Index end) {
                 if (inner == 1 && spans == 1) {
                   for (Index row = begin; row < end; ++row) out[row] = reduce_row<Op>(in + row * count, count);
                   return;
                 }
                 for (Index task = begin; task < end; ++task) {
                   const Index result = task / blocks;
                   const Index first = result % spans * span;
                   const Index column = task % blocks * width;
                   const Index rows = std::min(span, count - first);
                   const T* from = in + (result / spans * count + first) * inner + column;
                   if (inner == 1) {
                     results[result] = reduce_row<Op>(from, rows);
                   } else {
                     reduce_columns<Op>(from, rows, std::min(width, inner - column), inner,
                                        results + result * inner + column);
                   }
                 }
               });
  if (spans > 1) reduce<Op>(results, outer, spans, inner, out);
}

inline Index count_true(const bool* flags, Index count) {
  Index total = 0;
  Index first = 0;
  for (std::uint64_t eight = 0; first + 8 <= count; first += 8) {
    std::memcpy(&eight, flags + first, 8);
    total += static_cast<Index>(eight * 0x0101'0101'0101'0101 >> 56);  // The product sums the bytes.
  }
  return total + std::count(flags + first, flags + count, true);
}

/// The position of the first element that equals `value`, with NaN equal to NaN, or `count` if none does.
template <class T>
Index find(const T* row, Index count, T value) {
  constexpr Index span = 16 * lanes<T>;
  const auto matches = [value, nan = std::isnan(value)](auto x) { return nan ? x != x : x == value; };
  Index first = 0;
  const auto hits = [&](auto at) { return matches(at.load(row + first)) ? splat<T>(1) : Vec<T>{}; };
  while (first + span <= count && reduce_terms<Sum, T>(span, hits) == 0) first += span;
  return std::find_if(row + first, row + count, matches) - row;
}

}  // namespace heed::kernels::inline HEED_ISA
