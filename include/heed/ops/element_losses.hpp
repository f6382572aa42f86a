#pragma once

// Losses with a term for each element. Prediction and target must have one shape: broadcasting here is nearly always a
// mistake.

#include "heed/ops/loss.hpp"

namespace heed {
namespace detail {

/// The sum of `term(prediction, target)` in one pass. Both slopes are functions of the same two registers.
template <class T, class Term, class Slope, class TargetSlope>
Loss<T> element_loss(const char* op, const Tensor<T>& prediction, const Tensor<T>& target, Term term, Slope slope,
                     TargetSlope target_slope) {
  require(prediction.shape() == target.shape(), op, ": the shapes must agree, got ", prediction.shape(), " and ",
          target.shape());
  const Tensor<T> x = prediction.contiguous();
  const Tensor<T> y = target.contiguous();
  Tensor<T> sums = empty<T>({ceil_div(x.numel(), elements_per_task)});
  parallel_for(x.numel(), elements_per_task,
               [=, a = x.data(), b = y.data(), out = sums.mutable_data()](Index begin, Index end) {
                 out[begin / elements_per_task] = kernels::reduce_terms<kernels::Sum, T>(
                     end - begin, [=](auto at) { return term(at.load(a + begin), at.load(b + begin)); });
               });
  const auto backward = [=, x = Saved(x), y = Saved(y)](auto grad, auto& dx, auto& dy) {
    const T factor = grad.item();
    if (dx) dx += map(op, [=](auto a, auto b) { return factor * slope(a, b); }, *x, *y);
    if (dy) dy += map(op, [=](auto a, auto b) { return factor * target_slope(a, b); }, *x, *y);
  };
  return {record(op, reduce_to<kernels::Sum>({}, sums), std::tie(x, y), backward), x.numel()};
}

/// A loss that depends on the prediction less the target.
template <class T, class Term, class Slope>
Loss<T> error_loss(const char* op, const Tensor<T>& prediction, const Tensor<T>& target, Term term, Slope slope) {
  return element_loss(
      op, prediction, target, [=](auto x, auto y) { return term(x - y); }, [=](auto x, auto y) { return slope(x - y); },
      [=](auto x, auto y) { return -slope(x - y); });
}

}  // namespace detail

/// The squared error of each element.
template <Real T>
Loss<T> mse_loss(const Tensor<T>& prediction, const Tensor<T>& target) {
  return detail::error_loss("mse_loss", prediction, target, [](auto e) { return e * e; }, [](auto e) { return 2 * e; });
}

/// The absolute error of each element.
template <Real T>
Loss<T> l1_loss(const Tensor<T>& prediction, const Tensor<T>& target) {
  return detail::error_loss(
      "l1_loss", prediction, target, [](auto e) { return kernels::abs(e); }, [](auto e) { return kernels::sign(e); });
}

/// Half the squared error up to `delta`, and a straight line from there on.
template <Real T>
Loss<T> huber_loss(const Tensor<T>& prediction, const Tensor<T>& target, double delta = 1) {
  require(delta > 0, "huber_loss: delta must be positive, got ", delta);
  const auto slope = [limit = static_cast<T>(delta)](auto e) { return kernels::clamp(e, -limit, limit); };
  return detail::error_loss(
      "huber_loss", prediction, target, [=](auto e) { return slope(e) * (e - slope(e) / 2); }, slope);
}

/// The cross-entropy of sigmoid(logits) for each element, with targets from 0 to 1.
template <Real T>
Loss<T> binary_cross_entropy_with_logits(const Tensor<T>& logits, const Tensor<T>& targets) {
  return detail::element_loss(
      "binary_cross_entropy_with_logits", logits, targets, [](auto x, auto y) { return kernels::softplus(x) - x * y; },
      [](auto x, auto y) { return kernels::sigmoid(x) - y; }, [](auto x, auto /*y*/) { return -x; });
}

}  // namespace heed
