#pragma once

// The keys and values of the tokens so far, so that decoding computes each only once.

#include "heed/ops.hpp"

namespace heed::nn {

/// What one attention has seen, as [tokens, heads, size] with a slot of `capacity` tokens for each row of the batch.
/// In memory the heads come first, so that decoding reads each without gaps.
template <Real T>
class AttentionCache {
 public:
  /// Whether nothing was ever added.
  bool empty() const { return !keys_.defined(); }
  /// Only the ranges of `sequences` hold any.
  const Tensor<T>& keys() const { return keys_; }
  /// Likewise.
  const Tensor<T>& values() const { return values_; }
  /// Where each row's tokens lie.
  const Sequences& sequences() const { return sequences_; }

  /// Adds packed tokens [tokens, heads, size] to the end of each row.
  void append(const Tensor<T>& keys, const Tensor<T>& values, const Sequences& added) {
    require(!heed::detail::recording(keys, values),
            "KeyValueCache: gradients do not pass through a cache; decode under no_grad");
    if (empty()) {
      sequences_ = added;
      keys_ = keys;
      values_ = values;
      return;
    }
    require(added.batch() == sequences_.batch(), "KeyValueCache: it holds ", sequences_.batch(),
            " rows, got a batch of ", added.batch());
    require(keys.shape().without(0) == keys_.shape().without(0), "KeyValueCache: it holds keys [heads, size] of ",
            keys_.shape().without(0), ", got ", keys.shape().without(0));
    Index longest = 0;
    for (std::size_t row = 0; row < added.ranges.size(); ++row)
      longest = std::max(longest, sequences_.ranges[row].count + added.ranges[row].count);
    if (longest > capacity_) move_to_slots(longest + longest / 2 + 8);
    for (std::size_t row = 0; row < added.ranges.size(); ++row) {
      copy_tokens(keys, values, added.ranges[row], sequences_.ranges[row].end());
      sequences_.ranges[row].count += added.ranges[row].count;
    }
    sequences_.length = longest;
  }

  /// Keeps these rows, in this order. Nothing is copied until a row that was named twice grows.
  void select(std::span<const Index> rows) {
    if (empty()) return;
    std::vector<TokenRange> ranges;
    std::vector<bool> taken(sequences_.ranges.size());
    for (const Index row : rows) {
      require(0 <= row && row < sequences_.batch(), "KeyValueCache: row ", row, " is out of range for ",
              sequences_.batch(), " rows");
      ranges.push_back(sequences_.ranges[to_size(row)]);
      if (taken[to_size(row)]) capacity_ = 0;
      taken[to_size(row)] = true;
    }
    sequences_.ranges = std::move(ranges);
  }

  /// Forgets all but the first `length(row)` tokens of each row.
  void truncate(FunctionRef<Index(std::size_t row)> length) {
    for (std::size_t row = 0; TokenRange & range : sequences_.ranges)
      range.count = std::min(range.count, length(row++));
  }

 private:
  void copy_tokens(const Tensor<T>& keys, const Tensor<T>& values, TokenRange from, Index to) {
    const auto copy = [&](const Tensor<T>& source, Tensor<T>& target) {
      const kernels::Heads<const T> in = heed::detail::read_heads(source);
      const kernels::Heads<T> out = heed::detail::write_heads(target);
      parallel_for(source.size(1), grain_for(from.count * in.size), [=](Index begin, Index end) {
        for (Index head = begin; head < end; ++head) {
          for (Index token = 0; token < from.count; ++token)
            kernels::copy_row(in.of(0, from, head).row(token), in.size, out.of(0, {to, from.count}, head).row(token));
        }
      });
    };
    copy(keys, keys_);
    copy(values, values_);
  }

  void move_to_slots(Index capacity) {
    const auto room = [tokens = sequences_.batch() * capacity](const Tensor<T>& old) {
      return heed::empty<T>({old.size(1), tokens, old.size(2)}).transpose(0, 1);
    };
    AttentionCache moved = *this;
    moved.keys_ = room(keys_);
    moved.values_ = room(values_);
    for (Index slot = 0; TokenRange & range : moved.sequences_.ranges) {
      moved.copy_tokens(keys_, values_, range, slot);
      range.first = std::exchange(slot, slot + capacity);
    }
    moved.sequences_.positions = {};
    moved.capacity_ = capacity;
    *this = std::move(moved);
  }

  Tensor<T> keys_;
  Tensor<T> values_;
  Sequences sequences_;
  Index capacity_ = 0;  // 0 while rows have no room of their own to grow in.
};

/// What a stack of layers has seen. It belongs to the caller, who passes it with each further piece of the input.
/// It keeps real tokens only, so masks that span earlier pieces index those without their padding.
/// A call of the stack that throws leaves it as it was.
template <Real T = float>
class KeyValueCache {
 public:
  /// What one block has seen.
  struct Layer {
    AttentionCache<T> self;   ///< It grows with each call.
    AttentionCache<T> cross;  ///< The memory's, from the first call.
  };

  /// That of a block, made if it is new.
  Layer& layer(std::size_t index) {
    if (index >= layers_.size()) layers_.resize(index + 1);
    return layers_[index];
  }

  /// How many tokens each row has seen, which is the position of its next one.
  std::vector<Index> lengths() const {
    std::vector<Index> counts;
    if (layers_.empty()) return counts;
    for (const TokenRange range : layers_[0].self.sequences().ranges) counts.push_back(range.count);
    return counts;
  }

  /// The largest of those.
  Index length() const {
    const std::vector<Index> counts = lengths();
    return counts.empty() ? 0 : *std::max_element(counts.begin(), counts.end());
  }

  /// Keeps these rows of the batch, in this order. A row may be named more than once, as beams do.
  void select(std::span<const Index> rows) {
    std::vector<Layer> selected = layers_;
    for (Layer& each : selected) {
      each.self.select(rows);
      each.cross.select(rows);
    }
    layers_ = std::move(selected);
  }

  /// Forgets all but the first `length` tokens of each row.
  void truncate(Index length) {
    require(length >= 0, "KeyValueCache: the length must not be negative, got ", length);
    for (Layer& each : layers_) each.self.truncate([=](std::size_t) { return length; });
  }

  /// Gives `add()`. If that throws, it takes back the tokens that some of the layers got.
  template <std::invocable Add>
  auto all_or_nothing(Add add) {
    const std::vector<Index> before = lengths();
    try {
      return add();
    } catch (...) {
      if (before.empty()) layers_.clear();
      for (Layer& each : layers_) each.self.truncate([&](std::size_t row) { return before[row]; });
      throw;
    }
  }

  KeyValueCache() = default;
  KeyValueCache(KeyValueCache&&) noexcept = default;  // A copy would share the slots, and both would write to them.
  KeyValueCache& operator=(KeyValueCache&&) noexcept = default;

 private:
  std::vector<Layer> layers_;
};

}  // namespace heed::nn
