#pragma once

#include "heed/core/parallel.hpp"
#include "heed/kernels/matrix.hpp"

namespace heed::kernels::inline HEED_ISA {

/// The sums so far along the middle of [outer, count, inner]: from its start, or with a `direction` of -1 from its end.
template <class T>
void running_sum(const T* in, Index outer, Index count, Index inner, Index direction, T* out) {
  using Total = std::conditional_t<std::is_floating_point_v<T>, double, T>;  // A float would stop growing at 2^24.
  constexpr Index width = 256;
  const Index blocks = ceil_div(inner, width);
  parallel_for(outer * blocks, grain_for(count * std::min(inner, width)), [=](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index column = task % blocks * width;
      const Index start = (task / blocks * count + (direction > 0 ? 0 : count - 1)) * inner + column;
      const auto add_up = [=]<Index Columns>(Total(&totals)[Columns], Index columns) __attribute__((always_inline)) {
        for (Index i = 0, at = start; i < count; ++i, at += direction * inner) {
          for_elements(columns, [&](Index j) { out[at + j] = static_cast<T>(totals[j] += in[at + j]); });
        }
      };
      if (inner == 1) {
        Total total[1] = {};
        add_up(total, 1);
      } else {
        Total totals[width] = {};
        add_up(totals, std::min(width, inner - column));
      }
    }
  });
}

}  // namespace heed::kernels::inline HEED_ISA
