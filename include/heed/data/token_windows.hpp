#pragma once

#include "heed/data/batches.hpp"
#include "heed/data/pair_batch.hpp"

namespace heed {

/// What a language model trains on: each label is the token after its id.
struct TextBatch {
  Tensor<Index> ids;     ///< [batch, length]
  Padding padding;       ///< Of the windows at the text's ends.
  Tensor<Index> labels;  ///< [batch, length], with `ignored_label` at the padding.
};

/// Batches of windows over one long text. In each epoch every token but the first is a label exactly once.
/// Shuffling also moves the cuts between the windows, so that no epoch repeats another's examples.
class TokenWindows {
 public:
  TokenWindows(std::vector<Index> tokens, Index length, const BatchOptions& options = {})
      : tokens_(std::move(tokens)), length_(length), options_(options), windows_(numbered_batches(count(), options)) {}

  /// The batches in an epoch.
  Index size() const { return windows_.size(); }
  /// How many examples a batch has.
  Index examples_in(Index index) const { return windows_.examples_in(index); }

  /// One batch of an epoch, or a rank's share of it.
  TextBatch at(Index epoch, Index index, Share share = {}) {
    const Index shift = shifting() ? 1 + RandomKey{options_.seed}.split(-1).below(length_ - 1, epoch) : 0;
    std::vector<std::vector<Index>> inputs;
    std::vector<std::vector<Index>> targets;
    for (const Index window : windows_.at(epoch, index, share)) {
      const auto first = tokens_.begin() + std::clamp<Index>(window * length_ - shift, 0, labels());
      const auto last = tokens_.begin() + std::min((window + 1) * length_ - shift, labels());
      inputs.emplace_back(first, last);
      targets.emplace_back(first + 1, last + 1);
    }
    const PaddedIds padded = pad_sequences(inputs);
    return {padded.ids, padded.padding, pad_sequences(targets, {ignored_label}).ids};
  }

 private:
  Index labels() const { return std::max<Index>(std::ssize(tokens_) - 1, 0); }

  bool shifting() const { return options_.shuffle && length_ > 1 && labels() > length_ && options_.batch_size > 1; }

  Index count() const {
    require(length_ > 0, "TokenWindows: the length must be positive, got ", length_);
    return ceil_div(labels(), length_) + (shifting() ? 1 : 0);  // The spare one may be empty.
  }

  std::vector<Index> tokens_;
  Index length_;
  BatchOptions options_;
  Batches<Index, std::vector<Index>> windows_;
};

}  // namespace heed
