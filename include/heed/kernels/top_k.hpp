#pragma once

#include <bit>

#include "heed/kernels/reduce.hpp"
#include "heed/kernels/scratch.hpp"

namespace heed::kernels::inline HEED_ISA {

/// An element and its position as one integer, which is lower for a better element. Integers sort far quicker.
template <class T>
struct Ranking {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  using Key = std::conditional_t<sizeof(T) == 4, std::uint64_t, __uint128_t>;
  static constexpr int width = 8 * sizeof(T);

  static Key key(T value, Index position) {
    constexpr Bits top = Bits{1} << (width - 1);
    const auto bits = std::bit_cast<Bits>(value + T{0});  // The sum makes -0 equal to 0.
    const Bits rising = std::is_floating_point_v<T> && bits >= top ? ~bits : bits ^ top;
    return Key{value != value ? 0 : ~rising} << width | static_cast<Bits>(position);
  }

  static Index position(Key key) { return static_cast<Index>(static_cast<Bits>(key)); }
};

/// The positions of the `k` largest of fewer than 2^32 elements, largest first. NaN is the largest, and the first of
/// equals wins.
template <class T>
void top_k(const T* row, Index count, Index k, Index* best) {
  if (k == 0) return;
  using Rank = Ranking<T>;
  const Index held = 16 * k > count ? count : k;  // A heap pays only if most elements never enter it.
  auto* const keys = Scratch<typename Rank::Key>().take(held);
  for (Index i = 0; i < held; ++i) keys[i] = Rank::key(row[i], i);
  if (held < count) std::make_heap(keys, keys + k);  // The worst so far is on top.
  constexpr Index span = 4 * lanes<T>;
  for (Index first = held; first < count; first += span) {
    const Index last = std::min(first + span, count);
    const T worst = row[Rank::position(*keys)];
    const auto may_enter = [&](auto at) { return at.load(row + first) <= worst ? Vec<T>{} : splat<T>(1); };
    if (reduce_terms<Sum, T>(last - first, may_enter) == 0) continue;
    for (Index i = first; i < last; ++i) {
      if (row[i] <= worst || Rank::key(row[i], i) > *keys) continue;
      std::pop_heap(keys, keys + k);
      keys[k - 1] = Rank::key(row[i], i);
      std::push_heap(keys, keys + k);
    }
  }
  std::nth_element(keys, keys + k, keys + held);
  std::sort(keys, keys + k);
  std::transform(keys, keys + k, best, Rank::position);
}

}  // namespace heed::kernels::inline HEED_ISA
