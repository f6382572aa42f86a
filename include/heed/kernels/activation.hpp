#pragma once

#include "heed/kernels/math.hpp"

namespace heed {

/// A non-linearity that a linear layer can apply to its result.
enum class Activation {
  none,       ///< x
  relu,       ///< max(x, 0)
  gelu,       ///< The exact form, with erf.
  gelu_tanh,  ///< GPT-2's approximation of it.
  silu,       ///< x * sigmoid(x)
  tanh,       ///< The hyperbolic tangent.
};

}  // namespace heed

namespace heed::kernels::inline HEED_ISA {

template <class V>
struct ValueAndSlope {
  V value;
  V slope;
};

/// An activation and its derivative, which share most of their work. The half that a caller ignores is compiled away.
template <Activation Kind, class V>
[[gnu::always_inline]] inline ValueAndSlope<V> activate(V x) {
  using T = Lane<V>;
  if constexpr (Kind == Activation::relu) {
    return {max(V{}, x), x > 0 ? splat<T>(1) : 0};
  } else if constexpr (Kind == Activation::gelu) {
    const V bell = exp_nonpositive(x * x, T(-0.5));
    const V cdf = normal_cdf(x, bell);
    return {x * cdf, cdf + x * bell * T(std::numbers::inv_sqrtpi / std::numbers::sqrt2)};
  } else if constexpr (Kind == Activation::gelu_tanh) {
    // (1 + tanh(u)) / 2 is sigmoid(2 u). Capping the square, where the gate is long saturated, avoids 0 * infinity.
    constexpr T linear = T(2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
    constexpr T cubic = linear * T(0.044715);
    const V square = x * x < 1000 ? x * x : 1000;
    const V gate = sigmoid(x * (linear + cubic * square));
    return {x * gate, gate + x * gate * (1 - gate) * (linear + 3 * cubic * square)};
  } else if constexpr (Kind == Activation::silu) {
    const V gate = sigmoid(x);
    return {x * gate, gate + x * gate * (1 - gate)};
  } else if constexpr (Kind == Activation::tanh) {
    const V value = tanh(x);
    return {value, 1 - value * value};
  } else {
    return {x, splat<T>(1)};
  }
}

/// Calls `body.template operator()<kind>()`, so that a loop is compiled for each kind and chooses outside itself.
template <class Body>
inline void with_activation(Activation kind, Body body) {
  switch (kind) {
    case Activation::none: return body.template operator()<Activation::none>();
    case Activation::relu: return body.template operator()<Activation::relu>();
    case Activation::gelu: return body.template operator()<Activation::gelu>();
    case Activation::gelu_tanh: return body.template operator()<Activation::gelu_tanh>();
    case Activation::silu: return body.template operator()<Activation::silu>();
    case Activation::tanh: return body.template operator()<Activation::tanh>();
  }
}

}  // namespace heed::kernels::inline HEED_ISA
