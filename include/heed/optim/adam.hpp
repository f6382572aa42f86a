#pragma once

#include "heed/optim/optimizer.hpp"

namespace heed::optim {

/// Of `Adam` and `AdamW`.
struct AdamOptions {
  double lr = 1e-3;                      ///< The learning rate.
  double beta1 = 0.9;                    ///< How much of the gradients' mean stays at each step.
  double beta2 = 0.999;                  ///< How much of the mean of the gradients' squares stays at each step.
  double eps = 1e-8;                     ///< Added to the root of that.
  std::optional<double> weight_decay{};  ///< As in PyTorch, it is 0 for Adam and 0.01 for AdamW unless given.
};

/// Adam, whose weight decay is added to the gradient.
template <Real T = float>
class Adam : public Optimizer<T> {
 public:
  Adam(const std::vector<Tensor<T>>& parameters, const AdamOptions& options = {}) : Adam(parameters, options, false) {}

  /// Adds parameters with their own settings.
  void add_group(const std::vector<Tensor<T>>& parameters, const AdamOptions& options) {
    const double decay = options.weight_decay.value_or(decoupled_ ? 0.01 : 0);
    for (const double beta : {options.beta1, options.beta2})
      require(0 <= beta && beta < 1, "Adam: a beta must be at least 0 and below 1, got ", beta);
    require(options.eps > 0 && decay >= 0, "Adam: eps must be positive and weight_decay not negative, got ",
            options.eps, " and ", decay);
    const auto update = [options, decay, decoupled = decoupled_](auto& slot, const T* gradient, double rate, T scale) {
      const auto steps = static_cast<double>(slot.steps);
      const double root = std::sqrt(1 - std::pow(options.beta2, steps));
      const kernels::AdamStep<T> step{scale,
                                      static_cast<T>(decoupled ? 0 : decay),
                                      static_cast<T>(decoupled ? 1 - rate * decay : 1),
                                      static_cast<T>(1 - options.beta1),
                                      static_cast<T>(1 - options.beta2),
                                      static_cast<T>(rate * root / (1 - std::pow(options.beta1, steps))),
                                      static_cast<T>(options.eps * root)};
      kernels::adam_update(step, slot.parameter.numel(), slot.parameter.mutable_data(), gradient,
                           slot.buffers[0].mutable_data(), slot.buffers[1].mutable_data());
    };
    this->add(parameters, {options.lr, 2, update});
  }

 protected:
  Adam(const std::vector<Tensor<T>>& parameters, const AdamOptions& options, bool decoupled) : decoupled_(decoupled) {
    add_group(parameters, options);
  }

 private:
  bool decoupled_;
};

/// Adam, whose weight decay shrinks the weights directly.
template <Real T = float>
class AdamW : public Adam<T> {
 public:
  AdamW(const std::vector<Tensor<T>>& parameters, const AdamOptions& options = {})
      : Adam<T>(parameters, options, true) {}
};

}  // namespace heed::optim
