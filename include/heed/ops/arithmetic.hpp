#pragma once

// + - * / with broadcasting.

#include "heed/ops/operands.hpp"

namespace heed {

template <Number T>
Tensor<T> neg(const Tensor<T>& x) {
  return detail::record("neg", detail::map("neg", std::negate(), x), std::tie(x),
                        [](auto grad, auto& dx) { dx += neg(grad); });
}

template <Number T>
Tensor<T> add(const Tensor<T>& a, const Tensor<T>& b) {
  return detail::record("add", detail::map("add", std::plus(), a, b), std::tie(a, b),
                        [](auto grad, auto& da, auto& db) {
                          da += grad;
                          db += std::move(grad);
                        });
}

template <Number T>
Tensor<T> sub(const Tensor<T>& a, const Tensor<T>& b) {
  return detail::record("sub", detail::map("sub", std::minus(), a, b), std::tie(a, b),
                        [](auto grad, auto& da, auto& db) {
                          if (db) db += neg(grad);
                          da += std::move(grad);
                        });
}

template <Number T>
Tensor<T> mul(const Tensor<T>& a, const Tensor<T>& b) {
  return detail::record("mul", detail::map("mul", std::multiplies(), a, b), std::tie(a, b),
                        [a = detail::saved_for(b, a), b = detail::saved_for(a, b)](auto grad, auto& da, auto& db) {
                          if (da) da += mul(grad, *b);
                          if (db) db += mul(grad, *a);
                        });
}

template <Real T>
Tensor<T> div(const Tensor<T>& a, const Tensor<T>& b) {
  return detail::record("div", detail::map("div", std::divides(), a, b), std::tie(a, b),
                        [a = detail::saved_for(b, a), b = detail::Saved(b)](auto grad, auto& da, auto& db) {
                          if (da) da += div(grad, *b);
                          if (db)
                            db += detail::map(
                                "div", [](auto g, auto x, auto y) { return -g * (x / y) / y; }, grad, *a, *b);
                        });
}

template <Number T>
Tensor<T> operator-(const Tensor<T>& x) {
  return neg(x);
}

template <class A, class B, Number T = detail::ElementOf<A, B>>
Tensor<T> operator+(const A& a, const B& b) {
  return add(detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

template <class A, class B, Number T = detail::ElementOf<A, B>>
Tensor<T> operator-(const A& a, const B& b) {
  return sub(detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

template <class A, class B, Number T = detail::ElementOf<A, B>>
Tensor<T> operator*(const A& a, const B& b) {
  return mul(detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

template <class A, class B, Real T = detail::ElementOf<A, B>>
Tensor<T> operator/(const A& a, const B& b) {
  return div(detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

namespace detail {

template <class T, class Operand, class Function>
void update(const char* op, Tensor<T> target, const Operand& operand, Function function) {
  map_into<T, T, T>(target, by_vec<T>(function), target, source_for_update(op, target, as_tensor<T>(operand)));
}

}  // namespace detail

// These change the elements in place, also through a view. See `Tensor::copy_` for what they refuse.

template <Number T, class B>
  requires Operands<Tensor<T>, B>
void operator+=(const Tensor<T>& target, const B& b) {
  detail::update("+=", target, b, std::plus());
}

template <Number T, class B>
  requires Operands<Tensor<T>, B>
void operator-=(const Tensor<T>& target, const B& b) {
  detail::update("-=", target, b, std::minus());
}

template <Number T, class B>
  requires Operands<Tensor<T>, B>
void operator*=(const Tensor<T>& target, const B& b) {
  detail::update("*=", target, b, std::multiplies());
}

template <Real T, class B>
  requires Operands<Tensor<T>, B>
void operator/=(const Tensor<T>& target, const B& b) {
  detail::update("/=", target, b, std::divides());
}

}  // namespace heed
