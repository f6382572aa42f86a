#pragma once

#include <cmath>
#include <initializer_list>

#include "heed/core/random.hpp"
#include "heed/tensor/compute.hpp"

namespace heed {
namespace detail {

/// Writes `element(i)` to position i.
template <class T, class Element>
void generate(T* data, Index count, Element element) {
  parallel_for(count, elements_per_task, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) data[i] = static_cast<T>(element(i));
  });
}

template <class T, class Element>
Tensor<T> generated(const Shape& shape, Element element) {
  Tensor<T> tensor = empty<T>(shape);
  generate(tensor.mutable_data(), tensor.numel(), element);
  return tensor;
}

/// The same, but nothing is allocated or computed until the elements are first read.
template <class T, class Element>
Tensor<T> deferred(const char* op, const Shape& shape, Element element) {
  const Index count = checked_numel(op, shape);
  const auto fill = [=](std::byte* data) { generate(reinterpret_cast<T*>(data), count, element); };
  return TensorAccess::make<T>(std::make_shared<Storage>(count * Index{sizeof(T)}, fill), shape,
                               contiguous_strides(shape));
}

template <class T>
Tensor<std::remove_const_t<T>> borrow(T* data, const Shape& shape, const Shape& strides) {
  auto* bytes = reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(data));
  return TensorAccess::make<std::remove_const_t<T>>(std::make_shared<Storage>(bytes, !std::is_const_v<T>), shape,
                                                    strides);
}

template <class T>
using List = std::initializer_list<T>;

/// A number in a flat list. The conversion makes `{{1}, {2}}` a better match for two rows than for two numbers.
template <class T>
struct Literal {
  T value;
  Literal(ScalarFor<T> auto number) : value(static_cast<T>(number)) {}
};

}  // namespace detail

// The element type is `float` unless you name another, as in `zeros<double>({2, 3})`.

template <class T = float>
Tensor<T> full(const Shape& shape, ScalarFor<T> auto value) {
  return detail::filled(shape, static_cast<T>(value));
}

template <class T = float>
Tensor<T> zeros(const Shape& shape) {
  return full<T>(shape, 0);
}

template <class T = float>
Tensor<T> ones(const Shape& shape) {
  return full<T>(shape, 1);
}

template <class T>
Tensor<T> zeros_like(const Tensor<T>& other) {
  return zeros<T>(other.shape());
}

template <class T>
Tensor<T> ones_like(const Tensor<T>& other) {
  return ones<T>(other.shape());
}

/// The identity matrix.
template <class T = float>
Tensor<T> eye(Index size) {
  return detail::generated<T>({size, size}, [size](Index i) { return i % (size + 1) == 0; });
}

/// The whole numbers from `start` up to, but without, `end`.
template <Number T = Index>
Tensor<T> arange(Index start, Index end, Index step = 1) {
  require(step != 0, "arange: the step must not be 0");
  const Index count = step > 0 ? ceil_div(end - start, step) : ceil_div(start - end, -step);
  return detail::generated<T>({std::max<Index>(count, 0)}, [=](Index i) { return start + i * step; });
}

template <Number T = Index>
Tensor<T> arange(Index end) {
  return arange<T>(0, end);
}

/// `count` evenly spaced numbers from `first` to `last`.
template <Real T = float>
Tensor<T> linspace(double first, double last, Index count) {
  const auto steps = static_cast<double>(std::max<Index>(count - 1, 1));
  return detail::generated<T>({count}, [=](Index i) { return std::lerp(first, last, static_cast<double>(i) / steps); });
}

/// Uniform in [0, 1).
template <Real T = float>
Tensor<T> rand(const Shape& shape) {
  return detail::generated<T>(shape, [key = next_random_key()](Index i) { return key.uniform<T>(i); });
}

/// Standard normal.
template <Real T = float>
Tensor<T> randn(const Shape& shape) {
  return detail::generated<T>(shape, [key = next_random_key()](Index i) { return key.normal<T>(i); });
}

/// Uniform among `low` to `high` - 1.
inline Tensor<Index> randint(Index low, Index high, const Shape& shape) {
  require(low < high, "randint: low must be below high, got ", low, " and ", high);
  return detail::generated<Index>(shape,
                                  [=, key = next_random_key()](Index i) { return low + key.below(high - low, i); });
}

/// A copy of a vector's elements, in row-major order.
template <class T>
Tensor<T> tensor(const std::vector<T>& values, const Shape& shape) {
  require(checked_numel("tensor", shape) == std::ssize(values), "tensor: shape ", shape, " does not hold ",
          values.size(), " values");
  return detail::generated<T>(shape, [&](Index i) { return values[to_size(i)]; });
}

template <class T>
Tensor<T> tensor(const std::vector<T>& values) {
  return tensor(values, {values.size()});
}

/// A tensor written out: `tensor({1, 0.5})`.
template <class T = float>
Tensor<T> tensor(std::type_identity_t<detail::List<detail::Literal<T>>> values) {
  return detail::generated<T>({values.size()}, [&](Index i) { return values.begin()[i].value; });
}

/// A matrix written out: `tensor<Index>({{1, 2}, {3, 4}})`.
template <class T = float>
Tensor<T> tensor(std::type_identity_t<detail::List<detail::List<T>>> rows) {
  const std::size_t columns = rows.size() > 0 ? rows.begin()->size() : 0;
  std::vector<T> values;
  for (const detail::List<T> row : rows) {
    require(row.size() == columns, "tensor: rows must be equally long, got ", columns, " and ", row.size());
    values.insert(values.end(), row);
  }
  return tensor(values, {rows.size(), columns});
}

/// Views the caller's memory, which must outlive the tensor and its views. Constant memory stays constant.
template <class T, std::size_t Extent>
Tensor<std::remove_const_t<T>> from_span(std::span<T, Extent> values, const Shape& shape) {
  require(checked_numel("from_span", shape) == std::ssize(values), "from_span: shape ", shape, " does not hold ",
          values.size(), " values");
  return detail::borrow(values.data(), shape, contiguous_strides(shape));
}

}  // namespace heed
