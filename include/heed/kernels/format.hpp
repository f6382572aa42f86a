#pragma once

// How a product holds its factors. The depth is the dimension that is summed over, and a word is one lane of it.

#include <cstdint>

#include "heed/core/precision.hpp"
#include "heed/kernels/vec.hpp"

namespace heed::kernels::inline HEED_ISA {

/// A word is one element, unchanged.
template <class T>
struct Exact {
  using Scalar = T;
  static constexpr Index depth_per_word = 1;

  /// A register of words from `depth` consecutive elements.
  [[gnu::always_inline]] static Vec<T> words_along(const T* from, Index depth) { return load(from, depth); }

  /// One word for each of `count` consecutive columns, from the `depth` rows that are `stride` apart.
  [[gnu::always_inline]] static Vec<T> words_across(const T* from, Index count, Index /*stride*/, Index /*depth*/) {
    return load(from, count);
  }

  [[gnu::always_inline]] static Vec<T> multiply_add(Vec<T> a, Vec<T> b, Vec<T> sum) { return fma(a, b, sum); }
};

#if defined(EIGEN_VECTORIZE_AVX512) && defined(__AVX512BF16__)

/// A word is two elements that are neighbours in depth, rounded to bf16. Words travel as the bits of a `float`.
struct Bf16Pairs {
  using Scalar = float;
  using V = Vec<float>;
  static constexpr Index depth_per_word = 2;

  [[gnu::always_inline]] static V words_along(const float* from, Index depth) {
    const Index low = std::min(depth, lanes<float>);
    return reinterpret_cast<V>(_mm512_cvtne2ps_pbh(load(from + low, depth - low), load(from, low)));
  }

  [[gnu::always_inline]] static V words_across(const float* from, Index count, Index stride, Index depth) {
    const auto rows = _mm512_cvtne2ps_pbh(depth > 1 ? load(from + stride, count) : V{}, load(from, count));
    const Vec<std::uint16_t> half = lane_numbers<std::uint16_t>();
    const auto interleave = reinterpret_cast<__m512i>((half >> 1) + ((half & 1) << 4));
    return reinterpret_cast<V>(_mm512_permutexvar_epi16(interleave, reinterpret_cast<__m512i>(rows)));
  }

  [[gnu::always_inline]] static V multiply_add(V a, V b, V sum) {
    return _mm512_dpbf16_ps(sum, reinterpret_cast<__m512bh>(a), reinterpret_cast<__m512bh>(b));
  }
};

#else
using Bf16Pairs = Exact<float>;
#endif

/// Calls `body` with the format that products of `T` use at this precision.
template <class T, class Body>
inline void with_format(Precision precision, Body body) {
  if constexpr (std::is_same_v<T, float>) {
    if (precision == Precision::bf16) return body(Bf16Pairs{});
  }
  body(Exact<T>{});
}

}  // namespace heed::kernels::inline HEED_ISA
