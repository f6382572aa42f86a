#pragma once

// Activation checkpointing.

#include <cstring>
#include <functional>
#include <unordered_set>

#include "heed/tensor.hpp"

namespace heed {
namespace detail {

/// The nodes that the ops after `floor` read from those up to it, leaves included.
template <class T>
std::vector<Gradient<T>> inputs_from_before(Index floor, const Gradient<T>& result) {
  std::vector<Gradient<T>> outside;
  std::unordered_set<Node<T>*> seen;
  for (std::vector pending{result}; !pending.empty();) {
    const Gradient<T> next = pending.back();
    pending.pop_back();
    if (!next || !seen.insert(next.node.get()).second) continue;
    if (next.node->order <= floor) {
      outside.push_back(next);
    } else {
      pending.insert(pending.end(), next.node->inputs().begin(), next.node->inputs().end());
    }
  }
  return outside;
}

}  // namespace detail

/// Gives `function()`, but keeps none of what its ops saved: backward calls it again, with the same random numbers and
/// precision. That trades a second forward for memory. The gradients are the same, and reach all that it captures.
/// Capture tensors by value; what it captures by reference must last until backward.
template <std::invocable Function, Real T = typename std::invoke_result_t<Function>::Element>
Tensor<T> recompute(Function function) {
  const Index floor = detail::recorded_ops;
  const RandomState random = random_state();
  Tensor<T> first = function();
  const detail::Gradient<T> root(first);
  if (!root || root.node->order <= floor) return first;

  const Tensor<T> result = first.detach().contiguous();
  const auto backward = [=, precision = current_precision(), result = detail::Saved(result.detach())](
                            const Tensor<T>& grad, auto& /*to*/) {
    const auto recorded = enable_grad();
    const auto as_before = autocast(precision);
    const Index new_floor = detail::recorded_ops;
    const RandomState now = random_state();
    set_random_state(random);
    const Tensor<T> again = function();
    set_random_state(now);
    require(again.shape() == result->shape() &&
                std::memcmp(again.detach().contiguous().data(), result->data(), result->span().size_bytes()) == 0,
            "the function gave another result the second time; something that it reads has changed since forward");
    detail::run_backward(again, grad, false, new_floor);
  };
  detail::attach("recompute", result, detail::inputs_from_before(floor, root),
                 std::function<void(const Tensor<T>&, std::vector<detail::Gradient<T>>&)>(backward));
  return result;
}

}  // namespace heed
