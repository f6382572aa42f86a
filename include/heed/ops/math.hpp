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

template <Real T>
Tensor<T> exp(const Tensor<T>& x) {
  return detail::pointwise_from_result("exp", x, [](auto v) { return kernels::exp(v); }, [](auto y) { return y; });
}

/// The natural logarithm.
template <Real T>
Tensor<T> log(const Tensor<T>& x) {
  return detail::pointwise("log", x, [](auto v) { return kernels::log(v); }, [](auto v) { return 1 / v; });
}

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

template <Real T>
Tensor<T> sin(const Tensor<T>& x) {
  return detail::pointwise("sin", x, [](auto v) { return kernels::sin(v); }, [](auto v) { return kernels::cos(v); });
}

template <Real T>
Tensor<T> cos(const Tensor<T>& x) {
  return detail::pointwise("cos", x, [](auto v) { return kernels::cos(v); }, [](auto v) { return -kernels::sin(v); });
}

template <Real T>
Tensor<T> tanh(const Tensor<T>& x) {
  return detail::pointwise_from_result(
      "tanh", x, [](auto v) { return kernels::tanh(v); }, [](auto y) { return 1 - y * y; });
}

template <Real T>
Tensor<T> sigmoid(const Tensor<T>& x) {
  return detail::pointwise_from_result(
      "sigmoid", x, [](auto v) { return kernels::sigmoid(v); }, [](auto y) { return y * (1 - y); });
}

/// log(1 + exp(x)), without overflow.
template <Real T>
Tensor<T> softplus(const Tensor<T>& x) {
  const auto value = [](auto v) {
    const auto small = kernels::exp(-kernels::abs(v));
    const auto sum = 1 + small;
    return (v > 0 ? v : 0) + (kernels::log(sum) - (sum - 1 - small) / sum);  // Less what rounding added to the sum.
  };
  return detail::pointwise("softplus", x, value, [](auto v) { return kernels::sigmoid(v); });
}

template <Number T>
Tensor<T> abs(const Tensor<T>& x) {
  return detail::pointwise(
      "abs", x, [](auto v) { return kernels::abs(v); },
      [](auto v) { return v > 0 ? kernels::splat<T>(1) : (v < 0 ? kernels::splat<T>(-1) : 0); });
}

template <Number T>
Tensor<T> square(const Tensor<T>& x) {
  return detail::pointwise("square", x, [](auto v) { return v * v; }, [](auto v) { return 2 * v; });
}

template <Real T>
Tensor<T> pow(const Tensor<T>& x, double exponent) {
  const auto power = static_cast<T>(exponent);
  return detail::pointwise(
      "pow", x, [power](auto v) { return kernels::pow(v, power); },
      [power](auto v) { return power * kernels::pow(v, power == 0 ? 0 : power - 1); });
}

/// Limits the elements to [low, high].
template <Number T>
Tensor<T> clamp(const Tensor<T>& x, ScalarFor<T> auto low, ScalarFor<T> auto high) {
  const auto bottom = static_cast<T>(low);
  const auto top = static_cast<T>(high);
  require(bottom <= top, "clamp: low must not be above high, got ", low, " and ", high);
  const auto limit = [=](auto v) { return v < bottom ? bottom : (v > top ? top : v); };
  return detail::pointwise("clamp", x, limit, [=](auto v) { return limit(v) == v ? kernels::splat<T>(1) : 0; });
}

template <class A, class B, Number T = detail::ElementOf<A, B>>
Tensor<T> maximum(const A& a, const B& b) {
  return detail::extreme<kernels::Max>("maximum", detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

template <class A, class B, Number T = detail::ElementOf<A, B>>
Tensor<T> minimum(const A& a, const B& b) {
  return detail::extreme<kernels::Min>("minimum", detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

}  // namespace heed
