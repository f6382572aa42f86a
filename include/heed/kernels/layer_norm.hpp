#pragma once

#include <cmath>

#include "heed/kernels/matrix.hpp"
#include "heed/kernels/reduce.hpp"

namespace heed::kernels::inline HEED_ISA {

/// y = (x - mean) / sqrt(variance + epsilon) * weight + bias, row by row. `bias` may be null.
/// Unless it is `centered` the mean counts as 0, which makes it an RMS norm.
/// `moments` [rows, 2] gets each row's mean and inverse deviation, for backward.
template <class T>
void layer_norm_forward(Matrix<const T> x, const T* weight, const T* bias, T epsilon, bool centered, T* moments, T* y) {
  const Index width = x.columns;
  parallel_for(x.rows, grain_for(width), [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const T* in = x.row(row);
      const T mean = centered ? reduce_row<Sum>(in, width) / static_cast<T>(width) : 0;
      const T squares = reduce_terms<Sum, T>(width, [=](auto at) {
        const Vec<T> deviation = at.load(in) - mean;
        return deviation * deviation;
      });
      const T scale = 1 / std::sqrt(squares / static_cast<T>(width) + epsilon);
      moments[2 * row] = mean;
      moments[2 * row + 1] = scale;
      for_vecs<T>(width, [=](auto at) {
        at.store(y + row * width, fma((at.load(in) - mean) * scale, at.load(weight), bias ? at.load(bias) : Vec<T>{}));
      });
    }
  });
}

/// `dparameters` [2, width] gets the gradients of the weight and of the bias.
template <class T>
void layer_norm_backward(Matrix<const T> x, const T* weight, bool centered, const T* moments, const T* dy,
                         Destination<T> dx, T* dparameters) {
  const Index width = x.columns;
  const Index grain = std::max<Index>(grain_for(width), 32);
  const Index tasks = ceil_div(x.rows, grain);
  const detail::Buffer buffer(tasks * 2 * width * Index{sizeof(T)});
  T* const partial = buffer.as<T>();
  parallel_for(x.rows, grain, [=](Index begin, Index end) {
    T* const dweight = partial + begin / grain * 2 * width;
    T* const dbias = dweight + width;
    fill<T>(dweight, 2 * width, 0);
    for (Index row = begin; row < end; ++row) {
      const T* grad = dy + row * width;
      const T scale = moments[2 * row + 1];
      const auto normalized = [in = x.row(row), mean = moments[2 * row], scale](auto at) {
        return (at.load(in) - mean) * scale;
      };
      Vec<T> sums{};
      Vec<T> products{};
      for_vecs<T>(width, [&](auto at) {
        at.store(dweight, fma(at.load(grad), normalized(at), at.load(dweight)));
        at.store(dbias, at.load(grad) + at.load(dbias));
        const Vec<T> weighted = at.load(grad) * at.load(weight);
        sums += weighted;
        products = fma(weighted, normalized(at), products);
      });
      if (dx.data == nullptr) continue;
      const T shift = centered ? sum_lanes(sums) / static_cast<T>(width) : 0;
      const T tilt = sum_lanes(products) / static_cast<T>(width);
      T* const out = dx.data + row * width;
      for_vecs<T>(width, [=](auto at) {
        const Vec<T> value = (at.load(grad) * at.load(weight) - shift - normalized(at) * tilt) * scale;
        at.store(out, dx.accumulate ? value + at.load(out) : value);
      });
    }
  });
  reduce<Sum>(partial, 1, tasks, 2 * width, dparameters);
}

}  // namespace heed::kernels::inline HEED_ISA
