#pragma once

// Lets a plain number stand on either side of a binary op.

#include "heed/tensor.hpp"

namespace heed {
namespace detail {

template <class A, class B>
struct CommonElement : std::type_identity<void> {};

template <class T>
struct CommonElement<Tensor<T>, Tensor<T>> : std::type_identity<T> {};

template <class T, ScalarFor<T> S>
struct CommonElement<Tensor<T>, S> : std::type_identity<T> {};

template <class T, ScalarFor<T> S>
struct CommonElement<S, Tensor<T>> : std::type_identity<T> {};

template <class A, class B>
using ElementOf = typename CommonElement<A, B>::type;

template <class T, class Operand>
Tensor<T> as_tensor(const Operand& operand) {
  if constexpr (std::is_arithmetic_v<Operand>) {
    return full<T>({}, operand);
  } else {
    return operand;
  }
}

}  // namespace detail

/// Two tensors of one element type, or a tensor and a number that it can hold. Convert others with `to<T>()`.
template <class A, class B>
concept SameElementType = !std::is_void_v<detail::ElementOf<A, B>>;

}  // namespace heed
