#pragma once

#include "heed/ops.hpp"

namespace heed::optim {

/// The Euclidean norm of all the gradients together. It is finite whenever they are, if they are floats.
template <Real T>
double grad_norm(const std::vector<Tensor<T>>& parameters) {
  double squares = 0;
  for (const Tensor<T>& parameter : parameters) {
    if (const Tensor<T> gradient = parameter.grad(); gradient.defined())
      squares += kernels::sum_of_squares(gradient.data(), gradient.numel());
  }
  return std::sqrt(squares);
}

/// Scales the gradients down to a norm of at most `max_norm`, and gives the norm that they had.
/// A gradient that is not finite is an error, so that it never reaches the weights.
template <Real T>
double clip_grad_norm(const std::vector<Tensor<T>>& parameters, double max_norm) {
  require(max_norm > 0, "clip_grad_norm: max_norm must be positive, got ", max_norm);
  const double norm = grad_norm(parameters);
  require(std::isfinite(norm), "clip_grad_norm: the gradients must be finite, got a norm of ", norm);
  for (const Tensor<T>& parameter : parameters) {
    if (norm > max_norm && parameter.grad().defined()) parameter.grad() *= max_norm / norm;
  }
  return norm;
}

}  // namespace heed::optim
