#pragma once

#include "heed/core/parallel.hpp"
#include "heed/kernels/vec.hpp"

namespace heed::kernels::inline HEED_ISA {

/// Turns each pair of elements i and i + size / 2 of x [tokens, heads, size]. `rotation` [tokens, size] has the angles'
/// cosines, then their sines. A `direction` of -1 turns them back.
template <class T>
void rotate(const T* x, const T* rotation, Index tokens, Index heads, Index size, T direction, T* y) {
  const Index half = size / 2;
  parallel_for(tokens * heads, grain_for(size), [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const T* const angles = rotation + row / heads * size;
      for_vecs<T>(half, [=](auto at) {
        const Vec<T> cosine = at.load(angles);
        const Vec<T> sine = at.load(angles + half) * direction;
        const Vec<T> first = at.load(x + row * size);
        const Vec<T> second = at.load(x + row * size + half);
        at.store(y + row * size, first * cosine - second * sine);
        at.store(y + row * size + half, second * cosine + first * sine);
      });
    }
  });
}

}  // namespace heed::kernels::inline HEED_ISA
