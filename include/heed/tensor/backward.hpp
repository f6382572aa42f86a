#pragma once

#include <queue>

#include "heed/tensor/graph.hpp"

namespace heed {
namespace detail {

/// The nodes that hold a gradient. The latest comes first: all that read its result were later still, and are done.
template <class T>
class BackwardQueue {
 public:
  /// Nodes up to `floor` in the order only gather their gradients, for an outer pass to go on with.
  explicit BackwardQueue(Index floor) : floor_(floor) {}

  bool empty() const { return nodes_.empty(); }

  void push(std::span<const Gradient<T>> gradients) {
    for (const Gradient<T>& gradient : gradients) {
      if (!gradient || !gradient.node->grad.defined() || gradient.node->order <= floor_) continue;
      if (!std::exchange(gradient.node->queued, true)) nodes_.push(gradient);
    }
  }

  /// A leaf comes out owning its gradient, which `a + b` would otherwise leave shared.
  Gradient<T> pop() {
    Gradient<T> next = nodes_.top();
    nodes_.pop();
    next.node->queued = false;
    if (next.node->is_leaf()) next.total();
    return next;
  }

  /// Leaves no half-finished sums in the graph for a later backward to find.
  void abandon() {
    while (!empty()) {
      if (const Gradient<T> next = pop(); !next.node->is_leaf()) next.node->grad = {};
    }
  }

 private:
  struct Earlier {
    bool operator()(const Gradient<T>& a, const Gradient<T>& b) const { return a.node->order < b.node->order; }
  };
  std::priority_queue<Gradient<T>, std::vector<Gradient<T>>, Earlier> nodes_;
  Index floor_;
};

/// `after` gets the order of each op once it has run. All the later ones are then done.
template <class T>
void run_backward(const Tensor<T>& result, Tensor<T> gradient, bool retain_graph, Index floor,
                  FunctionRef<void(Index)> after = {}) {
  const auto guard = no_grad();
  const Gradient<T> root(result);
  root += std::move(gradient);
  BackwardQueue<T> queue(floor);
  queue.push({&root, 1});
  while (!queue.empty()) {
    const std::shared_ptr<Node<T>> node = queue.pop().node;
    if (node->is_leaf()) continue;
    try {
      try {
        node->run(std::move(node->grad));
        if (after) after(node->order);
      } catch (const Error& error) {
        fail("backward of ", node->op, ": ", error.what());
      }
    } catch (...) {
      queue.push(node->inputs());
      queue.abandon();
      throw;
    }
    queue.push(node->inputs());
    if (!retain_graph) node->release();
  }
}

}  // namespace detail

template <class T>
void Tensor<T>::backward(const BackwardOptions& options) const {
  require(numel() == 1, "backward: without a gradient the tensor must have one element, got shape ", shape());
  backward(detail::filled<T>(shape(), 1), options);
}

template <class T>
void Tensor<T>::backward(const Tensor& gradient, const BackwardOptions& options) const {
  static_assert(Real<T>, "only float and double tensors have gradients");
  require(requires_grad(), "backward: the tensor was not computed from any that requires a gradient, or under no_grad");
  require(gradient.shape() == shape(), "backward: the gradient must have shape ", shape(), ", got ", gradient.shape());
  detail::run_backward(*this, gradient.detach(), options.retain_graph, -1);
}

}  // namespace heed
