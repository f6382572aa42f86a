#pragma once

// + - * / with broadcasting.

#include "heed/ops/operands.hpp"

namespace heed {

/// -x.
template <Number T>
Tensor<T> neg(const Tensor<T>& x) {
  return detail::record("neg", detail::map("neg", std::negate(), x), std::tie(x),
                        [](auto grad, auto& dx) { dx += neg(grad); });
}

/// a + b, broadcast.
template <Number T>
Tensor<T> add(const Tensor<T>& a, const Tensor<T>& b) {
  return detail::record("add", detail::map("add", std::plus(), a, b), std::tie(a, b),
                        [](auto grad, auto& da, auto& db) {
                          da += grad;
                          db += std::move(grad);
                        });
}

/// a - b, broadcast.
template <Number T>
Tensor<T> sub(const Tensor<T>& a, const Tensor<T>& b) {
  return detail::record("sub", detail::map("sub", std::minus(), a, b), std::tie(a, b),
                        [](auto grad, auto& da, auto& db) {
                          if (db) db += neg(grad);
                          da += std::move(grad);
                        });
}

/// a * b for each element, broadcast.
template <Number T>
Tensor<T> mul(const Tensor<T>& a, const Tensor<T>& b) {
  return detail::record("mul", detail::map("mul", std::multiplies(), a, b), std::tie(a, b),
                        [a = detail::saved_for(b, a), b = detail::saved_for(a, b)](auto grad, auto& da, auto& db) {
                          if (da) da += mul(grad, *b);
                          if (db) db += mul(grad, *a);
                        });
}

/// a / b, broadcast.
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

/// `neg`, or `sub` with a plain number allowed on either side.
template <Number T>
Tensor<T> operator-(const Tensor<T>& x) {
  return neg(x);
}

/// `add`, with a plain number allowed on either side.
template <class A, SameElementType<A> B, Number T = detail::ElementOf<A, B>>
Tensor<T> operator+(const A& a, const B& b) {
  return add(detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

/// `neg`, or `sub` with a plain number allowed on either side.
template <class A, SameElementType<A> B, Number T = detail::ElementOf<A, B>>
Tensor<T> operator-(const A& a, const B& b) {
  return sub(detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

/// `mul`, likewise.
template <class A, SameElementType<A> B, Number T = detail::ElementOf<A, B>>
Tensor<T> operator*(const A& a, const B& b) {
  return mul(detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

/// `div`, likewise. Integers have `floor_divide`.
template <class A, SameElementType<A> B, Real T = detail::ElementOf<A, B>>
Tensor<T> operator/(const A& a, const B& b) {
  return div(detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

/// The quotient of integers, rounded down as by Python's `//`.
template <class A, SameElementType<A> B, std::signed_integral T = detail::ElementOf<A, B>>
Tensor<T> floor_divide(const A& a, const B& b) {
  const auto quotient = [](T x, T y) {
    if (y == 0 || (y == -1 && x == std::numeric_limits<T>::min())) fail("floor_divide: cannot divide ", +x, " by ", +y);
    return x / y - T{(x ^ y) < 0 && x % y != 0};
  };
  return detail::map_runs<T, T, T>("floor_divide", detail::by_element(quotient), detail::as_tensor<T>(a),
                                   detail::as_tensor<T>(b));
}

/// What that leaves. It has the sign of `b`, as in Python.
template <class A, SameElementType<A> B, std::signed_integral T = detail::ElementOf<A, B>>
Tensor<T> operator%(const A& a, const B& b) {
  const auto rest = [](T x, T y) {
    if (y == 0) fail("%: cannot divide ", +x, " by 0");
    const T signed_as_x = y == -1 ? 0 : x % y;
    return (x ^ y) < 0 && signed_as_x != 0 ? signed_as_x + y : signed_as_x;
  };
  return detail::map_runs<T, T, T>("%", detail::by_element(rest), detail::as_tensor<T>(a), detail::as_tensor<T>(b));
}

namespace detail {

template <class T, class Operand, class Function>
void update(const char* op, Tensor<T> target, const Operand& operand, Function function) {
  map_into<T, T, T>(target, by_vec<T>(function), target, source_for_update(op, target, as_tensor<T>(operand)));
}

}  // namespace detail

/// Adds in place, also through a view. Like `Tensor::copy_`, it is not recorded.
template <Number T, SameElementType<Tensor<T>> B>
void operator+=(const Tensor<T>& target, const B& b) {
  detail::update("+=", target, b, std::plus());
}

/// Subtracts in place.
template <Number T, SameElementType<Tensor<T>> B>
void operator-=(const Tensor<T>& target, const B& b) {
  detail::update("-=", target, b, std::minus());
}

/// Multiplies in place.
template <Number T, SameElementType<Tensor<T>> B>
void operator*=(const Tensor<T>& target, const B& b) {
  detail::update("*=", target, b, std::multiplies());
}

/// Divides in place.
template <Real T, SameElementType<Tensor<T>> B>
void operator/=(const Tensor<T>& target, const B& b) {
  detail::update("/=", target, b, std::divides());
}

}  // namespace heed
