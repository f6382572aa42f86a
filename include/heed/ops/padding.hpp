#pragma once

// Which tokens of a batch are real, and packing those end to end so that no work is spent on the others.

#include "heed/ops/compare.hpp"
#include "heed/ops/indexing.hpp"

namespace heed {

/// Where the sequences of a batch lie among packed tokens.
struct Sequences {
  std::vector<TokenRange> ranges{};  ///< One for each row.
  Index length = 0;                  ///< Of the padded batch.
  Tensor<Index> positions{};  ///< Each token's place in its padded row. Without it, rows start with their tokens.

  /// How many rows there are.
  Index batch() const { return std::ssize(ranges); }

  /// The most real tokens in a row.
  Index longest() const {
    Index most = 0;
    for (const TokenRange range : ranges) most = std::max(most, range.count);
    return most;
  }

  /// For each packed token, how many come before it in its row, after the `past` that each row may have had earlier.
  Tensor<Index> counts(std::span<const Index> past = {}) const {
    require(past.empty() || past.size() == ranges.size(), "KeyValueCache: it holds ", past.size(),
            " rows, got a batch of ", ranges.size());
    std::vector<Index> all;
    for (std::size_t row = 0; row < ranges.size(); ++row) {
      for (Index count = 0; count < ranges[row].count; ++count) all.push_back(count + (past.empty() ? 0 : past[row]));
    }
    return tensor(all);
  }
};

/// Tells the real tokens of a batch [batch, length] from its padding, which may be anywhere in a row.
/// A default one says nothing, and then all tokens are real.
class Padding {
 public:
  Padding() = default;

  /// From a mask that is true at the real tokens. In every mask of heed, true means "takes part".
  static Padding keeping(const Tensor<bool>& real) {
    require(real.dim() == 2, "Padding: the mask must be [batch, length], got shape ", real.shape());
    const Tensor<bool> flags = real.contiguous();
    const Index length = real.size(1);
    std::vector<TokenRange> ranges;
    std::vector<Index> rows;
    std::vector<Index> positions;
    for (const bool* flag = flags.data(); std::ssize(ranges) < real.size(0);) {
      const Index first = std::ssize(rows);
      for (Index position = 0; position < length; ++position, ++flag) {
        if (!*flag) continue;
        rows.push_back(flag - flags.data());
        positions.push_back(position);
      }
      ranges.push_back({first, std::ssize(rows) - first});
    }
    return Padding({ranges, length, tensor(positions)},
                   std::ssize(rows) < real.numel() ? tensor(rows) : Tensor<Index>());
  }

  /// Every `pad_id` is padding.
  static Padding from_ids(const Tensor<Index>& ids, Index pad_id) { return keeping(ids != pad_id); }

  /// Each row starts with that many real tokens.
  static Padding from_lengths(const std::vector<Index>& lengths, Index padded_length) {
    for (const Index length : lengths)
      require(0 <= length && length <= padded_length, "Padding: a length must be from 0 to ", padded_length, ", got ",
              length);
    return keeping(arange(padded_length) < tensor(lengths).unsqueeze(1));
  }

  /// All tokens are real.
  static Padding none(Index batch, Index length) {
    Sequences sequences{.length = length};
    for (Index row = 0; row < batch; ++row) sequences.ranges.push_back({row * length, length});
    return Padding(std::move(sequences), {});
  }

  /// False for a default one.
  bool defined() const { return data_ != nullptr; }
  /// Where each row lies once packed.
  const Sequences& sequences() const { return data().sequences; }
  /// [batch, length]
  Shape shape() const { return {sequences().batch(), sequences().length}; }

  /// This padding, once it is known to fit a tensor [batch, length, ...], or none if it says nothing.
  Padding fitted(const char* op, const Shape& padded) const {
    require(padded.rank() >= 2, op, ": expected [batch, length, ...], got shape ", padded);
    if (!defined()) return none(padded[0], padded[1]);
    require(shape() == Shape{padded[0], padded[1]}, op, ": a padding of ", shape(), " does not fit shape ", padded);
    return *this;
  }

  /// [batch, length], true at the real tokens.
  Tensor<bool> mask() const { return unpack(ones<Index>({tokens()})) != 0; }

  /// [batch, length]: how many real tokens come before each, however the row is padded. Padding gets 0.
  Tensor<Index> positions() const { return unpack(sequences().counts()); }

  /// [batch, length, ...] to [real tokens, ...].
  template <class T>
  Tensor<T> pack(const Tensor<T>& padded) const {
    const Tensor<Index> rows = fitted("pack", padded.shape()).data().rows;
    return rows.defined() ? index_select(padded.flatten(0, 1), 0, rows) : padded.flatten(0, 1);
  }

  /// The reverse, with zeros for the padding.
  template <Number T>
  Tensor<T> unpack(const Tensor<T>& packed) const {
    require(packed.dim() > 0 && packed.size(0) == tokens(), "unpack: expected ", tokens(), " tokens, got shape ",
            packed.shape());
    Shape padded = packed.shape().with(0, shape()[1]);
    padded.insert(0, shape()[0]);
    if (!data().rows.defined()) return packed.reshape(padded);
    const Tensor<T> blank = zeros<T>({}).expand(packed.shape().with(0, shape().numel()));
    return index_add(blank, 0, data().rows, packed).reshape(padded);
  }

 private:
  struct Data {
    Sequences sequences;
    Tensor<Index> rows;  // Each real token's row in [batch * length], or none if all are real.
  };

  Padding(Sequences sequences, Tensor<Index> rows) : data_(new Data{std::move(sequences), std::move(rows)}) {}

  const Data& data() const {
    require(defined(), "Padding: a default one has no shape; make one with from_ids, from_lengths, keeping or none");
    return *data_;
  }
  Index tokens() const { return sequences().ranges.empty() ? 0 : sequences().ranges.back().end(); }

  std::shared_ptr<const Data> data_;
};

}  // namespace heed
