#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "heed/core/index.hpp"
#include "heed/kernels/eigen.hpp"

namespace heed::kernels::inline HEED_ISA {

namespace packet = Eigen::internal;

template <class T>
using Packet = typename packet::packet_traits<T>::type;

inline constexpr Index vec_bytes = sizeof(Packet<float>);

template <class T>
inline constexpr Index lanes = vec_bytes / Index{sizeof(T)};

template <class T>
struct VecTypes {
  using Aligned [[gnu::vector_size(vec_bytes)]] = T;
  using Unaligned [[gnu::vector_size(vec_bytes), gnu::aligned(alignof(T))]] = T;
};

/// One register of `T`. It converts to and from Eigen's packet, and has the compiler's operators: `x > 0 ? x : 0`.
template <class T>
using Vec = typename VecTypes<T>::Aligned;

/// The type of a vector's elements.
template <class V>
using Lane = std::remove_cvref_t<decltype(std::declval<V>()[0])>;

template <class T>
[[gnu::always_inline]] inline Vec<T> splat(T value) {
  return value - Vec<T>{};
}

/// 0, 1, 2, ...
template <class T>
inline Vec<T> lane_numbers() {
  return []<int... Number>(std::integer_sequence<int, Number...>) {
    return Vec<T>{Number...};
  }(std::make_integer_sequence<int, lanes<T>>{});
}

template <class T>
[[gnu::always_inline]] inline Vec<T> load(const T* from) {
  return *reinterpret_cast<const typename VecTypes<T>::Unaligned*>(from);
}

template <class T>
[[gnu::always_inline]] inline void store(T* to, Vec<T> value) {
  *reinterpret_cast<typename VecTypes<T>::Unaligned*>(to) = value;
}

/// Reads only the first `count` lanes, from 0 to all of them. The others are zero.
template <class T>
[[gnu::always_inline]] inline Vec<T> load(const T* from, Index count) {
  static_assert(sizeof(T) % 4 == 0);
  [[maybe_unused]] const int words = static_cast<int>(count * Index{sizeof(T) / 4});
#if defined(EIGEN_VECTORIZE_AVX512)
  return reinterpret_cast<Vec<T>>(_mm512_maskz_loadu_epi32(static_cast<__mmask16>((1 << words) - 1), from));
#elif defined(EIGEN_VECTORIZE_AVX)
  const auto mask = reinterpret_cast<__m256i>(lane_numbers<int>() < words);
  return reinterpret_cast<Vec<T>>(_mm256_maskload_ps(reinterpret_cast<const float*>(from), mask));
#else
  Vec<T> value{};
  for (Index lane = 0; lane < lanes<T>; ++lane) value[lane] = lane < count ? from[lane] : 0;
  return value;
#endif
}

/// Writes only the first `count` lanes.
template <class T>
[[gnu::always_inline]] inline void store(T* to, Vec<T> value, Index count) {
#if defined(EIGEN_VECTORIZE_AVX512)
  const int words = static_cast<int>(count * Index{sizeof(T) / 4});
  _mm512_mask_storeu_epi32(to, static_cast<__mmask16>((1 << words) - 1), reinterpret_cast<__m512i>(value));
#else
  if (count == lanes<T>) return store(to, value);
  for (Index lane = 0; lane < lanes<T>; ++lane) {
    if (lane < count) to[lane] = value[lane];
  }
#endif
}

/// A register's worth of positions in a row: a whole one, or the `count` that are left at the row's end.
template <class T, bool Whole>
struct Positions {
  Index first;
  Index count;

  [[gnu::always_inline]] Vec<T> load(const T* row) const {
    return Whole ? kernels::load(row + first) : kernels::load(row + first, count);
  }
  [[gnu::always_inline]] void store(T* row, Vec<T> value) const {
    Whole ? kernels::store(row + first, value) : kernels::store(row + first, value, count);
  }
  /// Puts `neutral` in the lanes past the row's end, ready for a reduction.
  [[gnu::always_inline]] Vec<T> pad(Vec<T> value, T neutral) const {
    return Whole ? value : (lane_numbers<T>() < static_cast<T>(count) ? value : splat(neutral));
  }
};

/// Calls `body(Positions)` along a row of `count` elements.
template <class T, class Body>
[[gnu::always_inline]] inline void for_vecs(Index count, Body body) {
  Index first = 0;
  for (; first + lanes<T> <= count; first += lanes<T>) body(Positions<T, true>{first, lanes<T>});
  if (first < count) body(Positions<T, false>{first, count - first});
}

/// Calls `body(i)` along a row, for work whose types differ in width. No call may read what another writes. The inner
/// loop's fixed length lets compilers vectorise it at -O2.
template <Index Block = 32, class Body>
[[gnu::always_inline]] inline void for_elements(Index count, Body body) {
  Index first = 0;
  for (; first + Block <= count; first += Block) {
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (Index i = 0; i < Block; ++i) body(first + i);
  }
  for (; first < count; ++first) body(first);
}

/// Makes the compiler have a value in a register here. Left alone it may read one again for each use, or put off a sum
/// and spill its terms.
template <class V>
[[gnu::always_inline]] inline V in_register(V value) {
#if EIGEN_ARCH_ARM64
  asm volatile("" : "+w"(value));
#else
  asm volatile("" : "+v"(value));
#endif
  return value;
}

/// a * b + c, in one instruction where there is one.
template <class V>
[[gnu::always_inline]] inline V fma(V a, V b, V c) {
  return packet::pmadd<Packet<Lane<V>>>(a, b, c);
}

/// The larger in each lane, or `b` where either is NaN.
template <class V>
[[gnu::always_inline]] inline V max(V a, V b) {
  return packet::pmax<Packet<Lane<V>>>(b, a);
}

/// Exchanges each run of `Distance` lanes with its neighbour.
template <int Distance, class V>
[[gnu::always_inline]] inline V swap_lanes(V value) {
  return [&]<int... Number>(std::integer_sequence<int, Number...>) {
    return __builtin_shufflevector(value, value, (Number ^ Distance)...);
  }(std::make_integer_sequence<int, lanes<Lane<V>>>{});
}

/// Combines the lanes of a register, half with half.
template <int Half = 0, class V, class Combine>
[[gnu::always_inline]] inline Lane<V> fold_lanes(V value, Combine combine) {
  constexpr int half = Half > 0 ? Half : lanes<Lane<V>> / 2;
  value = combine(value, swap_lanes<half>(value));
  if constexpr (half > 1) return fold_lanes<half / 2>(value, combine);
  return value[0];
}

/// Transposes a square of registers: `read(i)` gives row i, and `write(j, value)` gets column j.
template <class T, class Read, class Write>
[[gnu::always_inline]] inline void transpose_square(Read read, Write write) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"
  packet::PacketBlock<Packet<T>, lanes<T>> square;
#pragma GCC diagnostic pop
#pragma GCC unroll 16
  for (Index row = 0; row < lanes<T>; ++row) square.packet[row] = read(row);
  packet::ptranspose(square);
#pragma GCC unroll 16
  for (Index column = 0; column < lanes<T>; ++column) write(column, Vec<T>(square.packet[column]));
}

}  // namespace heed::kernels::inline HEED_ISA
