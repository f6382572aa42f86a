#pragma once

// Maths on registers. Eigen's is used where it is accurate; the rest of `double` goes lane by lane.

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "heed/kernels/vec.hpp"

namespace heed::kernels::inline HEED_ISA {

template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();

template <class V>
inline constexpr bool is_float_vec = std::is_same_v<Lane<V>, float>;

template <class V, class Function>
inline V each_lane(V x, Function function) {
  for (Index lane = 0; lane < lanes<Lane<V>>; ++lane) x[lane] = function(x[lane]);
  return x;
}

template <class V>
inline V abs(V x) {
  if constexpr (std::is_floating_point_v<Lane<V>>) return packet::pabs<Packet<Lane<V>>>(x);
  return x < 0 ? -x : x;
}

template <class V>
inline V sign(V x) {
  return x > 0 ? splat<Lane<V>>(1) : (x < 0 ? splat<Lane<V>>(-1) : 0);
}

/// NaN stays.
template <class V>
inline V clamp(V x, Lane<V> low, Lane<V> high) {
  return x < low ? low : (x > high ? high : x);
}

template <class V>
inline V exp(V x) {
  if constexpr (is_float_vec<V>) return packet::pexp<Packet<float>>(x);
  const V root =
      packet::pexp<Packet<Lane<V>>>(x / 2);  // Eigen's stops short of infinity and of 0, and a square does not.
  return root * root;
}

template <class V>
inline V log(V x) {
  if constexpr (is_float_vec<V>) return packet::plog<Packet<float>>(x);
  return each_lane(x, [](auto lane) { return std::log(lane); });
}

template <class V>
inline V sin(V x) {
  if constexpr (is_float_vec<V>) return packet::psin<Packet<float>>(x);
  return each_lane(x, [](auto lane) { return std::sin(lane); });
}

template <class V>
inline V cos(V x) {
  if constexpr (is_float_vec<V>) return packet::pcos<Packet<float>>(x);
  return each_lane(x, [](auto lane) { return std::cos(lane); });
}

template <class V>
inline V tanh(V x) {
  if constexpr (is_float_vec<V>) return packet::ptanh<Packet<float>>(x);
  using T = Lane<V>;
  const V tail = exp(-2 * abs(x));
  const V square = x * x;  // Near 0 the difference would lose digits, and a series does not.
  const V series = 1 + square * (T(-1) / 3 + square * (T(2) / 15 + square * (T(-17) / 315 + square * (T(62) / 2835))));
  return square < T(0.002) ? x * series : sign(x) * (1 - tail) / (1 + tail);
}

template <class V>
inline V floor(V x) {
  return packet::pfloor<Packet<Lane<V>>>(x);
}

template <class V>
inline V round(V x) {
  return packet::print<Packet<Lane<V>>>(x);
}

/// Exact, unlike Eigen 3.4's on x86, which also turns infinity into NaN.
template <class V>
inline V sqrt(V x) {
#if defined(EIGEN_VECTORIZE_AVX512)
  if constexpr (is_float_vec<V>) return _mm512_sqrt_ps(x);
#elif defined(EIGEN_VECTORIZE_AVX)
  if constexpr (is_float_vec<V>) return _mm256_sqrt_ps(x);
#elif defined(EIGEN_VECTORIZE_SSE2)
  if constexpr (is_float_vec<V>) return _mm_sqrt_ps(x);
#endif
  return each_lane(x, [](auto lane) { return std::sqrt(lane); });
}

template <class V>
inline V pow(V x, Lane<V> exponent) {
  return each_lane(x, [exponent](auto lane) { return std::pow(lane, exponent); });
}

/// A power from -7 to 7, multiplied out.
template <class V>
[[gnu::always_inline]] inline V whole_power(V x, int exponent) {
  const int bits = std::abs(exponent);
  V power = (bits & 1) != 0 ? x : splat<Lane<V>>(1);
  if ((bits & 2) != 0) power *= x * x;
  if ((bits & 4) != 0) power *= x * x * (x * x);
  return exponent < 0 ? 1 / power : power;
}

/// exp(x * scale) for a product that is not positive, as in a softmax: half the work of `exp`, and exactly 0 from
/// about -88 down.
template <class V>
[[gnu::always_inline]] inline V exp_nonpositive(V x, Lane<V> scale = 1) {
  if constexpr (is_float_vec<V>) {
    // 2^y = 2^round(y) * 2^rest. Adding `shift` leaves round(y), with the exponent's bias, in the lowest bits.
    constexpr float shift = 0x1.8p23F + 127;
    const V y = max(splat(-127.0F), x * (scale * std::numbers::log2e_v<float>));
    const V rounded = y + shift;
    const V rest = y - (rounded - shift);
    V series = splat(0.0013264727F);  // A minimax fit of 2^rest on [-0.5, 0.5], with relative error 1e-7.
#pragma GCC unroll 5
    for (const float coefficient : {0.009671513F, 0.055507336F, 0.24022242F, 0.693147F, 1.0F}) {
      series = fma(series, rest, splat(coefficient));
    }
    return series * reinterpret_cast<V>(reinterpret_cast<Vec<std::uint32_t>>(rounded) << 23);
  }
  return exp(x * scale);
}

template <class V>
[[gnu::always_inline]] inline V sigmoid(V x) {
  const V tail = exp_nonpositive(abs(x), -1);
  return (x < 0 ? tail : 1) / (1 + tail);
}

/// log(1 + exp(x)), without overflow.
template <class V>
[[gnu::always_inline]] inline V softplus(V x) {
  const V small = exp_nonpositive(abs(x), -1);
  const V sum = 1 + small;
  return (x > 0 ? x : 0) + (log(sum) - (sum - 1 - small) / sum);  // Less what rounding added to the sum.
}

/// The standard normal distribution function, given `bell` = exp(-x^2 / 2).
template <class V>
[[gnu::always_inline]] inline V normal_cdf(V x, V bell) {
  if constexpr (is_float_vec<V>) {
    // Abramowitz and Stegun's formula 26.2.17, with absolute error 7.5e-8.
    const V t = 1 / fma(abs(x), splat(0.2316419F), splat(1.0F));
    V series = splat(0.53070271F);
#pragma GCC unroll 4
    for (const float coefficient : {-0.72657601F, 0.71070687F, -0.14224837F, 0.12741480F}) {
      series = fma(series, t, splat(coefficient));
    }
    const V tail = series * t * bell;
    return x < 0 ? tail : 1 - tail;
  }
  return each_lane(x, [](auto lane) { return std::erfc(-lane / std::numbers::sqrt2_v<Lane<V>>) / 2; });
}

}  // namespace heed::kernels::inline HEED_ISA
