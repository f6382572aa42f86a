#pragma once

// Moves whole rows by index: embeddings, packing and unpacking.

#include "heed/core/parallel.hpp"
#include "heed/kernels/matrix.hpp"

namespace heed::kernels::inline HEED_ISA {

/// out[o, i, :] = in[o, indices[i], :], from [outer, size, width] to [outer, count, width].
template <class T>
void gather_rows(const T* in, Index outer, Index size, Index width, const Index* indices, Index count, T* out) {
  parallel_for(outer * count, 2 * grain_for(width), [=](Index begin, Index end) {
    for (Index row = begin, i = begin % count, base = begin / count * size; row < end; ++row) {
      const T* from = in + (base + indices[i]) * width;
      width == 1 ? void(out[row] = *from) : copy_row(from, width, out + row * width);
      if (++i == count) i = 0, base += size;
    }
  });
}

/// out[o, indices[i], :] += in[o, i, :]. Each task owns a range of `out`'s rows, so repeated indices add in order.
template <class T>
void scatter_add_rows(const T* in, Index outer, Index size, Index width, const Index* indices, Index count, T* out) {
  const Index parts =
      std::clamp<Index>(count * width / (2 * elements_per_task), 1, width < lanes<T> ? 1 : available_threads());
  parallel_for(outer * parts, grain_for(count * width), [=](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index first = size * (task % parts) / parts;
      const Index last = size * (task % parts + 1) / parts;
      for (Index i = 0; i < count; ++i) {
        if (indices[i] < first || indices[i] >= last) continue;
        const T* from = in + (task / parts * count + i) * width;
        T* to = out + (task / parts * size + indices[i]) * width;
        width == 1 ? void(*to += *from)
                   : for_vecs<T>(width, [=](auto at) { at.store(to, at.load(to) + at.load(from)); });
      }
    }
  });
}

}  // namespace heed::kernels::inline HEED_ISA
