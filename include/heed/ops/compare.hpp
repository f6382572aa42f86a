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
bool has_any(const Tensor<T>& flags, bool value) {
  return flags.numel() > 0 && std::memchr(flags.contiguous().data(), int{value}, to_size(flags.numel())) != nullptr;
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

/// True where they are equal. Comparisons broadcast, and either side may be a plain number.
template <class A, SameElementType<A> B>
Tensor<bool> operator==(const A& a, const B& b) {
  return detail::compare<std::equal_to<>>(a, b);
}

/// True where they differ.
template <class A, SameElementType<A> B>
Tensor<bool> operator!=(const A& a, const B& b) {
  return detail::compare<std::not_equal_to<>>(a, b);
}

/// True where `a` is less.
template <class A, SameElementType<A> B>
Tensor<bool> operator<(const A& a, const B& b) {
  return detail::compare<std::less<>>(a, b);
}

/// True where `a` is less or equal.
template <class A, SameElementType<A> B>
Tensor<bool> operator<=(const A& a, const B& b) {
  return detail::compare<std::less_equal<>>(a, b);
}

/// True where `a` is greater.
template <class A, SameElementType<A> B>
Tensor<bool> operator>(const A& a, const B& b) {
  return b < a;
}

/// True where `a` is greater or equal.
template <class A, SameElementType<A> B>
Tensor<bool> operator>=(const A& a, const B& b) {
  return b <= a;
}

/// True where both are.
template <std::same_as<bool> T>
Tensor<T> operator&(const Tensor<T>& a, const Tensor<T>& b) {
  return detail::relate<std::bit_and<>>(a, b);
}

/// True where either is.
template <std::same_as<bool> T>
Tensor<T> operator|(const Tensor<T>& a, const Tensor<T>& b) {
  return detail::relate<std::bit_or<>>(a, b);
}

/// True where `x` is not.
template <std::same_as<bool> T>
Tensor<T> operator!(const Tensor<T>& x) {
  return detail::map_runs<T, T>("!", detail::by_element([](unsigned char flag) { return flag == 0; }), x);
}

/// True at each NaN.
template <Real T>
Tensor<bool> isnan(const Tensor<T>& x) {
  return detail::relate<std::not_equal_to<>>(x, x);
}

/// False at NaN and at the infinities.
template <Real T>
Tensor<bool> isfinite(const Tensor<T>& x) {
  return detail::map_runs<bool, T>("isfinite", detail::by_element([](T value) { return std::isfinite(value); }), x);
}

/// Whether any element is true.
template <std::same_as<bool> T>
bool any(const Tensor<T>& x) {
  return detail::has_any(x, true);
}

/// Whether every element is true.
template <std::same_as<bool> T>
bool all(const Tensor<T>& x) {
  return !detail::has_any(x, false);
}

/// Whether the shapes and the elements are the same.
template <class T>
bool equal(const Tensor<T>& a, const Tensor<T>& b) {
  return a.shape() == b.shape() && all(a == b);
}

/// What `allclose` lets pass.
struct Tolerance {
  double rtol = 1e-5;  ///< A share of the expected value.
  double atol = 1e-8;  ///< Added to that.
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
template <class A, SameElementType<A> B, class T = detail::ElementOf<A, B>>
Tensor<T> where(const Tensor<bool>& condition, const A& a, const B& b) {
  return detail::choose(condition, detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

/// The same for two numbers: `where(mask, 1, 0)` gives floats unless you name another type.
template <Element T = float>
Tensor<T> where(const Tensor<bool>& condition, ScalarFor<T> auto a, ScalarFor<T> auto b) {
  return detail::choose(condition, full<T>({}, a), full<T>({}, b));
}

/// `x`, with `value` where the mask is true.
template <class T>
Tensor<T> masked_fill(const Tensor<T>& x, const Tensor<bool>& mask, ScalarFor<T> auto value) {
  return where(mask, value, x);
}

}  // namespace heed
