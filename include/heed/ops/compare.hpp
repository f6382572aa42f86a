#pragma once

// Comparisons, which give tensors of bool, and what is done with those.

#include "heed/ops/arithmetic.hpp"

namespace heed {
namespace detail {

template <class Relation, class T>
Tensor<bool> relate(const Tensor<T>& a, const Tensor<T>& b) {
  return map_runs<bool, T, T>("compare", by_element(Relation()), a, b);
}

template <class Relation, class A, class B, class T = ElementOf<A, B>>
Tensor<bool> compare(const A& a, const B& b) {
  return relate<Relation>(as_tensor<T>(a), as_tensor<T>(b));
}

template <class T>
Tensor<T> choose(const Tensor<bool>& condition, const Tensor<T>& a, const Tensor<T>& b) {
  const auto pick = by_element([](bool first, T x, T y) { return first ? x : y; });
  return record("where", map_runs<T, bool, T, T>("where", pick, condition, a, b), std::tie(a, b),
                [condition = Saved(condition)](auto grad, auto& da, auto& db) {
                  if (da) da += choose(*condition, grad, zeros<T>({}));
                  if (db) db += choose(*condition, zeros<T>({}), grad);
                });
}

}  // namespace detail

template <class A, class B>
  requires Operands<A, B>
Tensor<bool> operator==(const A& a, const B& b) {
  return detail::compare<std::equal_to<>>(a, b);
}

template <class A, class B>
  requires Operands<A, B>
Tensor<bool> operator!=(const A& a, const B& b) {
  return detail::compare<std::not_equal_to<>>(a, b);
}

template <class A, class B>
  requires Operands<A, B>
Tensor<bool> operator<(const A& a, const B& b) {
  return detail::compare<std::less<>>(a, b);
}

template <class A, class B>
  requires Operands<A, B>
Tensor<bool> operator<=(const A& a, const B& b) {
  return detail::compare<std::less_equal<>>(a, b);
}

template <class A, class B>
  requires Operands<A, B>
Tensor<bool> operator>(const A& a, const B& b) {
  return b < a;
}

template <class A, class B>
  requires Operands<A, B>
Tensor<bool> operator>=(const A& a, const B& b) {
  return b <= a;
}

template <std::same_as<bool> T>
Tensor<T> operator&(const Tensor<T>& a, const Tensor<T>& b) {
  return detail::relate<std::logical_and<>>(a, b);
}

template <std::same_as<bool> T>
Tensor<T> operator|(const Tensor<T>& a, const Tensor<T>& b) {
  return detail::relate<std::logical_or<>>(a, b);
}

template <std::same_as<bool> T>
Tensor<T> operator!(const Tensor<T>& x) {
  return detail::compare<std::equal_to<>>(x, false);
}

template <Real T>
Tensor<bool> isnan(const Tensor<T>& x) {
  return detail::relate<std::not_equal_to<>>(x, x);
}

template <Real T>
Tensor<bool> isfinite(const Tensor<T>& x) {
  return detail::map_runs<bool, T>("isfinite", detail::by_element([](T value) { return std::isfinite(value); }), x);
}

/// Whether any element is true.
template <std::same_as<bool> T>
bool any(const Tensor<T>& x) {
  const Tensor<T> elements = x.contiguous();
  return std::find(elements.data(), elements.data() + x.numel(), true) != elements.data() + x.numel();
}

/// Whether every element is true.
template <std::same_as<bool> T>
bool all(const Tensor<T>& x) {
  return !any(!x);
}

/// Whether the shapes and the elements are the same.
template <class T>
bool equal(const Tensor<T>& a, const Tensor<T>& b) {
  return a.shape() == b.shape() && all(a == b);
}

struct Tolerance {
  double rtol = 1e-5;
  double atol = 1e-8;
};

/// Whether the shapes are the same and |a - b| <= atol + rtol * |b| throughout. NaN is close to nothing.
template <Real T>
bool allclose(const Tensor<T>& a, const Tensor<T>& b, Tolerance tolerance = {}) {
  const auto close = detail::by_element([tolerance](double x, double y) {
    return x == y || (std::isfinite(y) && std::abs(x - y) <= tolerance.atol + tolerance.rtol * std::abs(y));
  });
  return a.shape() == b.shape() && all(detail::map_runs<bool, T, T>("allclose", close, a, b));
}

/// `a` where the condition holds, and `b` elsewhere.
template <class A, class B, class T = detail::ElementOf<A, B>>
Tensor<T> where(const Tensor<bool>& condition, const A& a, const B& b) {
  return detail::choose(condition, detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

/// `x`, with `value` where the mask is true.
template <class T>
Tensor<T> masked_fill(const Tensor<T>& x, const Tensor<bool>& mask, ScalarFor<T> auto value) {
  return where(mask, value, x);
}

/// Zeroes what lies above a diagonal of the last two dimensions. Diagonals above the main one are positive.
template <class T>
Tensor<T> tril(const Tensor<T>& x, Index diagonal = 0) {
  require(x.dim() >= 2, "tril: the tensor must have two dimensions or more, got shape ", x.shape());
  return where(arange(x.size(-1)) <= arange(x.size(-2)).unsqueeze(1) + diagonal, x, 0);
}

/// Zeroes what lies below a diagonal of the last two dimensions.
template <class T>
Tensor<T> triu(const Tensor<T>& x, Index diagonal = 0) {
  require(x.dim() >= 2, "triu: the tensor must have two dimensions or more, got shape ", x.shape());
  return where(arange(x.size(-1)) >= arange(x.size(-2)).unsqueeze(1) + diagonal, x, 0);
}

}  // namespace heed
