#pragma once

#include "heed/core/random.hpp"
#include "heed/kernels/math.hpp"

namespace heed::kernels::inline HEED_ISA {

/// Entries `first` to `first + count` of a key's normal numbers, by Box and Muller's method.
template <class T>
void fill_normal(RandomKey key, Index first, Index count, T deviation, T* out) {
  constexpr Index batch = 256;
  T sizes[batch];
  T turns[batch];
  for (Index done = 0; done < count; done += batch) {
    const Index length = std::min(batch, count - done);
    for (Index i = 0; i < length; ++i) {
      sizes[i] = key.uniform<T>(2 * (first + done + i));
      turns[i] = key.uniform<T>(2 * (first + done + i) + 1);
    }
    for_vecs<T>(length, [&](auto at) {
      const Vec<T> radius = sqrt(-2 * log(1 - at.load(sizes)));
      at.store(out + done, radius * cos(2 * std::numbers::pi_v<T> * at.load(turns)) * deviation);
    });
  }
}

}  // namespace heed::kernels::inline HEED_ISA
