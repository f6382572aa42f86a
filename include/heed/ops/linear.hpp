#pragma once

#include "heed/ops/matmul.hpp"
#include "heed/ops/quantize.hpp"
#include "heed/ops/tail.hpp"

namespace heed {
namespace detail {

/// A contiguous tensor as a matrix with a row for each vector of its last dimension.
template <class T>
kernels::Matrix<const T> rows_of(const Tensor<T>& x) {
  return {x.data(), x.shape().numel(0, x.dim() - 1), x.shape().back()};
}

template <class T>
void require_linear_shapes(const char* op, const Tensor<T>& x, const Tensor<T>& weight, const Tensor<T>& bias) {
  require(weight.dim() == 2 && x.dim() > 0 && x.size(-1) == weight.size(1), op,
          ": an input [..., in] needs a weight [out, in], got ", x.shape(), " and ", weight.shape());
  if (bias.defined())
    require(bias.shape() == Shape{weight.size(0)}, op, ": a weight ", weight.shape(), " does not fit a bias ",
            bias.shape());
}

template <class T>
Tensor<T> contiguous_if_any(const Tensor<T>& tensor) {
  return tensor.defined() ? tensor.contiguous() : tensor;
}

/// out = x * weight^T + bias, for a weight in any format.
template <class T>
void project(kernels::Matrix<const T> x, const Tensor<T>& weight, const T* bias, kernels::Matrix<T> out,
             FunctionRef<void(kernels::Block)> finish = {}) {
  if constexpr (std::same_as<T, float>) {
    if (const CompactMatrix* matrix = compact_of(weight)) {
      return matrix->multiply(x.data, x.rows, bias, out.data, [&](Index row, Index rows, Index column, Index columns) {
        if (finish) finish({row, rows, column, columns});
      });
    }
  }
  kernels::product<T>({x, first_matrix(weight).transposed(), out, {bias}, current_precision(), finish});
}

/// Writes or adds a product to a gradient.
template <class T>
void product_into(kernels::Destination<T> to, kernels::Matrix<const T> left, kernels::Matrix<const T> right,
                  Precision precision) {
  const kernels::Matrix<T> out{to.data, left.rows, right.columns};
  kernels::product<T>({left, right, out, kernels::addend_if(to.accumulate, out), precision});
}

}  // namespace detail

/// x * weight^T + bias, then the tail. x is [..., in] and the weight [out, in]; the bias [out] may be left out.
template <Real T>
Tensor<T> linear(const Tensor<T>& input, const Tensor<T>& weight, const Tensor<T>& bias = {},
                 const Tail<T>& tail = {}) {
  detail::require_linear_shapes("linear", input, weight, bias);
  const Tensor<T> x = input.contiguous();
  const Tensor<T> w = detail::readable_as_matrices(weight);
  const Tensor<T> b = detail::contiguous_if_any(bias);
  const Index width = w.size(0);
  Tensor<T> y = empty<T>(x.shape().with(x.dim() - 1, width));
  const Tensor<T> residual = detail::checked_residual("linear", tail.residual, y.shape());
  const detail::DrawnTail<T> drawn{tail.activation, detail::draw_dropout("linear", tail.dropout)};

  // Backward needs the activation's input z. ReLU's result has the same sign, and stands in for it.
  const bool needs_z = tail.activation != Activation::none && detail::recording(x, w, b, residual);
  const bool y_tells = tail.activation == Activation::relu && !residual.defined();
  Tensor<T> z = needs_z && !y_tells ? empty<T>(y.shape()) : y;

  const kernels::Matrix<T> out{z.mutable_data(), detail::rows_of(x).rows, width};
  const auto finish = [&, added = detail::data_or_null(residual), result = y.mutable_data()](kernels::Block block) {
    kernels::tail_forward<T>(drawn.activation, drawn.dropout, out.data, added, result, width, block);
  };
  using Finish = FunctionRef<void(kernels::Block)>;
  detail::project(detail::rows_of(x), w, detail::data_or_null(b), out,
                  drawn.changes_values() || residual.defined() ? Finish(finish) : Finish());

  return detail::record("linear", y, std::tie(x, w, b, residual),
                        [drawn, precision = current_precision(), x = detail::saved_for(w, x),
                         w = detail::saved_for(x, w), z = detail::Saved(needs_z ? z.detach() : Tensor<T>())](
                            auto grad, auto& dx, auto& dweight, auto& dbias, auto& dresidual) {
                          const Tensor<T> dz = drawn.backward(std::move(grad), z, dresidual);
                          if (dbias) dbias += detail::reduce_to<kernels::Sum>(dbias.shape(), dz);
                          if (dweight)
                            detail::product_into(dweight.destination(), detail::rows_of(dz).transposed(),
                                                 detail::rows_of(*x), precision);
                          if (dx)
                            detail::product_into(dx.destination(), detail::rows_of(dz),
                                                 detail::first_matrix(detail::in_floats(*w)), precision);
                        });
}

}  // namespace heed
