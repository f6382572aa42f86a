#pragma once

// Reductions: of everything, or along `dims`, which is one dimension or a list such as `{0, 2}`.

#include "heed/ops/compare.hpp"
#include "heed/ops/math.hpp"

namespace heed {
namespace detail {

/// The shape with 1 in the dimensions that are reduced.
inline Shape kept_shape(const char* op, Shape shape, const Shape& dims) {
  unsigned seen = 0;
  for (const Index given : dims) {
    const Index dim = shape.dimension(op, given);
    require((seen & (1U << dim)) == 0, op, ": a dimension may be named once, got ", dims);
    seen |= 1U << dim;
    shape[dim] = 1;
  }
  return shape;
}

template <class T>
Tensor<T> drop_reduced(const Tensor<T>& kept, const Shape& dims, bool keepdim) {
  if (keepdim) return kept;
  Shape shape;
  for (Index dim = 0; dim < kept.dim(); ++dim) {
    const auto names = [&](Index given) { return given == dim || given == dim - kept.dim(); };
    if (std::none_of(dims.begin(), dims.end(), names)) shape.push_back(kept.shape()[dim]);
  }
  return kept.reshape(shape);
}

inline Index reduced_count(const char* op, const Shape& shape, const Shape& dims) {
  Index count = 1;
  for (const Index dim : dims) count *= shape[shape.dimension(op, dim)];
  return count;
}

template <class T>
Tensor<T> sum_to(const Shape& shape, const Tensor<T>& x) {
  return record("sum", reduce_to<kernels::Sum>(shape, x), std::tie(x),
                [](auto grad, auto& dx) { dx += grad.expand(dx.shape()); });
}

/// Equal extremes share the gradient.
template <class Op, class T>
Tensor<T> extreme_to(const char* op, const Shape& shape, const Tensor<T>& x) {
  require(x.numel() > 0 || shape.numel() == 0, op, ": there is no element to choose in shape ", x.shape());
  const Tensor<T> y = reduce_to<Op>(shape, x);
  return record(op, y, std::tie(x), [op, x = Saved(x), y = saved_for(x, y.detach())](auto grad, auto& dx) {
    const auto hits = map(op, [](auto value, auto best) { return value == best ? kernels::splat<T>(1) : 0; }, *x, *y);
    dx += hits * (grad / sum_to(grad.shape(), hits));
  });
}

}  // namespace detail

/// The sum of all elements, or along `dims`: one dimension, or a list such as `{0, 2}`.
template <Number T>
Tensor<T> sum(const Tensor<T>& x) {
  return detail::sum_to({}, x);
}

template <Number T>
Tensor<T> sum(const Tensor<T>& x, const Shape& dims, bool keepdim = false) {
  return detail::drop_reduced(detail::sum_to(detail::kept_shape("sum", x.shape(), dims), x), dims, keepdim);
}

/// Counts the elements that are true.
template <std::same_as<bool> T>
Tensor<Index> sum(const Tensor<T>& x) {
  return sum(x.template to<Index>());
}

template <std::same_as<bool> T>
Tensor<Index> sum(const Tensor<T>& x, const Shape& dims, bool keepdim = false) {
  return sum(x.template to<Index>(), dims, keepdim);
}

/// The mean, likewise.
template <Real T>
Tensor<T> mean(const Tensor<T>& x) {
  return sum(x) / x.numel();
}

template <Real T>
Tensor<T> mean(const Tensor<T>& x, const Shape& dims, bool keepdim = false) {
  const Index count = detail::reduced_count("mean", x.shape(), dims);
  return sum(x, dims, keepdim) / count;
}

/// Of `var` and `stddev`.
struct VarianceOptions {
  Index correction = 1;  ///< The divisor is the count less this.
  bool keepdim = false;  ///< Leaves a size of 1 where a dimension was reduced.
};

/// The variance, along `dims` or of all elements.
template <Real T>
Tensor<T> var(const Tensor<T>& x, const Shape& dims, const VarianceOptions& options = {}) {
  const Index divisor = std::max<Index>(detail::reduced_count("var", x.shape(), dims) - options.correction, 0);
  return sum(square(x - mean(x, dims, true)), dims, options.keepdim) / divisor;
}

template <Real T>
Tensor<T> var(const Tensor<T>& x) {
  return var(x.flatten(), 0);
}

/// The root of `var`, which PyTorch calls `std`.
template <Real T>
Tensor<T> stddev(const Tensor<T>& x, const Shape& dims, const VarianceOptions& options = {}) {
  return sqrt(var(x, dims, options));
}

template <Real T>
Tensor<T> stddev(const Tensor<T>& x) {
  return sqrt(var(x));
}

/// The largest, of all elements or along `dims`. Equal ones share the gradient.
template <Number T>
Tensor<T> amax(const Tensor<T>& x) {
  return detail::extreme_to<kernels::Max>("amax", {}, x);
}

template <Number T>
Tensor<T> amax(const Tensor<T>& x, const Shape& dims, bool keepdim = false) {
  return detail::drop_reduced(detail::extreme_to<kernels::Max>("amax", detail::kept_shape("amax", x.shape(), dims), x),
                              dims, keepdim);
}

/// The smallest, likewise.
template <Number T>
Tensor<T> amin(const Tensor<T>& x) {
  return detail::extreme_to<kernels::Min>("amin", {}, x);
}

template <Number T>
Tensor<T> amin(const Tensor<T>& x, const Shape& dims, bool keepdim = false) {
  return detail::drop_reduced(detail::extreme_to<kernels::Min>("amin", detail::kept_shape("amin", x.shape(), dims), x),
                              dims, keepdim);
}

/// log(sum(exp(x))), without overflow.
template <Real T>
Tensor<T> logsumexp(const Tensor<T>& x, const Shape& dims, bool keepdim = false) {
  const Tensor<T> largest = detail::reduce_to<kernels::Max>(detail::kept_shape("logsumexp", x.shape(), dims), x);
  const Tensor<T> shift = where(isfinite(largest), largest, 0);
  return detail::drop_reduced(log(sum(exp(x - shift), dims, true)) + shift, dims, keepdim);
}

}  // namespace heed
