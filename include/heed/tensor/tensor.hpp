#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "heed/core/shape.hpp"
#include "heed/core/storage.hpp"

namespace heed {

/// The element types that have gradients.
template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

/// The element types that have arithmetic.
template <class T>
concept Number = Real<T> || std::same_as<T, Index> || std::same_as<T, std::int32_t>;

/// What a tensor can hold.
template <class T>
concept Element = Number<T> || std::same_as<T, bool>;

/// A plain number that can stand beside a `Tensor<T>`. A fraction cannot stand beside integers.
template <class S, class T>
concept ScalarFor = std::integral<S> || (std::floating_point<S> && Real<T>);

/// Of `Tensor::backward`.
struct BackwardOptions {
  bool retain_graph = false;  ///< Keeps what the graph saved, so that it can run again.
};

namespace detail {
template <class T>
struct Node;
struct TensorAccess;
}  // namespace detail

/// A shared handle to an array with any strides. Copies of a handle are the same tensor; `clone` makes another.
/// Dimensions may be negative, and then count from the end.
template <class T>
class Tensor {
  static_assert(heed::Element<T>, "a Tensor holds float, double, int32_t, int64_t or bool");

 public:
  /// What it holds.
  using Element = T;

  /// No tensor, as for an absent bias. Using it is an error.
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  // Assigning rebinds the handle, so `x[0] = y` would do nothing. It does not compile; write `x[0].copy_(y)`.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;

  /// False for a default one.
  bool defined() const { return body_ != nullptr; }
  /// Whether both handles are the same tensor, as tied weights are.
  bool is_same(const Tensor& other) const { return body_ == other.body_; }

  /// The size of each dimension.
  const Shape& shape() const { return body().shape; }
  /// The distance between neighbours along each dimension, in elements.
  const Shape& strides() const { return body().strides; }
  /// The number of dimensions.
  Index dim() const { return shape().rank(); }
  /// That of one dimension.
  Index size(Index dim) const { return shape()[shape().dimension("size", dim)]; }
  /// The number of elements.
  Index numel() const { return shape().numel(); }
  /// Whether the elements lie in row-major order without gaps.
  bool is_contiguous() const { return body().contiguous; }

  /// The first element. The others follow by `strides`.
  const T* data() const { return reinterpret_cast<T*>(body().storage->data()) + body_->offset; }
  /// The first element, for writing now. Backward notices that it was asked for, and refuses stale graphs.
  T* mutable_data();
  /// The elements of a contiguous tensor, without a copy.
  std::span<const T> span() const { return {data(), contiguous_count("span")}; }
  /// The same, for writing now.
  std::span<T> mutable_span() { return {mutable_data(), contiguous_count("mutable_span")}; }
  /// The only element.
  T item() const;
  /// One element, as in `x.at({1, 2})`.
  T at(const Shape& index) const;
  /// All the elements, in row-major order.
  std::vector<T> to_vector() const;

  // Views share their memory with this tensor.

  /// One size may be -1. This copies if the strides cannot express the shape.
  Tensor reshape(Shape sizes) const;
  /// Merges the dimensions `first` to `last`, inclusive.
  Tensor flatten(Index first = 0, Index last = -1) const;
  /// Exchanges two dimensions.
  Tensor transpose(Index first, Index second) const;
  /// Dimension i of the result is dimension `order[i]` of this.
  Tensor permute(const Shape& order) const;
  /// As Python's `start:end:step`: negative bounds count from the end, and bounds past it are cut back.
  Tensor slice(Index dim, Index start, Index end = std::numeric_limits<Index>::max(), Index step = 1) const;
  /// One position of a dimension, which disappears.
  Tensor select(Index dim, Index position) const;
  /// One position of the first dimension.
  Tensor operator[](Index position) const { return select(0, position); }
  /// There is no indexing by tensors: use `index_select`, with `nonzero` for a mask.
  template <class Other>
  Tensor operator[](const Tensor<Other>& use_index_select) const = delete;
  /// Pieces of `size`, of which the last may be smaller.
  std::vector<Tensor> split(Index size, Index dim = 0) const;
  /// At most `count` pieces of equal size, but for the last.
  std::vector<Tensor> chunk(Index count, Index dim = 0) const;
  /// Removes a dimension of size 1.
  Tensor squeeze(Index dim) const;
  /// Adds a dimension of size 1.
  Tensor unsqueeze(Index dim) const;
  /// Broadcasts to a shape, in which -1 keeps a size.
  Tensor expand(Shape sizes) const;
  /// Windows of `size` that start every `step` positions of a dimension. They lie along a new last dimension.
  Tensor unfold(Index dim, Index size, Index step) const;
  /// The same memory, outside the graph.
  Tensor detach() const;

  /// A contiguous copy. Gradients flow through it.
  Tensor clone() const;
  /// This tensor if it is contiguous, and otherwise a clone.
  Tensor contiguous() const { return is_contiguous() ? *this : clone(); }
  /// Converts the elements. A graph has one type, so detach a tensor before you take it to the other real one.
  template <heed::Element Other>
  Tensor<Other> to() const;

  // Changes in place are not recorded, so they refuse tensors that require gradients, except under `no_grad`.

  /// Overwrites the elements with `source`, broadcast.
  Tensor& copy_(const Tensor& source);
  /// Overwrites each element with the value.
  template <ScalarFor<T> Value>
  Tensor& fill_(Value value);

  /// Whether ops on this tensor are recorded.
  bool requires_grad() const;
  /// Makes this a leaf of graphs, which gathers gradients, or stops that and drops its gradient.
  Tensor requires_grad_(bool required = true);
  /// What `backward` has added up in this leaf. It is undefined before that, and after `zero_grad`.
  Tensor grad() const;
  /// Drops the gradient. The next backward then writes it, which saves a pass over zeros.
  void zero_grad();
  /// Adds the gradient of this one-element tensor to each leaf that it came from.
  void backward(const BackwardOptions& options = {}) const;
  /// The same for any shape, given the gradient of this tensor.
  void backward(const Tensor& gradient, const BackwardOptions& options = {}) const;

 private:
  friend detail::TensorAccess;

  struct Body {
    std::shared_ptr<detail::Storage> storage;
    Index offset;
    Shape shape;
    Shape strides;
    bool contiguous = true;
    std::shared_ptr<detail::Node<T>> node;

    Body(std::shared_ptr<detail::Storage> memory, Index first, const Shape& sizes, const Shape& steps)
        : storage(std::move(memory)), offset(first), shape(sizes), strides(steps) {
      Index count = 1;
      for (Index dim = shape.rank() - 1; dim >= 0; count *= shape[dim--]) {
        contiguous = contiguous && (shape[dim] == 1 || strides[dim] == count);
      }
      if (count == 0) contiguous = true, offset = 0;
    }
  };

  Body& body() const {
    require(defined(), "tensor: used before it was given a value");
    return *body_;
  }

  std::size_t contiguous_count(const char* op) const {
    require(is_contiguous(), op, ": the tensor must be contiguous, got shape ", shape(), " with strides ", strides());
    return to_size(numel());
  }

  /// Other elements of the same storage, outside the graph.
  Tensor view(const Shape& sizes, const Shape& steps, Index offset = 0) const;

  std::shared_ptr<Body> body_;
};

namespace detail {

/// What the library may do to a tensor, and users need not.
struct TensorAccess {
  template <class T>
  static Tensor<T> make(std::shared_ptr<Storage> storage, const Shape& shape, const Shape& strides, Index offset = 0) {
    Tensor<T> tensor;
    tensor.body_ = std::make_shared<typename Tensor<T>::Body>(std::move(storage), offset, shape, strides);
    return tensor;
  }

  /// A contiguous tensor's elements in another shape, outside the graph.
  template <class T>
  static Tensor<T> reshaped(const Tensor<T>& tensor, const Shape& shape) {
    return tensor.view(shape, contiguous_strides(shape));
  }

  /// Another view from the same first element, outside the graph.
  template <class T>
  static Tensor<T> restrided(const Tensor<T>& tensor, const Shape& shape, const Shape& strides) {
    return tensor.view(shape, strides);
  }

  template <class T>
  static Storage& storage(const Tensor<T>& tensor) {
    return *tensor.body().storage;
  }

  template <class T>
  static std::shared_ptr<Node<T>>& node(const Tensor<T>& tensor) {
    return tensor.body().node;
  }

  /// Whether writing to the tensor's contiguous memory can surprise nobody.
  template <class T>
  static bool exclusive(const Tensor<T>& tensor) {
    return tensor.is_contiguous() && tensor.body_.use_count() == 1 && tensor.body_->storage.use_count() == 1 &&
           !storage(tensor).external();
  }
};

}  // namespace detail

/// A tensor whose elements are not initialised.
template <Element T = float>
Tensor<T> empty(const Shape& shape) {
  auto storage = std::make_shared<detail::Storage>(checked_numel("empty", shape) * Index{sizeof(T)});
  return detail::TensorAccess::make<T>(std::move(storage), shape, contiguous_strides(shape));
}

template <class T>
T* Tensor<T>::mutable_data() {
  require(body().storage->writable(),
          "tensor: cannot change one that is quantised or views constant memory; clone it first");
  ++body_->storage->version;
  return const_cast<T*>(data());
}

template <class T>
T Tensor<T>::item() const {
  require(numel() == 1, "item: the tensor must have one element, got shape ", shape());
  return *data();
}

template <class T>
T Tensor<T>::at(const Shape& index) const {
  require(index.rank() == dim(), "at: expected one position for each dimension of ", shape(), ", got ", index);
  const T* element = data();
  for (Index dim = 0; dim < index.rank(); ++dim) {
    const Index position = index[dim] < 0 ? index[dim] + shape()[dim] : index[dim];
    require(0 <= position && position < shape()[dim], "at: index ", index, " is out of range for shape ", shape());
    element += position * strides()[dim];
  }
  return *element;
}

template <class T>
Tensor<T> Tensor<T>::view(const Shape& sizes, const Shape& steps, Index offset) const {
  return detail::TensorAccess::make<T>(body().storage, sizes, steps, body_->offset + offset);
}

template <class T>
Tensor<T> Tensor<T>::detach() const {
  return view(shape(), strides());
}

}  // namespace heed
