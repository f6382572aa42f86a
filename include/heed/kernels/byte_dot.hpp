#pragma once

// The CPU's dot products of bytes: each lane gains the four products of its unsigned bytes and its signed ones.

#include <cstdint>

#include "heed/kernels/vec.hpp"

namespace heed::kernels::inline HEED_ISA {

using Ints = Vec<std::int32_t>;
using Words = Vec<std::uint32_t>;

#if defined(EIGEN_VECTORIZE_AVX512) && defined(__AVX512BW__)
#define HEED_INTRINSIC(name) _mm512_##name
using IntRegister = __m512i;
#elif defined(EIGEN_VECTORIZE_AVX2) && !defined(EIGEN_VECTORIZE_AVX512)
#define HEED_INTRINSIC(name) _mm256_##name
using IntRegister = __m256i;
#endif

#if defined(HEED_INTRINSIC) && !(defined(__AVX512VNNI__) && defined(EIGEN_VECTORIZE_AVX512))

/// Sums stay in halves of lanes, which hold eight steps of 4-bit digits, and no more bits.
inline constexpr int digit_bits = 4;

[[gnu::always_inline]] inline Ints add_byte_dots(Ints sums, Words digits, Ints bytes) {
  const auto pairs = HEED_INTRINSIC(maddubs_epi16)(IntRegister(digits), IntRegister(bytes));
  return Ints(HEED_INTRINSIC(add_epi16)(IntRegister(sums), pairs));
}

/// The sums in whole lanes, times a small factor.
[[gnu::always_inline]] inline Ints whole_byte_dots(Ints sums, int factor) {
  return Ints(HEED_INTRINSIC(madd_epi16)(IntRegister(sums), HEED_INTRINSIC(set1_epi16)(static_cast<short>(factor))));
}

#else

inline constexpr int digit_bits = 8;

[[gnu::always_inline]] inline Ints add_byte_dots(Ints sums, Words digits, Ints bytes) {
#if defined(HEED_INTRINSIC)
  return Ints(_mm512_dpbusd_epi32(IntRegister(sums), IntRegister(digits), IntRegister(bytes)));
#else
#pragma GCC unroll 4
  for (int shift = 0; shift < 32; shift += 8) sums += Ints(digits << shift >> 24) * (Ints(Words(bytes) << shift) >> 24);
  return sums;
#endif
}

[[gnu::always_inline]] inline Ints whole_byte_dots(Ints sums, int factor) { return sums * factor; }

#endif
#undef HEED_INTRINSIC

}  // namespace heed::kernels::inline HEED_ISA
