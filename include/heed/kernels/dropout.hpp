#pragma once

#include <cstdint>

#include "heed/core/random.hpp"
#include "heed/kernels/vec.hpp"

namespace heed::kernels::inline HEED_ISA {

/// One row of a `DropoutMask`.
template <class T>
struct DropoutRow {
  std::uint32_t low_key;
  std::uint32_t high_key;
  std::uint32_t threshold;
  T kept_scale;

  /// Zeroes or scales up the elements from `column` on.
  [[gnu::always_inline]] Vec<T> apply(Vec<T> values, Index column) const {
    using Bits = Vec<std::uint32_t>;
    Bits bits = (lane_numbers<std::uint32_t>() + static_cast<std::uint32_t>(column)) * 0x9E3779B1U + low_key;
    bits = (bits ^ (bits >> 16)) * 0x7FEB352DU;
    bits = (bits ^ (bits >> 15) ^ high_key) * 0x846CA68BU;
    if constexpr (std::is_same_v<T, float>) {
      return bits >= threshold ? values * kept_scale : 0;
    } else {
      for (Index lane = 0; lane < lanes<T>; ++lane) values[lane] *= bits[lane] >= threshold ? kept_scale : 0;
      return values;
    }
  }
};

/// A dropout mask of any size, which is a hash of the key, the row and the column, and so takes no memory.
struct DropoutMask {
  double rate = 0;
  RandomKey key{};

  explicit operator bool() const { return rate > 0; }

  /// An independent mask with the same rate.
  DropoutMask split(Index index) const { return {rate, key.split(index)}; }

  template <class T>
  DropoutRow<T> row(Index index) const {
    const std::uint64_t bits = key.bits(index);
    return {static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32),
            static_cast<std::uint32_t>(rate * UINT32_MAX), static_cast<T>(rate < 1 ? 1 / (1 - rate) : 0)};
  }
};

}  // namespace heed::kernels::inline HEED_ISA
