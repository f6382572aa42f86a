#pragma once

#include "heed/optim/optimizer.hpp"

namespace heed::optim {

/// Of `SGD`.
struct SGDOptions {
  double lr = 1e-3;         ///< The learning rate.
  double momentum = 0;      ///< How much of the last direction stays.
  double weight_decay = 0;  ///< This share of each weight is added to its gradient.
  bool nesterov = false;    ///< Looks one step of momentum ahead.
};

/// Stochastic gradient descent, with PyTorch's form of momentum.
template <Real T = float>
class SGD : public Optimizer<T> {
 public:
  SGD(const std::vector<Tensor<T>>& parameters, const SGDOptions& options = {}) { add_group(parameters, options); }

  /// Adds parameters with their own settings.
  void add_group(const std::vector<Tensor<T>>& parameters, const SGDOptions& options) {
    require(options.momentum >= 0 && options.weight_decay >= 0,
            "SGD: momentum and weight_decay must not be negative, got ", options.momentum, " and ",
            options.weight_decay);
    const auto update = [options](auto& slot, const T* gradient, double rate, T scale) {
      const kernels::SgdStep<T> step{scale, static_cast<T>(options.weight_decay), static_cast<T>(options.momentum),
                                     static_cast<T>(rate), options.nesterov};
      kernels::sgd_update(step, slot.parameter.numel(), slot.parameter.mutable_data(), gradient,
                          options.momentum > 0 ? slot.buffers[0].mutable_data() : nullptr);
    };
    this->add(parameters, {options.lr, options.momentum > 0 ? 1U : 0U, update});
  }
};

}  // namespace heed::optim
