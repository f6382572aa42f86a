#pragma once

// Softmax and cross-entropy of one row.

#include <cmath>

#include "heed/kernels/math.hpp"
#include "heed/kernels/reduce.hpp"

namespace heed::kernels::inline HEED_ISA {

/// softmax(x) = exp(x - peak) / sum.
template <class T>
struct SoftmaxScale {
  T peak;
  T sum;

  /// A row that is minus infinity throughout has weights of zero, where a division would give NaN.
  T inverse_sum() const { return sum == 0 ? 0 : 1 / sum; }
  T log_probability(T x) const { return sum == 0 ? x : x - peak - std::log(sum); }
};

/// Finds a row's scale, and writes exp((x - peak) * factor) unless `powers` is null. It may be `x` itself.
template <class T>
SoftmaxScale<T> exponentiate(const T* x, Index count, T* powers, T factor = 1) {
  const T peak = std::max(reduce_row<Max>(x, count), std::numeric_limits<T>::lowest());
  return {peak, reduce_terms<Sum, T>(count, [=](auto at) {
            const Vec<T> power = exp_nonpositive(at.load(x) - peak, factor);
            if (powers != nullptr) at.store(powers, power);
            return power;
          })};
}

template <class T>
void softmax_forward(const T* x, Index count, T* y) {
  const T scale = exponentiate(x, count, y).inverse_sum();
  for_vecs<T>(count, [=](auto at) { at.store(y, at.load(y) * scale); });
}

template <class T>
void softmax_backward(const T* y, const T* dy, Index count, T* dx) {
  const T mean = reduce_terms<Sum, T>(count, [=](auto at) { return at.load(y) * at.load(dy); });
  for_vecs<T>(count, [=](auto at) { at.store(dx, at.load(y) * (at.load(dy) - mean)); });
}

template <class T>
void log_softmax_forward(const T* x, Index count, T* y) {
  const SoftmaxScale<T> scale = exponentiate<T>(x, count, nullptr);
  const T log_sum = scale.sum == 0 ? 0 : std::log(scale.sum);
  for_vecs<T>(count, [=](auto at) { at.store(y, at.load(x) - scale.peak - log_sum); });
}

template <class T>
void log_softmax_backward(const T* y, const T* dy, Index count, T* dx) {
  const T total = reduce_row<Sum>(dy, count);
  for_vecs<T>(count, [=](auto at) { at.store(dx, at.load(dy) - exp_nonpositive(at.load(y)) * total); });
}

template <class T>
struct RowLoss {
  T loss;
  bool correct;  // Whether the label is the row's argmax.
};

/// The cross-entropy of a row of logits. Unless `gradient` is null it gets the loss's gradient times `weight`; it may
/// be `logits` itself.
template <class T>
RowLoss<T> cross_entropy(const T* logits, Index count, Index label, T smoothing, T weight, T* gradient) {
  const T classes = static_cast<T>(count);
  const T chosen = logits[label];
  const T mean = smoothing > 0 ? reduce_row<Sum>(logits, count) / classes : chosen;
  const bool first_of_equals = find(logits, label, chosen) == label;
  const SoftmaxScale<T> scale = exponentiate(logits, count, gradient);
  if (gradient != nullptr) {
    const T factor = weight * scale.inverse_sum();
    const T uniform = weight * smoothing / classes;
    for_vecs<T>(count, [=](auto at) { at.store(gradient, at.load(gradient) * factor - uniform); });
    gradient[label] -= weight * (1 - smoothing);
  }
  const T target = smoothing > 0 ? (1 - smoothing) * chosen + smoothing * mean : chosen;
  return {-scale.log_probability(target), first_of_equals && chosen == scale.peak};
}

}  // namespace heed::kernels::inline HEED_ISA
