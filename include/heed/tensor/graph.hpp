#pragma once

// How an op joins the graph: it computes its result, and `record`s a function that passes gradients to its inputs.

#include <array>
#include <atomic>
#include <optional>
#include <tuple>

#include "heed/core/scoped.hpp"
#include "heed/tensor/compute.hpp"

namespace heed {
namespace detail {
inline thread_local bool grad_enabled = true;
}  // namespace detail

/// Whether this thread records ops.
inline bool is_grad_enabled() { return detail::grad_enabled; }

/// Stops this thread from recording ops until the result is destroyed: `auto guard = heed::no_grad();`.
inline detail::Scoped<bool> no_grad() { return {detail::grad_enabled, false}; }

/// Records ops again, inside `no_grad`.
inline detail::Scoped<bool> enable_grad() { return {detail::grad_enabled, true}; }

namespace detail {

template <class T>
class Gradient;

/// A tensor's place in the graph. This base is a leaf.
template <class T>
struct Node {
  Shape shape;
  Tensor<T> grad;
  const char* op = nullptr;
  Index order = 0;  // Larger than that of every input; 0 for a leaf.
  bool frozen = false;
  bool queued = false;

  explicit Node(const Shape& sizes) : shape(sizes) {}
  virtual ~Node() = default;

  bool is_leaf() const { return order == 0; }
  virtual std::span<Gradient<T>> inputs() { return {}; }
  virtual void run(Tensor<T> /*grad*/) {}
  /// Frees what the op saved.
  virtual void release() {}
};

/// Where an op's backward sends the gradient of one input. It is false if the input needs none.
template <class T>
class Gradient {
 public:
  Gradient() = default;
  explicit Gradient(const Tensor<T>& input) {
    if (input.defined() && input.requires_grad()) node = TensorAccess::node(input);
  }

  explicit operator bool() const { return node != nullptr; }
  const Shape& shape() const { return node->shape; }

  /// Adds a gradient, summed over the dimensions along which the input was broadcast. The first is kept, not copied.
  void operator+=(Tensor<T> addend) const {
    if (!node) return;
    if (addend.shape() != shape()) addend = reduce_to<kernels::Sum>(shape(), addend);
    Tensor<T>& sum = node->grad;
    if (!sum.defined()) return void(sum = std::move(addend));
    if (!TensorAccess::exclusive(sum)) std::swap(sum, addend);
    add_into(total(), addend);
  }

  /// Contiguous memory for a kernel to write or add the whole gradient to, before anything else is added here.
  kernels::Destination<T> destination() const {
    if (!node) return {};
    const bool accumulate = node->grad.defined();
    if (!accumulate) node->grad = empty<T>(shape());
    return {total().mutable_data(), accumulate};
  }

  /// The contiguous sum so far, or zeros, for an op that adds to only some of it.
  Tensor<T>& total() const {
    Tensor<T>& sum = node->grad;
    if (!sum.defined()) sum = filled<T>(shape(), 0);
    if (!TensorAccess::exclusive(sum)) sum = copy_of(sum);
    return sum;
  }

  std::shared_ptr<Node<T>> node;
};

/// A tensor that backward will read, and which must not change in place until then.
template <class T>
class Saved {
 public:
  explicit Saved(Tensor<T> tensor = {})
      : tensor_(std::move(tensor)), version_(tensor_.defined() ? TensorAccess::storage(tensor_).version : 0) {}

  const Tensor<T>& operator*() const {
    if (tensor_.defined() && TensorAccess::storage(tensor_).version != version_) {
      fail("a tensor of shape ", tensor_.shape(), " was changed in place after it was used; change a clone instead");
    }
    return tensor_;
  }
  const Tensor<T>* operator->() const { return &**this; }

 private:
  Tensor<T> tensor_;
  Index version_;
};

/// Lets go of a node without recursion: what dies with it waits in a queue, so a chain of any length fits the stack.
inline void drop(std::shared_ptr<void> node) {
  static thread_local std::vector<std::shared_ptr<void>>* dying = nullptr;
  if (node.use_count() != 1) return;
  if (dying != nullptr) {
    try {
      return dying->push_back(std::move(node));
    } catch (const std::bad_alloc&) {
      return;  // Destructors call this, so without memory to wait in, the node dies here.
    }
  }
  std::vector<std::shared_ptr<void>> queue;
  const Scoped outermost(dying, &queue);
  for (node.reset(); !queue.empty(); node.reset()) {
    node = std::move(queue.back());
    queue.pop_back();
  }
}

inline std::atomic<Index> recorded_ops = 0;

template <class T, class Inputs, class Backward>
struct Operation final : Node<T> {
  Inputs gradients;
  std::optional<Backward> backward;

  Operation(const char* name, const Shape& sizes, Inputs&& to, Backward&& function)
      : Node<T>(sizes), gradients(std::move(to)), backward(std::move(function)) {
    this->op = name;
    this->order = recorded_ops.fetch_add(1, std::memory_order_relaxed) + 1;
  }
  ~Operation() override { release(); }

  std::span<Gradient<T>> inputs() override { return gradients; }

  void run(Tensor<T> gradient) override {
    if (!backward) fail("an earlier backward freed this graph; give that one {.retain_graph = true}");
    Backward& function = *backward;
    if constexpr (requires { std::tuple_size<Inputs>::value; }) {
      std::apply([&](const auto&... to) { function(std::move(gradient), to...); }, gradients);
    } else {
      function(std::move(gradient), gradients);
    }
  }

  void release() override {
    backward.reset();  // First, so that the saved inputs' nodes die through `drop`.
    for (Gradient<T>& input : gradients) drop(std::move(input.node));
  }
};

/// Whether an op on these inputs is recorded.
template <class... T>
bool recording(const Tensor<T>&... inputs) {
  return grad_enabled && ((inputs.defined() && inputs.requires_grad()) || ...);
}

/// Saves a tensor only if the gradient that reads it, that of `input`, is wanted.
template <class T>
Saved<T> saved_for(const Tensor<T>& input, const Tensor<T>& tensor) {
  return Saved<T>(recording(input) ? tensor : Tensor<T>());
}

template <class T, class Inputs, class Backward>
void attach(const char* op, const Tensor<T>& result, Inputs inputs, Backward backward) {
  using Recorded = Operation<T, Inputs, Backward>;
  TensorAccess::node(result) = std::make_shared<Recorded>(op, result.shape(), std::move(inputs), std::move(backward));
}

/// Makes a new tensor the result of an op. `backward(grad, to...)` gets a `Gradient` for each input, and runs under
/// `no_grad`. To save the result itself it must detach it, or the two would keep each other alive.
template <class T, class... Input, class Backward>
Tensor<T> record(const char* op, Tensor<T> result, std::tuple<Input&...> inputs, Backward backward) {
  if constexpr (Real<T>) {
    std::apply(
        [&](const auto&... input) {
          if (recording(input...)) attach(op, result, std::array{Gradient<T>(input)...}, std::move(backward));
        },
        inputs);
  }
  return result;
}

/// The same for any number of inputs: `backward(grad, to)` gets their `Gradient`s in a vector.
template <class T, class Backward>
Tensor<T> record(const char* op, Tensor<T> result, const std::vector<Tensor<T>>& inputs, Backward backward) {
  if constexpr (Real<T>) {
    if (std::any_of(inputs.begin(), inputs.end(), [](const Tensor<T>& input) { return recording(input); })) {
      attach(op, result, std::vector<Gradient<T>>(inputs.begin(), inputs.end()), std::move(backward));
    }
  }
  return result;
}

}  // namespace detail

template <class T>
bool Tensor<T>::requires_grad() const {
  return body().node && !body_->node->frozen;
}

template <class T>
Tensor<T> Tensor<T>::requires_grad_(bool required) {
  static_assert(Real<T>, "only float and double tensors have gradients");
  auto& node = body().node;
  require(!required || body_->storage->compact() == nullptr,
          "requires_grad_: a quantised tensor cannot learn; clone it first");
  if (!node && required) node = std::make_shared<detail::Node<T>>(shape());
  if (!node) return *this;
  require(node->is_leaf() || required, "requires_grad_: the result of an op cannot leave its graph; detach it");
  node->frozen = !required;
  if (!required) zero_grad();
  return *this;
}

template <class T>
Tensor<T> Tensor<T>::grad() const {
  if (!body().node) return {};
  require(body_->node->is_leaf(), "grad: only leaves keep their gradients, got the result of ", body_->node->op);
  return body_->node->grad;
}

template <class T>
void Tensor<T>::zero_grad() {
  if (body().node) body_->node->grad = {};
}

}  // namespace heed
