#pragma once

#include "heed/nn/layers.hpp"
#include "heed/nn/packed.hpp"

namespace heed::detail {

/// DeBERTa v2's convolution over the embeddings, which joins the result of the first layer.
struct InputConvolution {
  Tensor<float> weight;  ///< [out, in, taps]
  Tensor<float> bias;
  Activation activation;
  nn::Dropout dropout;
  nn::LayerNorm<float> norm;

  static void members(auto& self, auto&& visit) {
    visit("weight", self.weight);
    visit("bias", self.bias);
    visit("dropout", self.dropout);
    visit("norm", self.norm);
  }

  Tensor<float> operator()(const nn::Packed<float>& input, const Tensor<float>& residual) const {
    const Index taps = weight.size(2);
    const Tensor<float> x = input.unpack();
    const Tensor<float> margin = zeros({x.size(0), taps / 2, x.size(2)});
    const Tensor<float> windows = cat({margin, x, margin}, 1).unfold(1, taps, 1);
    const Tensor<float> mixed = linear(input.padding.pack(windows).flatten(1), weight.flatten(1), bias);
    return norm(apply_tail(dropout(mixed), {.activation = activation, .residual = residual}));
  }
};

}  // namespace heed::detail
