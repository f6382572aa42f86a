#pragma once

#include <string>

#include "heed/ops/reduce.hpp"

namespace heed {

/// How `gradcheck` takes differences, and what it lets pass.
struct GradcheckOptions {
  double step = 1e-6;  ///< To each side.
  double rtol = 1e-5;  ///< A share of the expected value.
  double atol = 1e-7;  ///< Added to that.
};

/// True if the gradients agreed. Otherwise it says where they first did not.
struct GradcheckResult {
  std::string mismatch{};  ///< Empty if there was none.

  /// Whether the gradients agreed.
  explicit operator bool() const { return mismatch.empty(); }
  /// Prints the verdict.
  friend std::ostream& operator<<(std::ostream& out, const GradcheckResult& result) {
    return out << (result ? "gradients agree" : result.mismatch);
  }
};

/// Compares backward with central differences, for each element of each input. `function()` computes a tensor from
/// the inputs, which are leaves with any strides, such as a module's parameters. Their gradients are dropped.
///
/// The result is reduced with fixed random weights, and each call replays the same random numbers, so dropout is fine.
template <std::same_as<double> T = double>
GradcheckResult gradcheck(std::type_identity_t<FunctionRef<Tensor<T>()>> function, std::vector<Tensor<T>> inputs,
                          const GradcheckOptions& options = {}) {
  const auto score = [&, random = random_state()] {
    set_random_state(random);
    const Tensor<T> result = function();
    return sum(result * detail::generated<T>(result.shape(), [](Index i) { return RandomKey{}.uniform(i) + 0.5; }));
  };
  for (Tensor<T>& input : inputs) input.requires_grad_().zero_grad();
  const auto recorded = enable_grad();
  if (const Tensor<T> total = score(); total.requires_grad()) total.backward();

  const auto unrecorded = no_grad();
  GradcheckResult result;
  for (std::size_t which = 0; which < inputs.size(); ++which) {
    Tensor<T>& input = inputs[which];
    const kernels::Layout layout(input.shape(), input.shape(), input.strides());
    for (Index i = 0; result && i < input.numel(); ++i) {
      const auto score_at = [&](T shift) {
        T& element = input.mutable_data()[layout.offset(i)];
        const detail::Scoped moved(element, element + shift);
        return score().item();
      };
      const T expected = (score_at(options.step) - score_at(-options.step)) / (2 * options.step);
      const T computed = input.grad().defined() ? input.grad().data()[i] : 0;
      if (std::abs(computed - expected) <= options.atol + options.rtol * std::abs(expected)) continue;
      result.mismatch =
          to_text("input ", which, ", element ", i, ": backward gives ", computed, " but differences give ", expected);
    }
  }
  for (Tensor<T>& input : inputs) input.zero_grad();
  return result;
}

}  // namespace heed
