#pragma once

#include <functional>
#include <span>
#include <vector>

#include "heed/ops/indexing.hpp"

namespace heed {

/// How examples are dealt into batches.
struct BatchOptions {
  Index batch_size = 32;   ///< An epoch's last batch may be smaller.
  bool shuffle = false;    ///< Anew for each epoch.
  std::uint64_t seed = 0;  ///< Of the shuffling.
};

/// One of several processes' part of each batch: every `ranks`-th example, from the `rank`-th on.
struct Share {
  Index rank = 0;   ///< From 0.
  Index ranks = 1;  ///< How many share.

  /// This share's items, copied.
  template <class Items>
  auto of(const Items& items) const {
    std::vector<typename Items::value_type> own;
    for (auto i = to_size(rank); i < items.size(); i += to_size(ranks)) own.push_back(items[i]);
    return own;
  }
};

/// Examples, and a function that makes a batch of some. A batch depends on its epoch and its index alone, so a run
/// can resume anywhere.
template <class Example, class Batch>
class Batches {
 public:
  /// Makes one batch.
  using Collate = std::function<Batch(std::span<const Example>)>;

  Batches(std::vector<Example> examples, Collate collate, const BatchOptions& options = {})
      : examples_(std::move(examples)), collate_(std::move(collate)), options_(options) {
    require(options.batch_size > 0, "Batches: the batch size must be positive, got ", options.batch_size);
    options_.batch_size = std::min(options.batch_size, std::ssize(examples_) + 1);
  }

  /// The batches in an epoch.
  Index size() const { return ceil_div(std::ssize(examples_), options_.batch_size); }

  /// How many examples a batch has. A share of it has none if its rank is not below that.
  Index examples_in(Index index) const {
    require(0 <= index && index < size(), "Batches: there are ", size(), " batches, got index ", index);
    return std::min(options_.batch_size, std::ssize(examples_) - index * options_.batch_size);
  }

  /// One batch of an epoch, or a rank's share of it.
  Batch at(Index epoch, Index index, Share share = {}) {
    const auto count = to_size(examples_in(index));
    const auto first = to_size(index * options_.batch_size);
    if (!options_.shuffle) return collate_(share.of(std::span(examples_).subspan(first, count)));
    if (order_.empty() || ordered_epoch_ != epoch) {
      order_ = RandomKey{options_.seed}.split(epoch).permutation(std::ssize(examples_));
      ordered_epoch_ = epoch;
    }
    std::vector<Example> chosen;
    for (const Index example : share.of(std::span(order_).subspan(first, count)))
      chosen.push_back(examples_[to_size(example)]);
    return collate_(chosen);
  }

  /// Goes through one epoch.
  class Iterator {
   public:
    Iterator(Batches* batches, Index epoch) : batches_(batches), epoch_(epoch) {}

    /// Makes the batch.
    Batch operator*() const { return batches_->at(epoch_, index_); }
    /// Moves to the next.
    void operator++() { ++index_; }
    /// Whether the epoch is over.
    bool operator==(std::default_sentinel_t) const { return index_ == batches_->size(); }

   private:
    Batches* batches_;
    Index epoch_;
    Index index_ = 0;
  };

  /// Each `for (const auto& batch : batches)` goes through the next epoch.
  Iterator begin() { return {this, epochs_begun_++}; }
  /// The end of an epoch.
  std::default_sentinel_t end() const { return {}; }

 private:
  std::vector<Example> examples_;
  Collate collate_;
  BatchOptions options_;
  std::vector<Index> order_;
  Index ordered_epoch_ = 0;
  Index epochs_begun_ = 0;
};

template <class Example, std::invocable<std::span<const Example>> Collate>
Batches(std::vector<Example>, Collate, const BatchOptions& = {})
    -> Batches<Example, std::invoke_result_t<Collate, std::span<const Example>>>;

/// Batches of the numbers below `count`, for examples that are made when they are needed.
inline Batches<Index, std::vector<Index>> numbered_batches(Index count, const BatchOptions& options = {}) {
  return {arange(count).to_vector(), [](std::span<const Index> some) { return std::vector(some.begin(), some.end()); },
          options};
}

/// Batches of the same rows of each tensor, as a tuple:
///
///     for (const auto& [x, y] : tensor_batches({.batch_size = 64, .shuffle = true}, images, labels))
template <class T, class... Others>
auto tensor_batches(const BatchOptions& options, const Tensor<T>& first, const Tensor<Others>&... others) {
  for (const Shape& shape : {first.shape(), others.shape()...}) {
    require(shape.rank() > 0 && shape[0] == first.shape()[0], "tensor_batches: each tensor must have a row for each ",
            "example, got shapes ", first.shape(), " and ", shape);
  }
  const auto collate = [=](std::span<const Index> some) {
    const Tensor<Index> rows = tensor(std::vector(some.begin(), some.end()));
    return std::tuple(index_select(first, 0, rows), index_select(others, 0, rows)...);
  };
  return Batches(arange(first.size(0)).to_vector(), collate, options);
}

}  // namespace heed
