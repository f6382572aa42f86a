#pragma once

// The members of Tensor that copy elements, and what changes in place have in common.

#include <functional>

#include "heed/tensor/graph.hpp"

namespace heed {
namespace detail {

template <class T>
bool overlap(const Tensor<T>& a, const Tensor<T>& b) {
  const auto last = [](const Tensor<T>& tensor) {
    return tensor.data() + read_as(tensor.shape(), tensor).layout.offset(tensor.numel() - 1);
  };
  return a.numel() > 0 && b.numel() > 0 && std::less_equal()(a.data(), last(b)) && std::less_equal()(b.data(), last(a));
}

/// Whether some elements may be one place in memory, as after `expand` or `unfold`.
inline bool repeats_elements(const Shape& shape, const Shape& strides) {
  for (Index dim = 0; dim < shape.rank(); ++dim) {
    Index reach = 0;  // Of the dimensions within this one.
    for (Index inner = 0; inner < shape.rank(); ++inner) {
      if (inner != dim && strides[inner] <= strides[dim]) reach += (shape[inner] - 1) * strides[inner];
    }
    if (shape[dim] > 1 && strides[dim] <= reach) return true;
  }
  return false;
}

/// Checks that `target` may change in place, and gives `source` in memory that the change will not touch.
template <class T>
Tensor<T> source_for_update(const char* op, const Tensor<T>& target, const Tensor<T>& source) {
  require(!recording(target, source), op,
          ": a change in place is not recorded, and one of the tensors requires a "
          "gradient; compute a new tensor (x = x + y), or use no_grad");
  require(broadcast_shapes(op, target.shape(), source.shape()) == target.shape(), op, ": the source must broadcast to ",
          target.shape(), ", got ", source.shape());
  require(target.is_contiguous() || !repeats_elements(target.shape(), target.strides()), op,
          ": the elements of an expanded or unfolded tensor share memory; clone it first");
  return overlap(target, source) ? copy_of(source) : source;
}

template <class To, class From>
void convert(Index count, To* out, const From* in) {
  if constexpr (Real<From> && Number<To> && !Real<To>) {
    const auto limit = -static_cast<From>(std::numeric_limits<To>::min());
    for (const From value :
         {kernels::reduce_row<kernels::Min>(in, count), kernels::reduce_row<kernels::Max>(in, count)})
      require(-limit <= value && value < limit, "to: the value must fit the integer type, got ", value);
  }
  by_element([](From value) { return static_cast<To>(value); })(count, out, in);
}

}  // namespace detail

template <class T>
Tensor<T> Tensor<T>::clone() const {
  return detail::record("clone", detail::copy_of(*this), std::tie(*this),
                        [](auto grad, auto& to) { to += std::move(grad); });
}

template <class T>
template <heed::Element Other>
Tensor<Other> Tensor<T>::to() const {
  if constexpr (std::same_as<Other, T>) {
    return *this;
  } else {
    require(!Real<Other> || !detail::recording(*this),
            "to: gradients do not pass between float and double; detach the tensor first");
    return detail::map_runs<Other, T>("to", &detail::convert<Other, T>, *this);
  }
}

template <class T>
std::vector<T> Tensor<T>::to_vector() const {
  const Tensor elements = is_contiguous() ? *this : detail::copy_of(*this);
  return std::vector<T>(elements.data(), elements.data() + numel());
}

template <class T>
Tensor<T>& Tensor<T>::copy_(const Tensor& source) {
  detail::copy_into(*this, detail::source_for_update("copy_", *this, source));
  return *this;
}

template <class T>
template <ScalarFor<T> Value>
Tensor<T>& Tensor<T>::fill_(Value value) {
  detail::copy_into(*this, detail::source_for_update("fill_", *this, detail::filled({}, static_cast<T>(value))));
  return *this;
}

}  // namespace heed
