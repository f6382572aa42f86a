#pragma once

// Runs the element-wise and reducing kernels on tensors of any strides. Nothing here is recorded.

#include <functional>

#include "heed/kernels/elementwise.hpp"
#include "heed/kernels/reduce.hpp"
#include "heed/tensor/dimension_order.hpp"

namespace heed::detail {

template <class T>
kernels::Strided<const T> read_as(const Shape& shape, const Tensor<T>& tensor) {
  return {tensor.data(), {shape, tensor.shape(), tensor.strides()}};
}

template <class T>
kernels::Strided<T> write_to(Tensor<T>& tensor) {
  return {tensor.mutable_data(), {tensor.shape(), tensor.shape(), tensor.strides()}};
}

/// A loop over runs of elements that applies `function` to registers of them.
template <class T, class Function>
auto by_vec(Function function) {
  return [function](Index count, T* out, const auto*... in) {
    kernels::for_vecs<T>(count, [=](auto at) { at.store(out, function(at.load(in)...)); });
  };
}

/// The same one element at a time, for functions whose types differ. Compilers vectorise bytes, but not `bool`s.
template <class Function>
auto by_element(Function function) {
  return [function]<class Out, class... In>(Index count, Out* out, const In*... in) {
    kernels::for_elements(count, [=](Index i) {
      out[i] = function(reinterpret_cast<const std::conditional_t<sizeof(In) == 1, unsigned char, In>*>(in)[i]...);
    });
  };
}

/// Runs a loop over the inputs, broadcast to `out`.
template <class Out, class... In>
void map_into(Tensor<Out>& out, std::type_identity_t<kernels::Run<Out, In...>> run, const Tensor<In>&... in) {
  kernels::map<Out, In...>(out.numel(), run, write_to(out), read_as(out.shape(), in)...);
}

/// Runs a loop over the inputs, broadcast together. If all the full ones are transposed alike, so is the result.
template <class Out, class... In>
Tensor<Out> map_runs(const char* op, std::type_identity_t<kernels::Run<Out, In...>> run, const Tensor<In>&... in) {
  Shape shape;
  ((shape = broadcast_shapes(op, shape, in.shape())), ...);
  if (!((in.is_contiguous() && in.shape() == shape) || ...)) {
    std::optional<DimensionOrder> order;
    ((order = order || in.shape() != shape ? order : transposed_order(in)), ...);
    if (order && (((*order)(in).is_contiguous() || in.shape() != shape) && ...))
      return order->inverse()(map_runs<Out, In...>(op, run, (*order)(in)...));
  }
  Tensor<Out> out = empty<Out>(shape);
  map_into<Out, In...>(out, run, in...);
  return out;
}

/// Applies a function of registers to the inputs, broadcast together.
template <class Function, Number T, class... Rest>
Tensor<T> map(const char* op, Function function, const Tensor<T>& first, const Tensor<Rest>&... rest) {
  return map_runs<T, T, Rest...>(op, by_vec<T>(function), first, rest...);
}

template <class T>
void add_into(Tensor<T>& sum, const Tensor<T>& addend) {
  map_into<T, T, T>(sum, by_vec<T>(std::plus()), sum, addend);
}

/// Copies `from`, broadcast, to memory that it does not overlap.
template <class T>
void copy_into(Tensor<T>& to, const Tensor<T>& from) {
  const Shape& shape = to.shape();
  const Index last = shape.rank() - 1;
  if constexpr (Real<T>) {
    const bool crossed = last > 0 && from.shape() == shape && to.strides()[last] == 1 && from.strides()[last] > 1;
    for (Index dim = 0; crossed && dim < last; ++dim) {
      if (from.strides()[dim] != 1 || std::min(shape[dim], shape[last]) < 8) continue;
      const Shape others = shape.with(dim, 1).with(last, 1);
      return kernels::transpose_each<T>(others.numel(), {from.data(), shape[last], shape[dim], from.strides()[last]},
                                        {others, others, from.strides()},
                                        {to.mutable_data(), shape[dim], shape[last], to.strides()[dim]},
                                        {others, others, to.strides()});
    }
  }
  kernels::copy<T>(to.numel(), write_to(to), read_as(shape, from));
}

template <class T>
Tensor<T> copy_of(const Tensor<T>& tensor) {
  Tensor<T> copy = empty<T>(tensor.shape());
  copy_into(copy, tensor);
  return copy;
}

template <class T>
Tensor<T> filled(const Shape& shape, T value) {
  Tensor<T> tensor = empty<T>(shape);
  parallel_for(tensor.numel(), kernels::elementwise_grain,
               [data = tensor.mutable_data(), value](Index begin, Index end) {
                 kernels::fill(data + begin, end - begin, value);
               });
  return tensor;
}

/// Reduces each dimension in which `shape`, aligned at the end, has size 1 or none. It is the reverse of broadcasting.
template <class Op, class T>
Tensor<T> reduce_to(const Shape& shape, const Tensor<T>& tensor) {
  if (const std::optional<DimensionOrder> order = transposed_order(tensor)) {
    const Tensor<T> reduced = order->inverse()(reduce_to<Op>((*order)(shape), (*order)(tensor)));
    return TensorAccess::reshaped(reduced.is_contiguous() ? reduced : copy_of(reduced), shape);
  }
  Shape sizes = tensor.shape();
  const auto reduces = [&, extra = sizes.rank() - shape.rank()](Index dim) {
    return dim < extra || shape[dim - extra] == 1;
  };
  Tensor<T> rest = tensor.is_contiguous() && tensor.numel() != shape.numel() ? tensor : copy_of(tensor);
  for (Index first = 0; first < sizes.rank(); ++first) {
    Index count = 1;  // Neighbouring dimensions go in one pass.
    Index last = first;
    for (; last < sizes.rank() && reduces(last); ++last) count *= std::exchange(sizes[last], 1);
    if (count == 1) continue;
    Tensor<T> reduced = empty<T>(sizes);
    kernels::reduce<Op>(rest.data(), sizes.numel(0, first), count, sizes.numel(last), reduced.mutable_data());
    rest = reduced;
  }
  return TensorAccess::reshaped(rest, shape);
}

}  // namespace heed::detail
