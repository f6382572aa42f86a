#pragma once

#include "heed/ops/linear.hpp"

namespace heed {
namespace detail {

template <class T>
Tensor<T> normalize(const Tensor<T>& input, const Tensor<T>& weight, const Tensor<T>& bias, double eps, bool centered) {
  const char* const op = centered ? "layer_norm" : "rms_norm";
  require(input.dim() > 0 && weight.shape() == Shape{input.size(-1)}, op,
          ": an input [..., width] needs a weight [width], got ", input.shape(), " and ", weight.shape());
  if (bias.defined())
    require(bias.shape() == weight.shape(), op, ": the bias must have shape ", weight.shape(), ", got ", bias.shape());
  require(eps >= 0, op, ": eps must not be negative, got ", eps);
  const Tensor<T> x = input.contiguous();
  const Tensor<T> w = weight.contiguous();
  const Tensor<T> b = contiguous_if_any(bias);
  Tensor<T> y = empty<T>(x.shape());
  Tensor<T> moments = empty<T>({rows_of(x).rows, 2});
  kernels::layer_norm_forward(rows_of(x), w.data(), data_or_null(b), static_cast<T>(eps), centered,
                              moments.mutable_data(), y.mutable_data());
  return record(op, y, std::tie(x, w, b),
                [moments, centered, x = Saved(x), w = Saved(w)](auto grad, auto& dx, auto& dweight, auto& dbias) {
                  Tensor<T> dparameters = empty<T>({2, w->numel()});
                  kernels::layer_norm_backward(rows_of(*x), w->data(), centered, moments.data(),
                                               grad.contiguous().data(), dx.destination(), dparameters.mutable_data());
                  dweight += dparameters[0];
                  dbias += dparameters[1];
                });
}

}  // namespace detail

/// (x - mean) / sqrt(variance + eps) * weight + bias, over the last dimension. The bias may be left out.
template <Real T>
Tensor<T> layer_norm(const Tensor<T>& x, const Tensor<T>& weight, const Tensor<T>& bias = {}, double eps = 1e-5) {
  return detail::normalize(x, weight, bias, eps, true);
}

/// x / sqrt(mean(x^2) + eps) * weight, over the last dimension.
template <Real T>
Tensor<T> rms_norm(const Tensor<T>& x, const Tensor<T>& weight, double eps = 1e-6) {
  return detail::normalize<T>(x, weight, {}, eps, false);
}

}  // namespace heed
