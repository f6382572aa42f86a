#pragma once

#include "heed/tensor.hpp"

namespace heed {
namespace detail {

/// The tensor itself if the product can read its last two dimensions where they are, or else a copy.
template <class T>
Tensor<T> readable_as_matrices(const Tensor<T>& x) {
  const Index last = x.dim() - 1;
  return x.is_contiguous() || x.strides()[last] == 1 || x.strides()[last - 1] == 1 ? x : x.clone();
}

/// The first matrix of such a tensor.
template <class T>
kernels::Matrix<const T> first_matrix(const Tensor<T>& x) {
  const Index last = x.dim() - 1;
  if (x.is_contiguous()) return {x.data(), x.shape()[last - 1], x.shape()[last]};
  return {x.data(), x.shape()[last - 1], x.shape()[last], x.strides()[last - 1], x.strides()[last]};
}

inline Shape batch_of(const Shape& shape) { return shape.without(shape.rank() - 1).without(shape.rank() - 2); }

/// A tensor of matrices as a factor of a product.
template <class T>
struct Factor {
  Tensor<T> tensor;
  kernels::Matrix<const T> first;

  Factor(const Tensor<T>& x, bool transposed) : tensor(readable_as_matrices(x)), first(first_matrix(tensor)) {
    if (transposed) first = first.transposed();
  }
};

/// Multiplies the matrices of two factors, broadcast to `batch`, into contiguous memory.
template <class T>
void multiply_batch(const Shape& batch, const Factor<T>& a, const Factor<T>& b, kernels::Destination<T> out,
                    Precision precision) {
  const Index rows = a.first.rows;
  const Index columns = b.first.columns;
  const auto multiply = [&](Index index, Index a_offset, Index b_offset) {
    const kernels::Matrix<T> result{out.data + index * rows * columns, rows, columns};
    kernels::Product<T> product{a.first, b.first, result, kernels::addend_if(out.accumulate, result), precision};
    product.left.data += a_offset;
    product.right.data += b_offset;
    kernels::product(product);
  };
  const Index count = batch.numel();
  if (count == 1) return multiply(0, 0, 0);
  const kernels::Layout a_layout(batch, batch_of(a.tensor.shape()), a.tensor.strides());
  const kernels::Layout b_layout(batch, batch_of(b.tensor.shape()), b.tensor.strides());
  // Threads take whole products, unless those are few and large enough to share.
  const Index terms = (rows + 1) * round_up(columns + 1, 16) * (a.first.columns + 8);
  const bool share = count < 4 * available_threads() && terms > 16 * kernels::terms_per_task;
  parallel_for(count, share ? count + 1 : ceil_div(kernels::terms_per_task, terms), [&](Index begin, Index end) {
    for (Index index = begin; index < end; ++index) multiply(index, a_layout.offset(index), b_layout.offset(index));
  });
}

template <class T>
Tensor<T> multiply_matrices(const Tensor<T>& a, const Tensor<T>& b) {
  Shape shape = broadcast_shapes("matmul", batch_of(a.shape()), batch_of(b.shape()));
  const Shape batch = shape;
  shape.push_back(a.size(-2));
  shape.push_back(b.size(-1));
  Tensor<T> y = empty<T>(shape);
  const Precision precision = current_precision();
  multiply_batch<T>(batch, {a, false}, {b, false}, {y.mutable_data()}, precision);
  return record("matmul", std::move(y), std::tie(a, b),
                [precision, a = saved_for(b, a), b = saved_for(a, b)](auto grad, auto& da, auto& db) {
                  const auto send = [&, outer = batch_of(grad.shape())](const Gradient<T>& to, const Factor<T>& left,
                                                                        const Factor<T>& right) {
                    if (batch_of(to.shape()) == outer)
                      return multiply_batch(outer, left, right, to.destination(), precision);
                    Tensor<T> each = empty<T>(
                        grad.shape().with(outer.rank(), left.first.rows).with(outer.rank() + 1, right.first.columns));
                    multiply_batch<T>(outer, left, right, {each.mutable_data()}, precision);
                    to += std::move(each);
                  };
                  if (da) send(da, {grad, false}, {*b, true});
                  if (db) send(db, {*a, true}, {grad, false});
                });
}

}  // namespace detail

/// The matrix product of the last two dimensions; the others broadcast. A vector is a row on the left and a column on
/// the right.
template <Real T>
Tensor<T> matmul(const Tensor<T>& a, const Tensor<T>& b) {
  require(a.dim() > 0 && b.dim() > 0, "matmul: both tensors must have a dimension, got ", a.shape(), " and ",
          b.shape());
  require(a.size(-1) == b.size(b.dim() == 1 ? 0 : -2), "matmul: inner sizes must agree, got ", a.shape(), " and ",
          b.shape());
  if (b.dim() == 1) return matmul(a, b.unsqueeze(1)).squeeze(-1);
  if (a.dim() == 1) return matmul(a.unsqueeze(0), b).squeeze(-2);
  if (a.dim() > 2 && b.dim() == 2) {  // One tall product, in place of many short ones.
    return detail::multiply_matrices(a.flatten(0, -2), b).reshape(a.shape().with(a.dim() - 1, b.size(1)));
  }
  return detail::multiply_matrices(a, b);
}

}  // namespace heed
