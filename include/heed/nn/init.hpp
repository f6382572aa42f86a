#pragma once

// New parameters. Each draws its random key now and its memory at first use, so building a model costs nothing, and
// a weight that is tied to another never exists.

#include "heed/ops.hpp"

namespace heed::nn::init {

/// The value throughout.
template <Real T = float>
Tensor<T> constant(const Shape& shape, double value) {
  return heed::detail::deferred<T>("init", shape, heed::detail::one_by_one([value](Index) { return value; }))
      .requires_grad_();
}

/// Uniform between -bound and bound.
template <Real T = float>
Tensor<T> uniform(const Shape& shape, double bound) {
  const auto element = [bound, key = next_random_key()](Index i) { return (2 * key.uniform(i) - 1) * bound; };
  return heed::detail::deferred<T>("init", shape, heed::detail::one_by_one(element)).requires_grad_();
}

/// Normal with mean 0.
template <Real T = float>
Tensor<T> normal(const Shape& shape, double deviation) {
  return heed::detail::deferred<T>("init", shape, heed::detail::normal_numbers(deviation)).requires_grad_();
}

}  // namespace heed::nn::init
