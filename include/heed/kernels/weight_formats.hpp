#pragma once

// The smaller formats of weights. A word of these is a group of 32 in depth: `right_word` floats' worth of bits for a
// panel of the weight, and `left_word` for a row of the input. Each format has:
//
//   write_left(group, word)         from 32 inputs
//   write_right(group, vec, word)   from 32 registers of weights, whose lanes are columns
//   read_right(word, vec, depth)    one such register again

#include <array>
#include <bit>

#include "heed/kernels/byte_dot.hpp"
#include "heed/kernels/math.hpp"
#include "heed/kernels/reduce.hpp"
#include "heed/kernels/tile.hpp"

namespace heed::kernels::inline HEED_ISA {

inline constexpr Index group_depth = 32;
using WeightGroup = Vec<float>[group_depth];

/// How many floats ahead of the tile a panel is fetched from memory.
inline constexpr Index fetch_distance = 512;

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
[[gnu::always_inline]] inline void accumulate(Bf16Weights, Vec<float> (&sums)[Rows][Vecs], const float* left,
                                              Index row_stride, const float* right) {
  constexpr Index steps = 2 / Bf16Pairs::depth_per_word;
  for (Index pair = 0; pair < group_depth / 2; ++pair) {
    __builtin_prefetch(right + pair * panel_columns<float> + fetch_distance);
#pragma GCC unroll 2
    for (Index step = 0; step < steps; ++step) {
      const auto weights = [&](Index vec) __attribute__((always_inline)) {
        const Words bits = load_bits(right, pair, vec);
        return steps == 1 ? Vec<float>(bits) : bf16_half(bits, step);
      };
      add_outer_product(sums, left + pair * steps + step, row_stride, weights, Bf16Pairs{});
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
  static constexpr int middle = 1 << (Bits - 1);
  static constexpr Index digit_rows = Bits;
  static constexpr Index depth_per_word = group_depth;
  static constexpr Index left_word = 10;  // The bytes, their scale, and what `middle` adds to their dot products.
  static constexpr Index right_word = digit_rows * panel_columns<float> + panel_columns<float> / 2;

  static void write_left(const float* group, float* word) {
    const float peak = reduce_terms<Max, float>(group_depth, [=](auto at) { return abs(at.load(group)); });
    const float inverse = peak > 1e-30F && std::isfinite(peak) ? 127 / peak : 0;
    Ints total{};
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

/// The registers hold a group's digits for one register of columns, and the sums wait in memory. Where the dot product
/// takes only 4-bit digits, a byte takes two passes.
template <int Bits, int Rows, int Vecs>
[[gnu::always_inline]] inline void accumulate(IntegerWeights<Bits>, Vec<float> (&sums)[Rows][Vecs], const float* left,
                                              Index row_stride, const float* right) {
  constexpr int passes = Bits > digit_bits ? 2 : 1;
  constexpr Index fours = group_depth / 4;
#pragma GCC unroll 40
  for (Index line = 0; line < IntegerWeights<Bits>::right_word; line += 16)
    __builtin_prefetch(right + line + fetch_distance);
#pragma GCC unroll 1
  for (int vec = 0; vec < Vecs; ++vec) {
    const Vec<float> scale = IntegerWeights<Bits>::scale_of(right, vec);
#pragma GCC unroll 2
    for (int pass = 0; pass < passes; ++pass) {
      Words digits[fours];
#pragma GCC unroll 8
      for (Index four = 0; four < fours; ++four) {
        const Words bits = load_bits(right, Bits == 4 ? four / 2 : four, vec);
        digits[four] = Bits == 8 && passes == 1 ? bits : bits >> 4 * (Bits == 4 ? four % 2 : pass) & 0x0F0F0F0FU;
      }
#pragma GCC unroll 6
      for (int row = 0; row < Rows; ++row) {
        const float* word = left + row * row_stride;
        asm volatile("" : "+r"(word));  // Or the compiler reads all rows' bytes just once, and spills them.
        Ints dots{};
#pragma GCC unroll 8
        for (Index four = 0; four < fours; ++four)
          dots = add_byte_dots(dots, digits[four], Ints(packet::pset1<Packet<float>>(word[four])));
        const auto dot = __builtin_convertvector(whole_byte_dots(dots, 1 << 4 * pass), Vec<float>);
        sums[row][vec] = fma(pass == 0 ? dot + word[9] : dot, scale * word[8], sums[row][vec]);
      }
    }
  }
}

}  // namespace heed::kernels::inline HEED_ISA
