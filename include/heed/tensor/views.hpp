#pragma once

// The members of Tensor that give other shapes and strides to the same memory.

#include <optional>

#include "heed/tensor/copies.hpp"

namespace heed {
namespace detail {

/// The strides that let a tensor with at least one element take a new shape in place, if there are any.
inline std::optional<Shape> strides_after_reshape(const Shape& shape, const Shape& strides, const Shape& sizes) {
  Shape steps = sizes;
  Index old = shape.rank();
  Index left = 1;  // Elements of the current evenly spaced run that no new dimension has taken yet.
  Index step = 1;
  for (Index dim = sizes.rank() - 1; dim >= 0; --dim) {
    while (left % sizes[dim] != 0) {
      if (shape[--old] == 1) continue;
      if (left == 1) step = strides[old];
      if (strides[old] != step * left) return std::nullopt;
      left *= shape[old];
    }
    steps[dim] = step;
    step *= sizes[dim];
    left /= sizes[dim];
  }
  return steps;
}

}  // namespace detail

template <class T>
Tensor<T> Tensor<T>::reshape(Shape sizes) const {
  const Shape asked = sizes;
  if (const Index free = std::find(asked.begin(), asked.end(), -1) - asked.begin(); free < asked.rank()) {
    const Index rest = checked_numel("reshape", asked.with(free, 1));
    require(rest > 0, "reshape: -1 is ambiguous beside a size of 0, got ", asked);
    sizes[free] = numel() / rest;
  }
  require(checked_numel("reshape", sizes) == numel(), "reshape: the number of elements must stay, got ", asked,
          " for shape ", shape());
  const auto steps =
      is_contiguous() ? contiguous_strides(sizes) : detail::strides_after_reshape(shape(), strides(), sizes);
  if (!steps) return clone().reshape(sizes);
  return detail::record("reshape", view(sizes, *steps), std::tie(*this),
                        [](auto grad, auto& to) { to += std::exchange(grad, {}).reshape(to.shape()); });
}

template <class T>
Tensor<T> Tensor<T>::flatten(Index first, Index last) const {
  if (dim() == 0) return reshape({1});
  first = shape().dimension("flatten", first);
  last = shape().dimension("flatten", last);
  require(first <= last, "flatten: the first dimension must not follow the last, got ", first, " and ", last);
  Shape sizes = shape().with(last, shape().numel(first, last + 1));
  for (Index merged = first; merged < last; ++merged) sizes = sizes.without(first);
  return reshape(sizes);
}

template <class T>
Tensor<T> Tensor<T>::permute(const Shape& order) const {
  Shape sizes = shape();
  Shape steps = strides();
  Shape inverse = shape();
  unsigned seen = 0;
  for (Index to = 0; to < order.rank() && to < dim(); ++to) {
    const Index from = shape().dimension("permute", order[to]);
    seen |= 1U << from;
    sizes[to] = shape()[from];
    steps[to] = strides()[from];
    inverse[from] = to;
  }
  require(order.rank() == dim() && seen + 1 == 1U << dim(), "permute: the order must name each dimension of ", shape(),
          " once, got ", order);
  return detail::record("permute", view(sizes, steps), std::tie(*this),
                        [inverse](auto grad, auto& to) { to += grad.permute(inverse); });
}

template <class T>
Tensor<T> Tensor<T>::transpose(Index first, Index second) const {
  Shape order;
  while (order.rank() < dim()) order.push_back(order.rank());
  std::swap(order[shape().dimension("transpose", first)], order[shape().dimension("transpose", second)]);
  return permute(order);
}

template <class T>
Tensor<T> Tensor<T>::slice(Index dim, Index start, Index end, Index step) const {
  dim = shape().dimension("slice", dim);
  require(step > 0, "slice: the step must be positive, got ", step);
  const Index size = shape()[dim];
  const auto bound = [size](Index position) {
    return std::clamp<Index>(position < 0 ? position + size : position, 0, size);
  };
  step = std::min(step, size + 1);
  const Index count = ceil_div(std::max<Index>(bound(end) - bound(start), 0), step);
  Tensor result =
      view(shape().with(dim, count), strides().with(dim, strides()[dim] * step), bound(start) * strides()[dim]);
  return detail::record("slice", std::move(result), std::tie(*this), [=](auto grad, auto& to) {
    auto part = to.total().slice(dim, start, end, step);
    detail::add_into(part, grad);
  });
}

template <class T>
Tensor<T> Tensor<T>::select(Index dim, Index position) const {
  const Index size = shape()[shape().dimension("select", dim)];
  require(-size <= position && position < size, "select: position ", position, " is out of range for dimension ", dim,
          " of shape ", shape());
  if (position < 0) position += size;
  return slice(dim, position, position + 1).squeeze(dim);
}

template <class T>
std::vector<Tensor<T>> Tensor<T>::split(Index size, Index dim) const {
  const Index total = shape()[shape().dimension("split", dim)];
  require(size > 0, "split: the size must be positive, got ", size);
  std::vector<Tensor> pieces;
  for (Index start = 0; start < total || pieces.empty(); start += size)
    pieces.push_back(slice(dim, start, start + size));
  return pieces;
}

template <class T>
std::vector<Tensor<T>> Tensor<T>::chunk(Index count, Index dim) const {
  require(count > 0, "chunk: the count must be positive, got ", count);
  return split((std::max<Index>(shape()[shape().dimension("chunk", dim)], 1) - 1) / count + 1, dim);
}

template <class T>
Tensor<T> Tensor<T>::squeeze(Index dim) const {
  dim = shape().dimension("squeeze", dim);
  require(shape()[dim] == 1, "squeeze: dimension ", dim, " must have size 1, got shape ", shape());
  return reshape(shape().without(dim));
}

template <class T>
Tensor<T> Tensor<T>::unsqueeze(Index dim) const {
  Shape sizes = shape();
  require(-sizes.rank() - 1 <= dim && dim <= sizes.rank(), "unsqueeze: dimension ", dim, " is out of range for shape ",
          sizes);
  sizes.insert(dim < 0 ? dim + sizes.rank() + 1 : dim, 1);
  return reshape(sizes);
}

template <class T>
Tensor<T> Tensor<T>::unfold(Index dim, Index size, Index step) const {
  dim = shape().dimension("unfold", dim);
  require(0 < size && size <= shape()[dim] && step > 0, "unfold: the size must be from 1 to ", shape()[dim],
          " and the step positive, got ", size, " and ", step);
  step = std::min(step, shape()[dim]);
  Shape sizes = shape().with(dim, (shape()[dim] - size) / step + 1);
  Shape steps = strides().with(dim, strides()[dim] * step);
  sizes.push_back(size);
  steps.push_back(strides()[dim]);
  checked_numel("unfold", sizes);
  return detail::record("unfold", view(sizes, steps), std::tie(*this), [=](auto grad, auto& to) {
    const Tensor windows = to.total().unfold(dim, size, step);
    const Index width = step < kernels::short_run ? 1 : step;  // Parts of up to `step` positions do not overlap.
    for (Index first = 0; first < size; first += width) {
      Tensor part = windows.slice(-1, first, first + width);
      detail::add_into(part, grad.slice(-1, first, first + width));
    }
  });
}

template <class T>
Tensor<T> Tensor<T>::expand(Shape sizes) const {
  const Index extra = sizes.rank() - dim();
  require(extra >= 0, "expand: shape ", shape(), " must broadcast to ", sizes);
  Shape steps = sizes;
  for (Index to = 0; to < sizes.rank(); ++to) {
    const Index own = to < extra ? 1 : shape()[to - extra];
    if (sizes[to] == -1 && to >= extra) sizes[to] = own;
    require(own == 1 || own == sizes[to], "expand: shape ", shape(), " must broadcast to ", sizes);
    steps[to] = own == 1 ? 0 : strides()[to - extra];
  }
  checked_numel("expand", sizes);
  return detail::record("expand", view(sizes, steps), std::tie(*this),
                        [](auto grad, auto& to) { to += std::move(grad); });
}

}  // namespace heed
