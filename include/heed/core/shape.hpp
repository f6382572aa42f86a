#pragma once

#include <algorithm>
#include <concepts>
#include <ostream>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"

namespace heed {

/// The most dimensions of a tensor.
inline constexpr Index max_rank = 8;

/// One number for each dimension of a tensor: its sizes or its strides, or a list of dimensions.
class Shape {
 public:
  template <std::integral... Sizes>
    requires(sizeof...(Sizes) <= max_rank)
  Shape(Sizes... sizes) : rank_(sizeof...(Sizes)), sizes_{static_cast<Index>(sizes)...} {}

  /// How many dimensions there are.
  Index rank() const { return rank_; }
  /// That of a dimension from 0, unchecked.
  Index operator[](Index dim) const { return sizes_[dim]; }
  Index& operator[](Index dim) { return sizes_[dim]; }
  /// That of the last dimension, which must exist.
  Index back() const { return sizes_[rank_ - 1]; }
  /// With `end`, for loops.
  const Index* begin() const { return sizes_; }
  /// Past the last.
  const Index* end() const { return sizes_ + rank_; }

  /// The product of the sizes of dimensions `first` to `last`, exclusive.
  Index numel(Index first = 0, Index last = max_rank) const {
    Index product = 1;
    for (Index dim = first; dim < std::min(last, rank_); ++dim) product *= sizes_[dim];
    return product;
  }

  /// Adds a dimension before `dim`.
  void insert(Index dim, Index size) {
    require(rank_ < max_rank, "shape: a tensor has at most ", max_rank, " dimensions, got more than ", *this);
    for (Index later = rank_++; later > dim; --later) sizes_[later] = sizes_[later - 1];
    sizes_[dim] = size;
  }
  /// Adds a last dimension.
  void push_back(Index size) { insert(rank_, size); }

  /// This shape with another size in one dimension.
  Shape with(Index dim, Index size) const {
    Shape changed = *this;
    changed[dim] = size;
    return changed;
  }

  /// This shape less one dimension.
  Shape without(Index dim) const {
    Shape rest = *this;
    --rest.rank_;
    for (Index later = dim; later < rest.rank_; ++later) rest[later] = sizes_[later + 1];
    return rest;
  }

  /// Checks a dimension that a user gave, and counts a negative one from the end.
  Index dimension(const char* op, Index dim) const {
    require(-rank_ <= dim && dim < rank_, op, ": dimension ", dim, " is out of range for shape ", *this);
    return dim < 0 ? dim + rank_ : dim;
  }

  /// Whether the ranks and all the numbers agree.
  friend bool operator==(const Shape& a, const Shape& b) {
    bool equal = a.rank_ == b.rank_;
    for (Index dim = 0; equal && dim < a.rank_; ++dim) equal = a[dim] == b[dim];
    return equal;
  }

  /// Prints `[2, 3]`.
  friend std::ostream& operator<<(std::ostream& out, const Shape& shape) {
    out << '[';
    for (Index dim = 0; dim < shape.rank_; ++dim) out << (dim > 0 ? ", " : "") << shape[dim];
    return out << ']';
  }

 private:
  Index rank_;
  Index sizes_[max_rank];
};

/// The number of elements of a shape that a user gave. It leaves room to count their bytes in 64 bits too.
inline Index checked_numel(const char* op, const Shape& shape) {
  constexpr Index limit = Index{1} << 56;
  Index product = 1;  // Skips zeros, so that the strides of an empty tensor cannot overflow either.
  for (const Index size : shape) {
    require(size >= 0, op, ": sizes must not be negative, got ", shape);
    const bool overflows = __builtin_mul_overflow(product, std::max<Index>(size, 1), &product);
    require(!overflows && product <= limit, op, ": a tensor has at most 2^56 elements, got shape ", shape);
  }
  return shape.numel();
}

/// The strides of a row-major tensor without gaps.
inline Shape contiguous_strides(const Shape& shape) {
  Shape strides = shape;
  Index stride = 1;
  for (Index dim = shape.rank() - 1; dim >= 0; --dim) {
    strides[dim] = stride;
    stride *= std::max<Index>(shape[dim], 1);
  }
  return strides;
}

/// The shape that both broadcast to, by NumPy's rule.
inline Shape broadcast_shapes(const char* op, const Shape& a, const Shape& b) {
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  for (Index dim = 0; dim < shorter.rank(); ++dim) {
    Index& size = result[result.rank() - shorter.rank() + dim];
    require(size == shorter[dim] || size == 1 || shorter[dim] == 1, op, ": shapes must broadcast, got ", a, " and ", b);
    if (size == 1) size = shorter[dim];
  }
  return result;
}

}  // namespace heed
