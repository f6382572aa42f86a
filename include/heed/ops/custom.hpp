#pragma once

#include <functional>

#include "heed/tensor.hpp"

namespace heed {

/// An op of your own. `forward()` computes the result, and `backward(grad)` a gradient for each input, in a vector;
/// an undefined one is skipped. Neither is recorded. The name, a literal, appears in errors.
///
///     custom_op<T>("cube", {x}, [&] { return x * x * x; },
///                  [x](const Tensor<T>& grad) { return std::vector{grad * 3 * x * x}; });
template <Real T>
Tensor<T> custom_op(const char* name, const std::vector<Tensor<T>>& inputs,
                    std::type_identity_t<FunctionRef<Tensor<T>()>> forward,
                    std::type_identity_t<std::function<std::vector<Tensor<T>>(const Tensor<T>&)>> backward) {
  const Tensor<T> result = [&] {
    const auto guard = no_grad();
    return forward().detach();
  }();
  std::vector<detail::Saved<T>> saved(inputs.begin(), inputs.end());
  saved.emplace_back(result.detach());
  return detail::record(name, result, inputs, [saved, backward = std::move(backward)](const Tensor<T>& grad, auto& to) {
    for (const detail::Saved<T>& tensor : saved) *tensor;  // Whichever of them `backward` reads must be unchanged.
    const std::vector<Tensor<T>> gradients = backward(grad);
    require(gradients.size() == to.size(), "expected a gradient for each of ", to.size(), " inputs, got ",
            gradients.size());
    for (std::size_t i = 0; i < to.size(); ++i) {
      if (!to[i] || !gradients[i].defined()) continue;
      const Shape& shape = gradients[i].shape();
      require(broadcast_shapes("its gradient", shape, to[i].shape()) == shape, "input ", i, " has shape ",
              to[i].shape(), ", got a gradient of ", shape);
      to[i] += gradients[i].detach();
    }
  });
}

/// The same for one input, whose gradient `backward(grad)` gives.
template <Real T>
Tensor<T> custom_op(const char* name, const Tensor<T>& input, std::type_identity_t<FunctionRef<Tensor<T>()>> forward,
                    std::type_identity_t<std::function<Tensor<T>(const Tensor<T>&)>> backward) {
  return custom_op<T>(name, std::vector{input}, forward,
                      [one = std::move(backward)](const Tensor<T>& grad) { return std::vector{one(grad)}; });
}

}  // namespace heed
