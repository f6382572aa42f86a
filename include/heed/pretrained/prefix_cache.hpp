#pragma once

#include "heed/pretrained/model.hpp"

namespace heed {

/// Keeps a causal model's keys and values between calls. Each call computes only what follows the start that its ids
/// share with the last call's prompt and continuation. The model must outlive it, and must not change meanwhile.
class PrefixCache {
 public:
  explicit PrefixCache(const Pretrained& model) : model_(&model) {
    require(model.task() == Task::causal_lm, model.files().name(), ": a PrefixCache needs a causal language model");
  }

  /// The one that it was made for.
  const Pretrained& model() const { return *model_; }

  /// How many tokens of the last prompt it did not have to compute.
  Index reused() const { return reused_; }

  /// The scores of the token after the prompt, [vocabulary].
  Tensor<float> next_logits(std::span<const Index> prompt) {
    const auto guard = no_grad();
    read_all_but_last(prompt);
    return model_->head(read(tensor(std::vector{prompt.back()}, {1, 1})))[0];
  }

  /// Continues the prompt `branches` times in one batch, computing it once. They differ only if they are sampled.
  std::vector<Generated> generate(std::span<const Index> prompt, GenerateOptions options, Index branches = 1) {
    require(branches >= 1, "PrefixCache: there must be a branch, got ", branches);
    const auto guard = no_grad();
    read_all_but_last(prompt);
    options.should_stop = [this, given = std::move(options.should_stop)](const Continuation& sequence) {
      return std::ssize(sequence.tokens) > limit() || (given && given(sequence));
    };
    rows_.select(std::vector<Index>(to_size(branches), 0));
    const auto step = [&](const Tensor<Index>& last) { return model_->head(read(last)); };
    return heed::generate(step, rows_, std::vector(to_size(branches), std::vector(prompt.begin(), prompt.end())),
                          options);
  }

 private:
  /// The cache, with the ids that each of its rows has seen.
  struct Rows {
    nn::KeyValueCache<float> cache{};
    std::vector<std::vector<Index>> ids{std::vector<Index>()};
    bool is_half_changed = false;  // As an exception may leave it.

    void select(std::span<const Index> rows) {
      if (rows.empty()) return;  // The last to end stay, for the next call.
      is_half_changed = true;
      cache.select(rows);
      std::vector<std::vector<Index>> kept;
      for (const Index row : rows) kept.push_back(ids[to_size(row)]);
      ids = std::move(kept);
      is_half_changed = false;
    }
  };

  Index limit() const { return model_->max_length().value_or(std::numeric_limits<Index>::max()); }

  /// Adds ids [rows, length], and gives the hidden states of all, or of those that are `kept`.
  Tensor<float> read(const Tensor<Index>& ids, const Tensor<Index>& kept = {}) {
    rows_.is_half_changed = true;
    Tensor<float> hidden = model_->encode({ids}, &rows_.cache, kept).tokens;
    for (Index row = 0; std::vector<Index> & seen : rows_.ids) {
      for (const Index id : ids[row++].to_vector()) seen.push_back(id);
    }
    rows_.is_half_changed = false;
    return hidden;
  }

  void read_all_but_last(std::span<const Index> prompt) {
    require(!prompt.empty(), "PrefixCache: a prompt must have a token, got none");
    require(std::ssize(prompt) <= limit(), model_->files().name(), ": a prompt may have ", limit(), " tokens, got ",
            prompt.size());
    if (rows_.is_half_changed) rows_ = {};
    const std::span<const Index> wanted = prompt.first(prompt.size() - 1);
    const auto shared = [&](const std::vector<Index>& ids) {
      return std::ranges::mismatch(wanted, ids).in1 - wanted.begin();
    };
    const auto best = std::ranges::max_element(rows_.ids, {}, shared);
    reused_ = shared(*best);
    rows_.select(std::vector<Index>{best - rows_.ids.begin()});
    rows_.ids[0].resize(to_size(reused_));
    rows_.cache.truncate(reused_);
    if (reused_ == 0) rows_.cache = {};
    if (reused_ < std::ssize(wanted))
      read(tensor(std::vector(wanted.begin() + reused_, wanted.end())).unsqueeze(0), empty<Index>({0}));
  }

  const Pretrained* model_;
  Rows rows_;
  Index reused_ = 0;
};

}  // namespace heed
