#pragma once

// What optimisers do to a parameter, each in one pass over memory.

#include <cmath>

#include "heed/kernels/math.hpp"
#include "heed/kernels/reduce.hpp"

namespace heed::kernels::inline HEED_ISA {

template <class T>
struct AdamStep {
  T gradient_scale;
  T l2;            // Weight decay that passes through the moments, as in Adam.
  T keep;          // What is left of a weight after decay that does not, as in AdamW.
  T mean_share;    // 1 - beta1, rounded after the subtraction.
  T square_share;  // 1 - beta2.
  T rate;          // Both bias corrections are folded into this
  T epsilon;       // and this.
};

template <class T>
void adam_update(AdamStep<T> step, Index count, T* weights, const T* gradients, T* means, T* squares) {
  parallel_for(count, elements_per_task, [=](Index begin, Index end) {
    for_vecs<T>(end - begin, [=](auto at) {
      const Vec<T> weight = at.load(weights + begin);
      const Vec<T> gradient = at.load(gradients + begin) * step.gradient_scale + weight * step.l2;
      const Vec<T> mean = at.load(means + begin) * (1 - step.mean_share) + gradient * step.mean_share;
      const Vec<T> square =
          at.load(squares + begin) * (1 - step.square_share) + gradient * gradient * step.square_share;
      at.store(means + begin, mean);
      at.store(squares + begin, square);
      at.store(weights + begin, weight * step.keep - mean * step.rate / (sqrt(square) + step.epsilon));
    });
  });
}

template <class T>
struct SgdStep {
  T gradient_scale;
  T l2;
  T momentum;
  T rate;
  bool nesterov;
};

/// `velocities` is null without momentum.
template <class T>
void sgd_update(SgdStep<T> step, Index count, T* weights, const T* gradients, T* velocities) {
  parallel_for(count, elements_per_task, [=](Index begin, Index end) {
    for_vecs<T>(end - begin, [=](auto at) {
      const Vec<T> weight = at.load(weights + begin);
      Vec<T> direction = at.load(gradients + begin) * step.gradient_scale + weight * step.l2;
      if (velocities != nullptr) {
        const Vec<T> velocity = at.load(velocities + begin) * step.momentum + direction;
        at.store(velocities + begin, velocity);
        direction = step.nesterov ? direction + velocity * step.momentum : velocity;
      }
      at.store(weights + begin, weight - direction * step.rate);
    });
  });
}

/// The sum of squares, which is finite for all finite floats.
template <class T>
double sum_of_squares(const T* values, Index count) {
  const Index tasks = ceil_div(count, elements_per_task);
  const detail::Buffer buffer(tasks * Index{sizeof(double)});
  parallel_for(count, elements_per_task, [&](Index begin, Index end) {
    const T* run = values + begin;
    double sum = reduce_terms<Sum, T>(end - begin, [run](auto at) { return at.load(run) * at.load(run); });
    if (std::isinf(sum)) {  // Rare, so only then is the slower, wider type worth it.
      sum = 0;
      for (Index i = begin; i < end; ++i) sum += double{values[i]} * double{values[i]};
    }
    buffer.as<double>()[begin / elements_per_task] = sum;
  });
  return reduce_row<Sum>(buffer.as<const double>(), tasks);
}

}  // namespace heed::kernels::inline HEED_ISA
