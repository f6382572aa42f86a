#pragma once

#include <unordered_map>

#include "heed/tensor/backward.hpp"

namespace heed {

/// `loss.backward()`, which calls `ready(i)` once for each of the parameters, as soon as its gradient is complete.
/// For one that the loss does not depend on, that is at the start.
template <Real T>
void backward_with_hook(const Tensor<T>& loss, const std::vector<Tensor<T>>& parameters,
                        FunctionRef<void(std::size_t)> ready) {
  require(loss.numel() == 1 && loss.requires_grad(),
          "backward_with_hook: the loss must have one element and require a gradient, got shape ", loss.shape());
  // Backward runs the latest op first, so a gradient is complete after the earliest op that reads its tensor.
  std::unordered_map<const detail::Node<T>*, Index> first_reader;
  for (std::vector pending{detail::Gradient<T>(loss).node.get()}; !pending.empty();) {
    detail::Node<T>* const node = pending.back();
    pending.pop_back();
    for (const detail::Gradient<T>& input : node->inputs()) {
      if (!input) continue;
      const auto [entry, is_new] = first_reader.emplace(input.node.get(), node->order);
      entry->second = std::min(entry->second, node->order);
      if (is_new) pending.push_back(input.node.get());
    }
  }
  std::priority_queue<std::pair<Index, std::size_t>> waiting;
  for (const Tensor<T>& parameter : parameters) {
    const auto found = first_reader.find(detail::Gradient<T>(parameter).node.get());
    waiting.emplace(found == first_reader.end() ? std::numeric_limits<Index>::max() : found->second, waiting.size());
  }
  const auto after = [&](Index order) {
    for (; !waiting.empty() && waiting.top().first >= order; waiting.pop()) ready(waiting.top().second);
  };
  detail::run_backward(loss, detail::filled<T>(loss.shape(), 1), false, -1, after);
  after(0);
}

}  // namespace heed
