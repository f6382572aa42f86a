#pragma once

#include <cmath>
#include <initializer_list>

#include "heed/kernels/normal.hpp"
#include "heed/tensor/compute.hpp"

namespace heed {
namespace detail {

/// A function that writes `count` elements from the `first` on, each as `element(position)`.
template <class Element>
auto one_by_one(Element element) {
  return [element]<class T>(Index first, Index count, T* out) {
    for (const Element own = element; count > 0; --count)
      *out++ = static_cast<T>(own(first++));  // No write aliases it.
  };
}

/// The same for normal numbers with mean 0.
inline auto normal_numbers(double deviation) {
  return [=, key = next_random_key()]<class T>(Index first, Index count, T* out) {
    kernels::fill_normal(key, first, count, static_cast<T>(deviation), out);
  };
}

template <class T, class Write>
void write_all(T* data, Index count, const Write& write) {
  parallel_for(count, elements_per_task, [&](Index begin, Index end) { write(begin, end - begin, data + begin); });
}

template <class T, class Element>
Tensor<T> generated(const Shape& shape, Element element) {
  Tensor<T> tensor = empty<T>(shape);
  write_all(tensor.mutable_data(), tensor.numel(), one_by_one(element));
  return tensor;
}

/// Nothing is allocated or written until the elements are first read.
template <class T, class Write>
Tensor<T> deferred(const char* op, const Shape& shape, Write write) {
  const Index count = checked_numel(op, shape);
  const auto fill = [=](std::byte* data) { write_all(reinterpret_cast<T*>(data), count, write); };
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

/// The value throughout. The element type is `float` unless you name another, as in `full<double>({2, 3}, 1)`.
template <Element T = float>
Tensor<T> full(const Shape& shape, ScalarFor<T> auto value) {
  return detail::filled(shape, static_cast<T>(value));
}

/// 0 throughout.
template <Element T = float>
Tensor<T> zeros(const Shape& shape) {
  return full<T>(shape, 0);
}

/// 1 throughout.
template <Element T = float>
Tensor<T> ones(const Shape& shape) {
  return full<T>(shape, 1);
}

/// Zeros of another tensor's shape and type.
template <class T>
Tensor<T> zeros_like(const Tensor<T>& other) {
  return zeros<T>(other.shape());
}

/// Ones of another tensor's shape and type.
template <class T>
Tensor<T> ones_like(const Tensor<T>& other) {
  return ones<T>(other.shape());
}

/// The identity matrix.
template <Element T = float>
Tensor<T> eye(Index size) {
  Tensor<T> matrix = zeros<T>({size, size});
  T* const elements = matrix.mutable_data();
  for (Index row = 0; row < size; ++row) elements[row * size + row] = 1;
  return matrix;
}

/// The numbers from `start` up to, but without, `end`. Fractions need a real type: `arange<float>(0, 1, 0.1)`.
template <Number T = Index, ScalarFor<T> Start, ScalarFor<T> End, ScalarFor<T> Step = Index>
Tensor<T> arange(Start start, End end, Step step = 1) {
  using Wide = std::conditional_t<Real<T>, double, Index>;
  const auto first = static_cast<Wide>(start);
  const auto gap = static_cast<Wide>(step);
  require(gap != 0, "arange: the step must not be 0");
  const long double count = std::ceil((static_cast<long double>(end) - static_cast<long double>(start)) / gap);
  require(count <= 0x1p56L, "arange: a tensor has at most 2^56 elements, got from ", start, " to ", end, " by ", step);
  return detail::generated<T>({static_cast<Index>(std::max(count, 0.0L))},
                              [=](Index i) { return first + static_cast<Wide>(i) * gap; });
}

template <Number T = Index>
Tensor<T> arange(ScalarFor<T> auto end) {
  return arange<T>(0, end);
}

/// `count` evenly spaced numbers from `first` to `last`.
template <Real T = float>
Tensor<T> linspace(double first, double last, Index count) {
  const double gap = (last - first) / static_cast<double>(std::max<Index>(count - 1, 1));
  Tensor<T> numbers = detail::generated<T>({count}, [=](Index i) { return first + static_cast<double>(i) * gap; });
  if (count > 1) numbers.mutable_data()[count - 1] = static_cast<T>(last);
  return numbers;
}

/// Uniform in [0, 1).
template <Real T = float>
Tensor<T> rand(const Shape& shape) {
  return detail::generated<T>(shape, [key = next_random_key()](Index i) { return key.uniform<T>(i); });
}

/// Standard normal.
template <Real T = float>
Tensor<T> randn(const Shape& shape) {
  Tensor<T> numbers = empty<T>(shape);
  detail::write_all(numbers.mutable_data(), numbers.numel(), detail::normal_numbers(1));
  return numbers;
}

/// Uniform among `low` to `high` - 1.
inline Tensor<Index> randint(Index low, Index high, const Shape& shape) {
  require(low < high, "randint: low must be below high, got ", low, " and ", high);
  return detail::generated<Index>(shape,
                                  [=, key = next_random_key()](Index i) { return low + key.below(high - low, i); });
}

/// A copy of a vector's elements, in row-major order.
template <Element T>
Tensor<T> tensor(const std::vector<T>& values, const Shape& shape) {
  require(checked_numel("tensor", shape) == std::ssize(values), "tensor: shape ", shape, " does not hold ",
          values.size(), " values");
  return detail::generated<T>(shape, [&](Index i) { return values[to_size(i)]; });
}

template <Element T>
Tensor<T> tensor(const std::vector<T>& values) {
  return tensor(values, {values.size()});
}

/// The numbers below `count`, shuffled.
inline Tensor<Index> randperm(Index count) {
  return tensor(next_random_key().permutation(checked_numel("randperm", {count})));
}

/// A tensor written out: `tensor({1, 0.5})`.
template <Element T = float>
Tensor<T> tensor(std::type_identity_t<detail::List<detail::Literal<T>>> values) {
  return detail::generated<T>({values.size()}, [&](Index i) { return values.begin()[i].value; });
}

/// A matrix written out: `tensor<Index>({{1, 2}, {3, 4}})`.
template <Element T = float>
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
  requires Element<std::remove_const_t<T>>
Tensor<std::remove_const_t<T>> from_span(std::span<T, Extent> values, const Shape& shape) {
  require(checked_numel("from_span", shape) == std::ssize(values), "from_span: shape ", shape, " does not hold ",
          values.size(), " values");
  return detail::borrow(values.data(), shape, contiguous_strides(shape));
}

}  // namespace heed
