#pragma once

#include <array>
#include <typeinfo>

#include "heed/ops/matmul.hpp"
#include "heed/ops/quantize.hpp"
#include "heed/ops/tail.hpp"

namespace heed {

/// What `linear` takes beside its input.
template <Real T>
struct Projection {
  Tensor<T> weight;  ///< [out, in]
  Tensor<T> bias{};  ///< [out], or none
  Tail<T> tail{};    ///< What follows the product.
};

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
struct WeightProduct {
  const Tensor<T>* weight = nullptr;
  const T* bias = nullptr;
  T* out = nullptr;
  FunctionRef<void(kernels::Block)> finish{};
};

/// Weights of one format meet the input together.
template <class T, std::size_t Count>
void project(kernels::Matrix<const T> x, const std::array<WeightProduct<T>, Count>& all) {
  std::array<CompactMatrix::Product, Count> compact{};
  std::array<kernels::Product<T>, Count> plain;
  std::size_t compacts = 0;
  std::size_t plains = 0;
  for (const auto& [weight, bias, out, finish] : all) {
    if constexpr (std::same_as<T, float>) {
      if (const CompactMatrix* matrix = compact_of(*weight)) {
        const CompactMatrix::Product product{matrix, bias, out, finish};
        const bool joins = compacts == 0 || typeid(*matrix) == typeid(*compact[0].weight);
        joins ? void(compact[compacts++] = product) : matrix->multiply(x.data, x.rows, {&product, 1});
        continue;
      }
    }
    plain[plains++] = {
        x, first_matrix(*weight).transposed(), {out, x.rows, weight->size(0)}, {bias}, current_precision(), finish};
  }
  if constexpr (std::same_as<T, float>) {
    if (compacts > 0) compact[0].weight->multiply(x.data, x.rows, {compact.data(), compacts});
  }
  if (plains > 0) kernels::products<T>({plain.data(), plains});
}

template <class T>
void project(kernels::Matrix<const T> x, const Tensor<T>& weight, const T* bias, kernels::Matrix<T> out) {
  project(x, std::array{WeightProduct<T>{&weight, bias, out.data}});
}

/// Writes or adds a product to a gradient.
template <class T>
void product_into(kernels::Destination<T> to, kernels::Matrix<const T> left, kernels::Matrix<const T> right,
                  Precision precision) {
  const kernels::Matrix<T> out{to.data, left.rows, right.columns};
  kernels::product<T>({left, right, out, kernels::addend_if(to.accumulate, out), precision});
}

/// A `linear` of a contiguous input, from its checks to its record. Its product is left to the caller.
template <class T>
class PendingLinear {
 public:
  PendingLinear(const Tensor<T>& x, const Tensor<T>& weight, const Tensor<T>& bias, const Tail<T>& tail) {
    require_linear_shapes("linear", x, weight, bias);
    w_ = readable_as_matrices(weight);
    b_ = contiguous_if_any(bias);
    width_ = w_.size(0);
    y_ = empty<T>(x.shape().with(x.dim() - 1, width_));
    residual_ = checked_residual("linear", tail.residual, y_.shape());
    drawn_ = {tail.activation, draw_dropout("linear", tail.dropout)};
    // Backward needs the activation's input z. ReLU's result has the same sign, and stands in for it.
    needs_z_ = tail.activation != Activation::none && recording(x, w_, b_, residual_);
    const bool y_tells = tail.activation == Activation::relu && !residual_.defined();
    z_ = needs_z_ && !y_tells ? empty<T>(y_.shape()) : y_;
    z_data_ = z_.mutable_data();
    y_data_ = y_.mutable_data();
    residual_data_ = data_or_null(residual_);
  }

  WeightProduct<T> product() const {
    using Finish = FunctionRef<void(kernels::Block)>;
    return {&w_, data_or_null(b_), z_data_, drawn_.changes_values() || residual_.defined() ? Finish(*this) : Finish()};
  }

  /// Applies the tail to a part of the product.
  void operator()(kernels::Block block) const {
    kernels::tail_forward<T>(drawn_.activation, drawn_.dropout, z_data_, residual_data_, y_data_, width_, block);
  }

  Tensor<T> result(const Tensor<T>& x) const {
    if (!recording(x, w_, b_, residual_)) return y_;
    return record("linear", y_, std::tie(x, w_, b_, residual_),
                  [drawn = drawn_, precision = current_precision(), x = saved_for(w_, x), w = saved_for(x, w_),
                   z = Saved(needs_z_ ? z_.detach() : Tensor<T>())](auto grad, auto& dx, auto& dweight, auto& dbias,
                                                                    auto& dresidual) {
                    const Tensor<T> dz = drawn.backward(std::move(grad), z, dresidual);
                    if (dbias) dbias += reduce_to<kernels::Sum>(dbias.shape(), dz);
                    if (dweight) product_into(dweight.destination(), rows_of(dz).transposed(), rows_of(*x), precision);
                    if (dx) product_into(dx.destination(), rows_of(dz), first_matrix(in_floats(*w)), precision);
                  });
  }

 private:
  Tensor<T> w_;
  Tensor<T> b_;
  Tensor<T> residual_;
  Tensor<T> z_;
  Tensor<T> y_;
  bool needs_z_;
  DrawnTail<T> drawn_{};
  Index width_;
  T* z_data_;
  T* y_data_;
  const T* residual_data_;
};

}  // namespace detail

/// x * weight^T + bias, then the tail. x is [..., in] and the weight [out, in]; the bias [out] may be left out.
template <Real T>
Tensor<T> linear(const Tensor<T>& input, const Tensor<T>& weight, const Tensor<T>& bias = {},
                 const Tail<T>& tail = {}) {
  const Tensor<T> x = input.contiguous();
  const detail::PendingLinear<T> pending(x, weight, bias, tail);
  detail::project(detail::rows_of(x), std::array{pending.product()});
  return pending.result(x);
}

/// Several `linear`s of one input: `auto [q, k] = linears<float, 2>(x, {{wq, bq}, {wk, bk}})`. With few rows that is
/// faster than one after another, since the input is packed once and the threads meet once.
template <Real T, std::size_t Count>
std::array<Tensor<T>, Count> linears(const Tensor<T>& input, const Projection<T> (&all)[Count]) {
  const Tensor<T> x = input.contiguous();
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    const detail::PendingLinear<T> pending[]{{x, all[I].weight, all[I].bias, all[I].tail}...};
    detail::project(detail::rows_of(x), std::array{pending[I].product()...});
    return std::array{pending[I].result(x)...};
  }(std::make_index_sequence<Count>{});
}

}  // namespace heed
