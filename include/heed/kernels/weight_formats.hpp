#pragma once

// The smaller formats of weights. A word of these is a group of 32 in depth: `right_word` floats' worth of bits for a
// panel of the weight, and `left_word` for a row of the input. Each format has:
//
//   write_left(group, word)         from 32 inputs
//   write_right(group, vec, word)   from 32 registers of weights, whose lanes are columns
//   read_right(word, vec, depth)    one such register again

#include <array>
#include <bit>

#include "heed/kernels/integer_dots.hpp"
#include "heed/kernels/math.hpp"
#include "heed/kernels/reduce.hpp"
#include "heed/kernels/tile.hpp"

namespace heed::kernels::inline HEED_ISA {

inline constexpr Index group_depth = 32;
using WeightGroup = Vec<float>[group_depth];

/// Fetches a line of a panel some way ahead of a tile. A tile that reads several panels side by side is faster without.
template <int Vecs>
[[gnu::always_inline]] inline void fetch_ahead(const float* line) {
  if constexpr (Vecs <= tile_vecs) __builtin_prefetch(line + 384);
}

/// The register `vec` of row `row` in a word of a panel.
[[gnu::always_inline]] inline Words load_bits(const float* word, Index row, Index vec) {
  return Words(load(word + row * panel_columns<float> + vec * lanes<float>));
}

inline void store_bits(float* word, Index row, Index vec, Words bits) {
  store(word + row * panel_columns<float> + vec * lanes<float>, Vec<float>(bits));
}

/// The nearest bf16, in the upper half of each lane.
inline Words bf16_bits(Vec<float> values) {
  const auto bits = Words(values);
  return (values != values ? bits | 0x400000U : bits + 0x7FFFU + (bits >> 16 & 1U)) & 0xFFFF0000U;
}

[[gnu::always_inline]] inline Vec<float> bf16_half(Words pair, Index upper) {
  return Vec<float>(upper != 0 ? pair & 0xFFFF0000U : pair << 16);
}

/// The nearest whole numbers, of values below 2^22.
inline Vec<float> rounded(Vec<float> values) { return values + 0x1.8p23F - 0x1.8p23F; }

/// Inputs are rounded too where the CPU has a bf16 dot product. Elsewhere the weights are widened in the registers.
struct Bf16Weights {
  using Scalar = float;
  static constexpr Index depth_per_word = group_depth;
  static constexpr Index left_word = group_depth / Bf16Pairs::depth_per_word;
  static constexpr Index right_word = group_depth / 2 * panel_columns<float>;

  static void write_left(const float* group, float* word) {
    constexpr Index step = Bf16Pairs::depth_per_word;
    for (Index i = 0; i < left_word; i += lanes<float>)
      store(word + i, Bf16Pairs::words_along(group + i * step, step * lanes<float>));
  }

  static void write_right(const WeightGroup& group, Index vec, float* word) {
    for (Index i = 0; i < group_depth; i += 2)
      store_bits(word, i / 2, vec, bf16_bits(group[i]) >> 16 | bf16_bits(group[i + 1]));
  }

  static Vec<float> read_right(const float* word, Index vec, Index depth) {
    return bf16_half(load_bits(word, depth / 2, vec), depth % 2);
  }
};

template <int Rows, int Vecs>
[[gnu::always_inline]] inline void accumulate(Bf16Weights, Vec<float> (&sums)[Rows][Vecs], Left<float> left,
                                              Right<float> right) {
  constexpr Index steps = 2 / Bf16Pairs::depth_per_word;
  for (Index pair = 0; pair < group_depth / 2; ++pair) {
    fetch_ahead<Vecs>(right.data + pair * panel_columns<float>);
#pragma GCC unroll 2
    for (Index step = 0; step < steps; ++step) {
      const auto weights = [&](Index vec) __attribute__((always_inline)) {
        const Words bits = load_bits(right.panel_of(vec), pair, vec % tile_vecs);
        return steps == 1 ? Vec<float>(bits) : bf16_half(bits, step);
      };
      add_outer_product<Bf16Pairs>(sums, left.data + pair * steps + step, left.row_stride, weights);
    }
  }
}

/// Whole numbers of `Bits` bits with a bf16 scale for each group, which makes 8.5 or 4.5 bits a weight.
/// Inputs become bytes with a scale for each group too.
///
/// A lane of the right has the digits of four neighbours in depth, plus `middle` so that they are not negative. With 4
/// bits, the upper halves of its bytes are the next four. After the digits, two registers' scales share one.
template <int Bits>
struct IntegerWeights {
  using Scalar = float;
  using Dots = std::conditional_t<Bits == 4, NibbleDots, ByteDots>;
  static constexpr int middle = 1 << (Bits - 1);
  static constexpr Index digit_rows = Bits;
  static constexpr Index depth_per_word = group_depth;
  static constexpr Index left_word = 10;  // The bytes, their scale, and what `middle` adds to their dot products.
  static constexpr Index right_word = digit_rows * panel_columns<float> + panel_columns<float> / 2;

  static void write_left(const float* group, float* word) {
    const float peak = input_peak(group);
    const float inverse = peak > 1e-30F && std::isfinite(peak) ? 127 / peak : 0;
    Ints total{};
#pragma GCC unroll 8
    for (Index i = 0; i < group_depth; i += lanes<float>) {
      const Ints whole = __builtin_convertvector(inverse > 0 ? rounded(load(group + i) * inverse) : Vec<float>{}, Ints);
      const auto bytes = [all = Vec<std::int8_t>(whole)]<int... Number>(std::integer_sequence<int, Number...>) {
        return __builtin_shufflevector(all, all, (Index{4} * Number % vec_bytes)...);
      }(std::make_integer_sequence<int, vec_bytes>{});
      std::memcpy(word + i / 4, &bytes, lanes<float>);
      total += whole;
    }
    word[8] = peak / 127;
    word[9] = static_cast<float>(-middle * sum_lanes(total));
  }

  static void write_right(const WeightGroup& group, Index vec, float* word) {
    const Vec<float> scale = best_scale(group);
    Words rows[digit_rows] = {};
    for (Index i = 0; i < group_depth; ++i)
      rows[row_of(i)] |= Words(__builtin_convertvector(digits(group[i], inverse_of(scale)), Ints) + middle)
                         << shift_of(i);
    for (Index row = 0; row < digit_rows; ++row) store_bits(word, row, vec, rows[row]);
    const auto bits = Words(scale);
    store_bits(word, digit_rows, vec / 2, vec % 2 == 0 ? bits >> 16 : bits | load_bits(word, digit_rows, vec / 2));
  }

  static Vec<float> read_right(const float* word, Index vec, Index depth) {
    const auto whole = Ints(load_bits(word, row_of(depth), vec) >> shift_of(depth) & (2U * middle - 1)) - middle;
    return __builtin_convertvector(whole, Vec<float>) * scale_of(word, vec);
  }

  [[gnu::always_inline]] static Vec<float> scale_of(const float* word, Index vec) {
    return bf16_half(load_bits(word, digit_rows, vec / 2), vec % 2);
  }

 private:
  /// What becomes 127: the largest input, or sum of a pair. Sizes are ordered as their bits are, with NaN on top.
  static float input_peak(const float* group) {
    const auto larger = [](Ints a, Ints b) { return a > b ? a : b; };
    Ints peaks{};
#pragma GCC unroll 8
    for (Index i = 0; i < group_depth; i += lanes<float>) {
      const Vec<float> inputs = load(group + i);
      peaks = larger(peaks, Ints(abs(inputs)));
      if constexpr (Dots::limits_pairs) peaks = larger(peaks, Ints(abs(inputs + swap_lanes<1>(inputs))));
    }
    return std::bit_cast<float>(fold_lanes(peaks, larger));
  }

  static Index row_of(Index depth) { return depth * Bits / 32; }
  static int shift_of(Index depth) { return static_cast<int>(depth % 4 * 8 + (Bits == 4 ? depth & 4 : 0)); }
  static Vec<float> inverse_of(Vec<float> scale) { return scale == 0 ? 0 : 1 / scale; }

  static Vec<float> digits(Vec<float> weights, Vec<float> inverse) {
    return rounded(-max(-max(weights * inverse, splat<float>(-middle)), splat<float>(1 - middle)));
  }

  /// The largest weight goes to the negative end, which has one more step. Of a few scales near that, the one with the
  /// least squared error wins.
  static Vec<float> best_scale(const WeightGroup& group) {
    Vec<float> peak{};
    for (const Vec<float>& weights : group) peak = abs(weights) > abs(peak) || weights != weights ? weights : peak;
    auto best = Vec<float>(bf16_bits(peak / -float{middle}));
    Vec<float> least = splat(infinity<float>);
    for (const float stretch : {0.0F, -0.6F, -0.3F, 0.3F, 0.6F}) {
      const auto scale = Vec<float>(bf16_bits(peak / -(middle + stretch)));
      const Vec<float> inverse = inverse_of(scale);
      Vec<float> error{};
      for (const Vec<float>& weights : group) {
        const Vec<float> miss = weights - digits(weights, inverse) * scale;
        error = fma(miss, miss, error);
      }
      best = error < least ? scale : best;
      least = error < least ? error : least;
    }
    return best;
  }
};

/// The registers hold a group's dot products, and the sums wait in memory.
template <int Bits, int Rows, int Vecs>
[[gnu::always_inline]] inline void accumulate(IntegerWeights<Bits>, Vec<float> (&sums)[Rows][Vecs], Left<float> left,
                                              Right<float> right) {
  using Format = IntegerWeights<Bits>;
  using Dots = typename Format::Dots;
#pragma GCC unroll 40
  for (Index line = 0; line < Format::right_word; line += 16) fetch_ahead<Vecs>(right.data + line);
  typename Dots::Sums dots[Rows][Vecs] = {};
#pragma GCC unroll 8
  for (Index four = 0; four < group_depth / 4; ++four) {
    const auto digits = [&](Index vec) __attribute__((always_inline)) {
      const Words bits = load_bits(right.panel_of(vec), Bits == 4 ? four / 2 : four, vec % tile_vecs);
      return Bits == 4 ? bits >> 4 * (four % 2) & 0x0F0F0F0FU : bits;
    };
    add_outer_product<Dots>(dots, left.data + four, left.row_stride, digits);
    asm("" : "+r"(left.data));  // Or the compiler keeps an address for each row and step, and spills them.
  }
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) {
    const float* const scale_and_offset = left.data + row * left.row_stride + 8;
#pragma GCC unroll 8
    for (int vec = 0; vec < Vecs; ++vec) {
      const auto dot = __builtin_convertvector(Dots::whole(dots[row][vec]), Vec<float>) + scale_and_offset[1];
      const Vec<float> scale = Format::scale_of(right.panel_of(vec), vec % tile_vecs) * scale_and_offset[0];
      sums[row][vec] = fma(dot, scale, sums[row][vec]);
    }
  }
}

}  // namespace heed::kernels::inline HEED_ISA
