#pragma once

// The simple layers. Weights are public: `head.weight = embed.weight` ties two of them.

#include "heed/nn/init.hpp"
#include "heed/nn/module.hpp"

namespace heed::nn {

struct LinearOptions {
  bool bias = true;
  /// Starts with normal weights of this deviation and no bias. Otherwise both are uniform within 1 / sqrt(in).
  std::optional<double> init_std{};
};

/// y = x * weight^T + bias.
template <Real T = float>
struct Linear : MoveOnly {
  Tensor<T> weight;  ///< [out, in]
  Tensor<T> bias;    ///< [out], or none

  Linear(Index in, Index out, const LinearOptions& options = {}) {
    require(in > 0 && out > 0, "Linear: the sizes must be positive, got ", in, " and ", out);
    const double bound = 1 / std::sqrt(static_cast<double>(in));
    weight = options.init_std ? init::normal<T>({out, in}, *options.init_std) : init::uniform<T>({out, in}, bound);
    if (options.bias) bias = options.init_std ? init::constant<T>({out}, 0) : init::uniform<T>({out}, bound);
  }

  static void members(auto& self, auto&& visit) {
    visit("weight", self.weight);
    visit("bias", self.bias);
  }

  Tensor<T> operator()(const Tensor<T>& x, const Tail<T>& tail = {}) const { return linear(x, weight, bias, tail); }
};

struct LayerNormOptions {
  double eps = 1e-5;
  bool bias = true;
};

/// Normalises the last dimension.
template <Real T = float>
struct LayerNorm : MoveOnly {
  Tensor<T> weight;
  Tensor<T> bias;
  double eps;

  LayerNorm(Index width, const LayerNormOptions& options = {})
      : weight(init::constant<T>({width}, 1)),
        bias(options.bias ? init::constant<T>({width}, 0) : Tensor<T>()),
        eps(options.eps) {}

  static void members(auto& self, auto&& visit) {
    visit("weight", self.weight);
    visit("bias", self.bias);
  }

  Tensor<T> operator()(const Tensor<T>& x) const { return layer_norm(x, weight, bias, eps); }
};

/// Dropout while training, and nothing after `eval`.
struct Dropout {
  double rate;
  bool training = true;

  Dropout(double probability = 0.5) : rate(probability) { detail::require_dropout_rate("Dropout", rate); }

  static void members(auto& /*self*/, auto&& /*visit*/) {}

  /// The rate that applies now, for an op that has dropout built in.
  double active_rate() const { return training ? rate : 0; }

  template <Real T>
  Tensor<T> operator()(const Tensor<T>& x) const {
    return dropout(x, active_rate());
  }
};

template <Activation Kind>
struct ActivationLayer {
  template <Real T>
  Tensor<T> operator()(const Tensor<T>& x) const {
    return apply_tail(x, {.activation = Kind});
  }
};

using ReLU = ActivationLayer<Activation::relu>;
using GELU = ActivationLayer<Activation::gelu>;
using SiLU = ActivationLayer<Activation::silu>;

/// down(dropout(activation(up(x)))).
template <Real T = float>
struct FeedForward {
  Linear<T> up;
  Linear<T> down;
  Activation activation = Activation::relu;
  Dropout dropout{0};

  static void members(auto& self, auto&& visit) {
    visit("up", self.up);
    visit("dropout", self.dropout);
    visit("down", self.down);
  }

  Tensor<T> operator()(const Tensor<T>& x, const Tail<T>& tail = {}) const {
    return down(up(x, {.activation = activation, .dropout = dropout.active_rate()}), tail);
  }
};

}  // namespace heed::nn
