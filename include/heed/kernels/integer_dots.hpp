#pragma once

// The CPU's dot products of bytes. A lane holds four neighbours in depth, and each kind has:
//
//   multiply_add(inputs, digits, sums)   adds each lane's dot product of signed inputs and unsigned digits
//   whole(sums)                          the sums as one integer a lane
//   limits_pairs                         whether the sum of each two inputs must also be from -128 to 128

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
struct NibbleDots {
  using Sums = IntRegister;
  static constexpr bool limits_pairs = false;

  [[gnu::always_inline]] static Sums multiply_add(Vec<float> inputs, Words digits, Sums sums) {
    return in_register(HEED_INTRINSIC(add_epi16)(sums, HEED_INTRINSIC(maddubs_epi16)(Sums(digits), Sums(inputs))));
  }
  [[gnu::always_inline]] static Ints whole(Sums sums) {
    return Ints(HEED_INTRINSIC(madd_epi16)(sums, HEED_INTRINSIC(set1_epi16)(1)));
  }
};

/// With 8-bit digits a half holds one step, and only if its two inputs are not both large.
struct ByteDots {
  using Sums = Ints;
  static constexpr bool limits_pairs = true;

  [[gnu::always_inline]] static Sums multiply_add(Vec<float> inputs, Words digits, Sums sums) {
    const IntRegister halves = HEED_INTRINSIC(maddubs_epi16)(IntRegister(digits), IntRegister(inputs));
    return in_register(sums + NibbleDots::whole(halves));
  }
  [[gnu::always_inline]] static Ints whole(Sums sums) { return sums; }
};

#else

struct ByteDots {
  using Sums = Ints;
  static constexpr bool limits_pairs = false;

  [[gnu::always_inline]] static Sums multiply_add(Vec<float> inputs, Words digits, Sums sums) {
#if defined(HEED_INTRINSIC)
    return Ints(_mm512_dpbusd_epi32(IntRegister(sums), IntRegister(digits), IntRegister(inputs)));
#else
#pragma GCC unroll 4
    for (int shift = 0; shift < 32; shift += 8)
      sums += Ints(digits << shift >> 24) * (Ints(Words(inputs) << shift) >> 24);
    return sums;
#endif
  }
  [[gnu::always_inline]] static Ints whole(Sums sums) { return sums; }
};

using NibbleDots = ByteDots;

#endif
#undef HEED_INTRINSIC

}  // namespace heed::kernels::inline HEED_ISA
