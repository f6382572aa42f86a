#pragma once

#include <atomic>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "heed/core/index.hpp"

namespace heed {

/// An endless table of random numbers. An entry depends on the key and its index alone, so any thread can compute
/// any part of it, and backward can compute a dropout mask again instead of storing it.
struct RandomKey {
  std::uint64_t key = 0;  ///< Any value gives a good table.

  /// 64 random bits, by SplitMix64.
  std::uint64_t bits(Index index) const {
    std::uint64_t x = key + (static_cast<std::uint64_t>(index) + 1) * 0x9E3779B97F4A7C15;
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
    return x ^ (x >> 31);
  }

  /// An independent table.
  RandomKey split(Index index) const { return {bits(index)}; }

  /// Uniform in [0, 1), in steps that `T` holds exactly.
  template <class T = double>
  T uniform(Index index) const {
    constexpr int digits = std::numeric_limits<T>::digits;
    return static_cast<T>(static_cast<Index>(bits(index) >> (64 - digits))) /
           static_cast<T>(std::uint64_t{1} << digits);
  }

  /// Uniform among 0 to `count` - 1.
  Index below(Index count, Index index) const {
    return static_cast<Index>(bits(index) % static_cast<std::uint64_t>(count));
  }

  /// 0 to `count` - 1, shuffled.
  std::vector<Index> permutation(Index count) const {
    std::vector<Index> order(to_size(count));
    std::iota(order.begin(), order.end(), 0);
    for (Index last = count - 1; last > 0; --last)
      std::swap(order[to_size(last)], order[to_size(below(last + 1, last))]);
    return order;
  }
};

/// A position in the process's random stream. Restoring it replays the same random numbers.
struct RandomState {
  std::uint64_t seed = 0;  ///< As `manual_seed` set it.
  Index draws = 0;         ///< The keys drawn since.
};

namespace detail {
inline std::atomic<std::uint64_t> random_seed = 0;
inline std::atomic<Index> random_draws = 0;
}  // namespace detail

/// Where the random stream stands.
inline RandomState random_state() { return {detail::random_seed, detail::random_draws}; }

/// Moves the random stream to a position that it had.
inline void set_random_state(RandomState state) {
  detail::random_seed = state.seed;
  detail::random_draws = state.draws;
}

/// Restarts the random stream. A program starts with seed 0.
inline void manual_seed(std::uint64_t seed) { set_random_state({seed, 0}); }

/// The next key of the random stream. Each random op draws one, whatever its size.
inline RandomKey next_random_key() { return RandomKey{detail::random_seed}.split(0).split(detail::random_draws++); }

}  // namespace heed
