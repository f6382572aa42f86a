#pragma once

#include <algorithm>
#include <limits>

#include "heed/core/shape.hpp"
#include "heed/kernels/matrix.hpp"

namespace heed::kernels::inline HEED_ISA {

/// Where the elements of a shape lie in memory, in as few dimensions as can say it.
class Layout {
 public:
  /// The layout of an array with these `sizes` and `strides`, broadcast to `shape`.
  Layout(const Shape& shape, const Shape& sizes, const Shape& strides) {
    for (Index dim = shape.rank() - 1, own = sizes.rank() - 1; dim >= 0; --dim, --own) {
      if (shape[dim] == 1) continue;
      const Index stride = own >= 0 && sizes[own] != 1 ? strides[own] : 0;
      if (rank_ > 0 && stride == sizes_[rank_ - 1] * strides_[rank_ - 1]) {
        sizes_[rank_ - 1] *= shape[dim];
      } else {
        sizes_[rank_] = shape[dim];
        strides_[rank_++] = stride;
      }
    }
    if (rank_ == 0) sizes_[0] = strides_[0] = rank_ = 1;
  }

  bool contiguous() const { return rank_ == 1 && strides_[0] == 1; }

  /// After how many elements the same ones come again, if that is because the outermost dimension is broadcast.
  Index period() const {
    Index count = 1;
    for (Index dim = 0; dim < rank_ - 1; ++dim) count *= sizes_[dim];
    return strides_[rank_ - 1] == 0 ? count : std::numeric_limits<Index>::max();
  }

  /// The offset of the element that is `index`-th in row-major order.
  Index offset(Index index) const {
    Index offset = 0;
    for (Index dim = 0; dim < rank_ - 1; index /= sizes_[dim++]) offset += index % sizes_[dim] * strides_[dim];
    return offset + index * strides_[rank_ - 1];
  }

  /// Whether `count` elements from the `first` on are neighbours in memory.
  bool adjacent(Index first, Index count) const {
    return strides_[0] == 1 && (rank_ == 1 || first % sizes_[0] + count <= sizes_[0]);
  }

  /// Calls `body(offset, stride, done, length)` for each evenly spaced run among those elements.
  template <class Body>
  void for_runs(Index first, Index count, Body body) const {
    Index position[max_rank];
    Index start = offset(first);
    for (Index dim = 0; dim < rank_; first /= sizes_[dim++]) position[dim] = first % sizes_[dim];
    const Index size = sizes_[0];
    const Index stride = strides_[0];
    Index done = std::min(count, size - position[0]);
    body(start, stride, 0, done);
    start -= position[0] * stride;
    while (done < count) {
      for (Index dim = 1;; ++dim) {
        start += strides_[dim];
        if (++position[dim] < sizes_[dim]) break;
        start -= std::exchange(position[dim], 0) * strides_[dim];
      }
      // The runs along the next dimension follow each other without any carrying.
      const Index runs = std::min(sizes_[1] - position[1], ceil_div(count - done, size));
      const Index step = strides_[1];
      for (Index run = 0; run < runs; ++run, done += size)
        body(start + run * step, stride, done, std::min(size, count - done));
      start += (runs - 1) * step;
      position[1] += runs - 1;
    }
  }

 private:
  Index rank_ = 0;
  Index sizes_[max_rank];  // Innermost first.
  Index strides_[max_rank];
};

/// Below this length, a plain loop is quicker than registers.
inline constexpr Index short_run = 8;

template <class T>
struct Strided {
  using Element = std::remove_const_t<T>;
  T* data;
  Layout layout;

  /// Copies `count` elements from the `first` on to contiguous memory.
  void gather(Index first, Index count, Element* to) const {
    layout.for_runs(first, count, [&](Index offset, Index stride, Index done, Index length) {
      const T* const from = data + offset;
      Element* const out = to + done;
      if (length >= short_run) {
        if (stride == 0) return fill(out, length, *from);
        if (stride == 1) return copy_row(from, length, out);
        if (stride == -1) return for_elements<short_run>(length, [=](Index i) { out[i] = from[-i]; });
      }
      for (Index i = 0; i < length; ++i) out[i] = from[i * stride];
    });
  }

  void scatter(Index first, Index count, const Element* from) const {
    layout.for_runs(first, count, [&](Index offset, Index stride, Index done, Index length) {
      if (stride == 1 && length >= short_run) return copy_row(from + done, length, data + offset);
      for (Index i = 0; i < length; ++i) data[offset + i * stride] = from[done + i];
    });
  }
};

}  // namespace heed::kernels::inline HEED_ISA
