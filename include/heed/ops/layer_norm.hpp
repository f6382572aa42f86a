#pragma once

#include "heed/ops/linear.hpp"

namespace heed {

/// (x - mean) / sqrt(variance + eps) * weight + bias, over the last dimension. The bias may be left out.
template <Real T>
Tensor<T> layer_norm(const Tensor<T>& input, const Tensor<T>& weight, const Tensor<T>& bias = {}, double eps = 1e-5) {
  require(input.dim() > 0 && weight.shape() == Shape{input.size(-1)},
          "layer_norm: an input [..., width] needs a weight [width], got ", input.shape(), " and ", weight.shape());
  if (bias.defined())
    require(bias.shape() == weight.shape(), "layer_norm: the bias must have shape ", weight.shape(), ", got ",
            bias.shape());
  require(eps >= 0, "layer_norm: eps must not be negative, got ", eps);
  const Tensor<T> x = input.contiguous();
  const Tensor<T> w = weight.contiguous();
  const Tensor<T> b = detail::contiguous_if_any(bias);
  Tensor<T> y = empty<T>(x.shape());
  Tensor<T> moments = empty<T>({detail::rows_of(x).rows, 2});
  kernels::layer_norm_forward(detail::rows_of(x), w.data(), detail::data_or_null(b), static_cast<T>(eps),
                              moments.mutable_data(), y.mutable_data());
  return detail::record(
      "layer_norm", y, std::tie(x, w, b),
      [moments, x = detail::Saved(x), w = detail::Saved(w)](auto grad, auto& dx, auto& dweight, auto& dbias) {
        Tensor<T> dparameters = empty<T>({2, w->numel()});
        kernels::layer_norm_backward(detail::rows_of(*x), w->data(), moments.data(), grad.contiguous().data(),
                                     dx.destination(), dparameters.mutable_data());
        dweight += dparameters[0];
        dbias += dparameters[1];
      });
}

}  // namespace heed
