#pragma once

// Activations and dropout: alone, or as the tail of a linear layer.

#include "heed/tensor.hpp"

namespace heed {

/// What follows a product: y = dropout(activation(z)) + residual. `linear` does it while z is still in the cache.
template <Real T>
struct Tail {
  Activation activation = Activation::none;  ///< It comes first.
  double dropout = 0;                        ///< The rate, whatever the mode: pass `Dropout::active_rate()`.
  Tensor<T> residual{};                      ///< Of the result's shape, or none.
};

namespace detail {

inline void require_dropout_rate(const char* op, double rate) {
  require(0 <= rate && rate <= 1, op, ": the dropout rate must be from 0 to 1, got ", rate);
}

inline kernels::DropoutMask draw_dropout(const char* op, double rate) {
  require_dropout_rate(op, rate);
  return {rate, rate > 0 ? next_random_key() : RandomKey{}};
}

/// A tail with its dropout mask drawn.
template <class T>
struct DrawnTail {
  Activation activation;
  kernels::DropoutMask dropout;

  bool changes_values() const { return activation != Activation::none || dropout; }

  /// Turns the gradient of y into that of z, in place where nobody else holds it.
  Tensor<T> backward(Tensor<T> grad, const Saved<T>& z, const Gradient<T>& dresidual) const {
    dresidual += grad;
    if (!grad.is_contiguous()) grad = copy_of(grad);
    if (!changes_values()) return grad;
    Tensor<T> dz = TensorAccess::exclusive(grad) ? grad : empty<T>(grad.shape());
    const T* const saved = activation == Activation::none ? nullptr : z->data();
    for_rows(grad, [&, out = dz.mutable_data()](Index width, kernels::Block block) {
      kernels::tail_backward(activation, dropout, saved, grad.data(), out, width, block);
    });
    return dz;
  }

  /// A mask has a row for each vector of the last dimension. Without one, short rows may as well be one long row.
  void for_rows(const Tensor<T>& tensor, FunctionRef<void(Index width, kernels::Block)> body) const {
    if (tensor.numel() == 0) return;
    const Index width = dropout && tensor.dim() > 0 ? tensor.size(-1) : tensor.numel();
    kernels::for_blocks(tensor.numel() / width, width, [&](kernels::Block block) { body(width, block); });
  }
};

template <class T>
Tensor<T> checked_residual(const char* op, const Tensor<T>& residual, const Shape& shape) {
  if (!residual.defined()) return residual;
  require(residual.shape() == shape, op, ": the residual must have the result's shape ", shape, ", got ",
          residual.shape());
  return residual.contiguous();
}

template <class T>
const T* data_or_null(const Tensor<T>& tensor) {
  return tensor.defined() ? tensor.data() : nullptr;
}

}  // namespace detail

/// dropout(activation(x)) + residual, in one pass.
template <Real T>
Tensor<T> apply_tail(const Tensor<T>& x, const Tail<T>& tail) {
  const detail::DrawnTail<T> drawn{tail.activation, detail::draw_dropout("dropout", tail.dropout)};
  const Tensor<T> residual = detail::checked_residual("apply_tail", tail.residual, x.shape());
  if (!drawn.changes_values() && !residual.defined()) return x;
  const Tensor<T> z = x.contiguous();
  Tensor<T> y = empty<T>(x.shape());
  drawn.for_rows(y, [&, in = z.data(), added = detail::data_or_null(residual), out = y.mutable_data()](
                        Index width, kernels::Block block) {
    kernels::tail_forward(drawn.activation, drawn.dropout, in, added, out, width, block);
  });
  return detail::record(
      "activation", y, std::tie(z, residual),
      [drawn, z = detail::Saved(tail.activation == Activation::none ? Tensor<T>() : z)](
          auto grad, auto& dz, auto& dresidual) { dz += drawn.backward(std::move(grad), z, dresidual); });
}

/// max(x, 0).
template <Real T>
Tensor<T> relu(const Tensor<T>& x) {
  return apply_tail(x, {.activation = Activation::relu});
}

/// x * Φ(x), where Φ is the standard normal distribution function.
template <Real T>
Tensor<T> gelu(const Tensor<T>& x) {
  return apply_tail(x, {.activation = Activation::gelu});
}

/// GELU as GPT-2 approximates it, with tanh.
template <Real T>
Tensor<T> gelu_tanh(const Tensor<T>& x) {
  return apply_tail(x, {.activation = Activation::gelu_tanh});
}

/// x * sigmoid(x).
template <Real T>
Tensor<T> silu(const Tensor<T>& x) {
  return apply_tail(x, {.activation = Activation::silu});
}

/// Zeroes each element with probability `rate`, and divides the others by 1 - rate.
template <Real T>
Tensor<T> dropout(const Tensor<T>& x, double rate) {
  return apply_tail(x, {.dropout = rate});
}

}  // namespace heed
