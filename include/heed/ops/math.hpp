#pragma once

// Element-wise functions. Each is one line for its value and one for its slope, both on registers.

#include "heed/ops/arithmetic.hpp"

namespace heed {
namespace detail {

/// An op whose derivative is `slope(x)`.
template <class T, class Value, class Slope>
Tensor<T> pointwise(const char* op, const Tensor<T>& x, Value value, Slope slope) {
  return record(op, map(op, value, x), std::tie(x), [op, slope, x = Saved(x)](auto grad, auto& dx) {
    dx += map(op, [slope](auto g, auto input) { return g * slope(input); }, grad, *x);
  });
}

/// An op whose derivative is cheaper as `slope(y)`, from its result.
template <class T, class Value, class Slope>
Tensor<T> pointwise_from_result(const char* op, const Tensor<T>& x, Value value, Slope slope) {
  const Tensor<T> y = map(op, value, x);
  return record(op, y, std::tie(x), [op, slope, y = saved_for(x, y.detach())](auto grad, auto& dx) {
    dx += map(op, [slope](auto g, auto result) { return g * slope(result); }, grad, *y);
  });
}

/// An op that is flat between its jumps.
template <class T, class Value>
Tensor<T> stepwise(const char* op, const Tensor<T>& x, Value value) {
  return record(op, map(op, value, x), std::tie(x), [](auto /*grad*/, auto& dx) { dx.total(); });
}

/// The one of two that `Op` picks. A tie shares the gradient.
template <class Op, class T>
Tensor<T> extreme(const char* op, const Tensor<T>& a, const Tensor<T>& b) {
  const auto pick = [](auto x, auto y) { return Op::combine(x, y); };
  return record(op, map(op, pick, a, b), std::tie(a, b),
                [op, pick, a = Saved(a), b = Saved(b)](auto grad, auto& da, auto& db) {
                  const auto share = [pick](auto g, auto own, auto other) {
                    return own == other ? g / 2 : (pick(own, other) == own ? g : 0);
                  };
                  if (da) da += map(op, share, grad, *a, *b);
                  if (db) db += map(op, share, grad, *b, *a);
                });
}

}  // namespace detail

/// e to the power of each element.
template <Real T>
Tensor<T> exp(const Tensor<T>& x) {
  return detail::pointwise_from_result("exp", x, [](auto v) { return kernels::exp(v); }, [](auto y) { return y; });
}

/// The natural logarithm.
template <Real T>
Tensor<T> log(const Tensor<T>& x) {
  return detail::pointwise("log", x, [](auto v) { return kernels::log(v); }, [](auto v) { return 1 / v; });
}

/// The square root.
template <Real T>
Tensor<T> sqrt(const Tensor<T>& x) {
  return detail::pointwise_from_result(
      "sqrt", x, [](auto v) { return kernels::sqrt(v); }, [](auto y) { return 1 / (2 * y); });
}

/// 1 / sqrt(x).
template <Real T>
Tensor<T> rsqrt(const Tensor<T>& x) {
  return detail::pointwise_from_result(
      "rsqrt", x, [](auto v) { return 1 / kernels::sqrt(v); }, [](auto y) { return -y * y * y / 2; });
}

/// The sine, of radians.
template <Real T>
Tensor<T> sin(const Tensor<T>& x) {
  return detail::pointwise("sin", x, [](auto v) { return kernels::sin(v); }, [](auto v) { return kernels::cos(v); });
}

/// The cosine, of radians.
template <Real T>
Tensor<T> cos(const Tensor<T>& x) {
  return detail::pointwise("cos", x, [](auto v) { return kernels::cos(v); }, [](auto v) { return -kernels::sin(v); });
}

/// The hyperbolic tangent.
template <Real T>
Tensor<T> tanh(const Tensor<T>& x) {
  return detail::pointwise_from_result(
      "tanh", x, [](auto v) { return kernels::tanh(v); }, [](auto y) { return 1 - y * y; });
}

/// 1 / (1 + exp(-x)).
template <Real T>
Tensor<T> sigmoid(const Tensor<T>& x) {
  return detail::pointwise_from_result(
      "sigmoid", x, [](auto v) { return kernels::sigmoid(v); }, [](auto y) { return y * (1 - y); });
}

/// log(1 + exp(x)), without overflow.
template <Real T>
Tensor<T> softplus(const Tensor<T>& x) {
  return detail::pointwise(
      "softplus", x, [](auto v) { return kernels::softplus(v); }, [](auto v) { return kernels::sigmoid(v); });
}

/// The size, without the sign.
template <Number T>
Tensor<T> abs(const Tensor<T>& x) {
  return detail::pointwise("abs", x, [](auto v) { return kernels::abs(v); }, [](auto v) { return kernels::sign(v); });
}

/// The nearest whole number that is not above. The gradients of this, `ceil` and `round` are 0.
template <Real T>
Tensor<T> floor(const Tensor<T>& x) {
  return detail::stepwise("floor", x, [](auto v) { return kernels::floor(v); });
}

/// The nearest whole number that is not below.
template <Real T>
Tensor<T> ceil(const Tensor<T>& x) {
  return detail::stepwise("ceil", x, [](auto v) { return -kernels::floor(-v); });
}

/// The nearest whole number, and of two the even one.
template <Real T>
Tensor<T> round(const Tensor<T>& x) {
  return detail::stepwise("round", x, [](auto v) { return kernels::round(v); });
}

/// x * x.
template <Number T>
Tensor<T> square(const Tensor<T>& x) {
  return detail::pointwise("square", x, [](auto v) { return v * v; }, [](auto v) { return 2 * v; });
}

/// Each element to one power.
template <Real T>
Tensor<T> pow(const Tensor<T>& x, double exponent) {
  const auto power = static_cast<T>(exponent);
  const auto by = [&](auto raise, auto own) {
    return detail::pointwise(
        "pow", x, [=](auto v) { return raise(v, own); },
        [=](auto v) { return power * raise(v, own == 0 ? 0 : own - 1); });
  };
  if (power == std::floor(power) && std::abs(power) <= 6)
    return by([](auto v, int whole) { return kernels::whole_power(v, whole); }, static_cast<int>(power));
  return by([](auto v, T any) { return kernels::pow(v, any); }, power);
}

/// Limits the elements to [low, high].
template <Number T>
Tensor<T> clamp(const Tensor<T>& x, ScalarFor<T> auto low, ScalarFor<T> auto high) {
  const auto bottom = static_cast<T>(low);
  const auto top = static_cast<T>(high);
  require(bottom <= top, "clamp: low must not be above high, got ", low, " and ", high);
  const auto limit = [=](auto v) { return kernels::clamp(v, bottom, top); };
  return detail::pointwise("clamp", x, limit, [=](auto v) { return limit(v) == v ? kernels::splat<T>(1) : 0; });
}

/// The larger of each two, broadcast. Either side may be a plain number.
template <class A, SameElementType<A> B, Number T = detail::ElementOf<A, B>>
Tensor<T> maximum(const A& a, const B& b) {
  return detail::extreme<kernels::Max>("maximum", detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

/// The smaller, likewise.
template <class A, SameElementType<A> B, Number T = detail::ElementOf<A, B>>
Tensor<T> minimum(const A& a, const B& b) {
  return detail::extreme<kernels::Min>("minimum", detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

}  // namespace heed
