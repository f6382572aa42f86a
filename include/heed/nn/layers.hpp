#pragma once

// The simple layers. Weights are public: `head.weight = embed.weight` ties two of them.

#include "heed/nn/init.hpp"
#include "heed/nn/module.hpp"

namespace heed::nn {

/// How a `Linear` starts.
struct LinearOptions {
  bool bias = true;  ///< Whether there is one.
  /// Starts with normal weights of this deviation and no bias. Otherwise both are uniform within 1 / sqrt(in).
  std::optional<double> init_std{};
};

template <Real T = float>
struct Linear;

/// What takes over the calls of a `Linear`, such as `Lora`. Derive from it to put your own projection into a block.
template <Real T = float>
struct Adapter {
  virtual ~Adapter() = default;

  /// Lists the parts, as `members` does.
  virtual void parts(Visitor& visit) = 0;
  /// What the layer gives, with its tail applied.
  virtual Tensor<T> operator()(const Linear<T>& base, const Tensor<T>& x, const Tail<T>& tail) const = 0;

  static void members(Adapter& self, Visitor& visit) { self.parts(visit); }
};

/// y = x * weight^T + bias.
template <Real T>
struct Linear : MoveOnly {
  Tensor<T> weight;                     ///< [out, in]
  Tensor<T> bias;                       ///< [out], or none
  std::shared_ptr<Adapter<T>> adapter;  ///< If there is one, it takes the calls.

  Linear(Index in, Index out, const LinearOptions& options = {}) {
    require(in > 0 && out > 0, "Linear: the sizes must be positive, got ", in, " and ", out);
    const double bound = 1 / std::sqrt(static_cast<double>(in));
    weight = options.init_std ? init::normal<T>({out, in}, *options.init_std) : init::uniform<T>({out, in}, bound);
    if (options.bias) bias = options.init_std ? init::constant<T>({out}, 0) : init::uniform<T>({out}, bound);
  }

  static void members(auto& self, auto&& visit) {
    visit("weight", self.weight);
    visit("bias", self.bias);
    visit("", self.adapter);
  }

  /// [..., in] to [..., out], with the tail fused.
  Tensor<T> operator()(const Tensor<T>& x, const Tail<T>& tail = {}) const {
    return adapter ? (*adapter)(*this, x, tail) : linear(x, weight, bias, tail);
  }

  /// The cross-entropy of this layer's results as logits. Without an adapter they never exist whole.
  Loss<T> loss(const Tensor<T>& x, const Tensor<Index>& labels, const CrossEntropyOptions& options = {}) const {
    return adapter ? cross_entropy((*this)(x), labels, options)
                   : linear_cross_entropy(x, weight, bias, labels, options);
  }
};

namespace detail {

/// What each of several `Linear`s gives for one input. The first takes the tail.
template <Real T, std::same_as<Linear<T>>... Others>
auto apply_together(const Tensor<T>& x, const Tail<T>& tail, const Linear<T>& first, const Others&... others) {
  if (first.adapter || (others.adapter || ...)) return std::array{first(x, tail), others(x)...};
  return linears<T>(x, {{first.weight, first.bias, tail}, {others.weight, others.bias}...});
}

}  // namespace detail

/// What a `LayerNorm` has beside its width.
struct LayerNormOptions {
  double eps = 1e-5;  ///< Added to the variance.
  bool bias = true;   ///< Whether there is one.
  bool rms = false;   ///< Makes it an RMS norm, which subtracts no mean and has no bias.
};

/// Normalises the last dimension.
template <Real T = float>
struct LayerNorm : MoveOnly {
  Tensor<T> weight;  ///< [width]
  Tensor<T> bias;    ///< [width], or none
  double eps;        ///< Added to the variance.
  bool rms;          ///< Whether it is an RMS norm.

  LayerNorm(Index width, const LayerNormOptions& options = {})
      : weight(init::constant<T>({width}, 1)),
        bias(options.bias && !options.rms ? init::constant<T>({width}, 0) : Tensor<T>()),
        eps(options.eps),
        rms(options.rms) {}

  static void members(auto& self, auto&& visit) {
    visit("weight", self.weight);
    visit("bias", self.bias);
  }

  /// On [..., width].
  Tensor<T> operator()(const Tensor<T>& x) const {
    return rms ? rms_norm(x, weight, eps) : layer_norm(x, weight, bias, eps);
  }
};

/// Divides the last dimension by its root mean square.
template <Real T = float>
struct RMSNorm : LayerNorm<T> {
  RMSNorm(Index width, double epsilon = 1e-6) : LayerNorm<T>(width, {.eps = epsilon, .rms = true}) {}
};

/// Dropout while training, and nothing after `eval`.
struct Dropout {
  double rate;           ///< The share of elements that become 0.
  bool training = true;  ///< `train` and `eval` set it.

  Dropout(double probability = 0.5) : rate(probability) { detail::require_dropout_rate("Dropout", rate); }

  static void members(auto& /*self*/, auto&& /*visit*/) {}

  /// The rate that applies now, for an op that has dropout built in.
  double active_rate() const { return training ? rate : 0; }

  /// On any shape.
  template <Real T>
  Tensor<T> operator()(const Tensor<T>& x) const {
    return dropout(x, active_rate());
  }
};

/// An activation as a layer, for a `Sequential`.
template <Activation Kind>
struct ActivationLayer {
  /// On any shape.
  template <Real T>
  Tensor<T> operator()(const Tensor<T>& x) const {
    return apply_tail(x, {.activation = Kind});
  }
};

/// `relu` as a layer.
using ReLU = ActivationLayer<Activation::relu>;
/// `gelu` as a layer.
using GELU = ActivationLayer<Activation::gelu>;
/// `silu` as a layer.
using SiLU = ActivationLayer<Activation::silu>;

/// Of a `FeedForward`.
struct FeedForwardOptions {
  Activation activation = Activation::relu;  ///< Of the hidden values, or of the gate if there is one.
  double dropout = 0;                        ///< On the hidden values.
  bool gated = false;                        ///< As in SwiGLU.
  LinearOptions linear{};                    ///< Of each projection.
};

/// down(dropout(activation(up(x)))), or with a gate, down(dropout(activation(gate(x)) * up(x))).
template <Real T = float>
struct FeedForward {
  Linear<T> up;                   ///< To the hidden width.
  Linear<T> down;                 ///< And back.
  Activation activation;          ///< Of the gate, if there is one.
  Dropout dropout;                ///< On the hidden values.
  std::optional<Linear<T>> gate;  ///< Its result multiplies that of `up`.

  /// From `width` to `hidden` values, and back.
  FeedForward(Index width, Index hidden, const FeedForwardOptions& options = {})
      : up(width, hidden, options.linear),
        down(hidden, width, options.linear),
        activation(options.activation),
        dropout(options.dropout) {
    if (options.gated) gate.emplace(width, hidden, options.linear);
  }

  static void members(auto& self, auto&& visit) {
    visit("gate", self.gate);
    visit("up", self.up);
    visit("dropout", self.dropout);
    visit("down", self.down);
  }

  /// On [..., width]. The tail follows `down`.
  Tensor<T> operator()(const Tensor<T>& x, const Tail<T>& tail = {}) const {
    const Tail<T> inner{.activation = activation, .dropout = dropout.active_rate()};
    if (!gate) return down(up(x, inner), tail);
    const auto [opened, values] = detail::apply_together(x, inner, *gate, up);
    return down(opened * values, tail);
  }
};

}  // namespace heed::nn
