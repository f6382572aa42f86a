#pragma once

#include "heed/nn/module.hpp"
#include "heed/optim/clip.hpp"
#include "heed/train/gradient_buckets.hpp"
#include "heed/train/optimizer_shards.hpp"
#include "heed/train/options.hpp"
#include "heed/train/tally.hpp"

namespace heed::detail {

/// Takes steps, alone or with other ranks: from batches to gradients to new weights.
class Stepper {
 public:
  struct Result {
    Tally tally;
    double grad_norm;
    double lr;
  };

  /// `weights` are in the order of the layers.
  Stepper(const std::vector<nn::NamedTensor<float>>& weights, optim::Optimizer<float>& optimizer, Ranks& ranks,
          const TrainOptions& options)
      : optimizer_(optimizer), ranks_(ranks), max_grad_norm_(options.max_grad_norm) {
    for (const nn::NamedTensor<float>& weight : weights) {
      if (weight.tensor.requires_grad()) weights_.push_back(weight.tensor);
    }
    optimizer.zero_grad();
    if (ranks.size() == 1) return;
    spread_weights();
    buckets_.emplace(weights_, ranks);
    if (options.shard_optimizer) shards_.emplace(optimizer, ranks);
  }

  /// Step `number`, on the batches from `first` up to `last`. `loss_of` gives none where this rank has no share.
  Result step(Index number, Index first, Index last, FunctionRef<std::optional<ReportedLoss>(Index)> loss_of) {
    // The step's count is known only at its end. So each sum is divided by the first batch's, and corrected later.
    Tally tally;
    Index divisor = 0;
    for (Index batch = first; batch < last; ++batch) {
      const std::optional<ReportedLoss> loss = loss_of(batch);
      if (divisor == 0) divisor = std::max<Index>(ranks_.total(loss ? loss->count : 0), 1);
      if (!loss) continue;
      const Tensor<float> share = loss->sum / divisor;
      (buckets_ && batch + 1 == last) ? buckets_->backward(share) : share.backward();
      tally.add(*loss);
    }
    if (buckets_) buckets_->finish();
    tally = tally.over(ranks_);
    double scale = tally.per_term(static_cast<double>(divisor));
    const Result result{tally, optim::grad_norm(optimizer_.parameters()) * scale, optimizer_.lr()};
    require(std::isfinite(tally.loss()) && std::isfinite(result.grad_norm), "train: step ", number, " has a loss of ",
            tally.loss(), " and a gradient norm of ", result.grad_norm, "; stopping before it reaches the weights");
    if (max_grad_norm_ > 0 && result.grad_norm > max_grad_norm_) scale = scale * max_grad_norm_ / result.grad_norm;
    shards_ ? shards_->step(scale) : optimizer_.step(scale);
    optimizer_.zero_grad();
    return result;
  }

  /// Gives every rank the weights of rank 0.
  void spread_weights() {
    if (ranks_.size() == 1) return;
    for (Tensor<float>& weight : weights_) ranks_.broadcast(weight.mutable_span(), 0);
  }

  /// Runs `action` while rank 0 has all of the optimiser's state.
  void with_whole_optimizer(FunctionRef<void()> action) {
    if (shards_) shards_->gather();
    action();
    if (shards_) shards_->drop_others();
  }

 private:
  std::vector<Tensor<float>> weights_;
  optim::Optimizer<float>& optimizer_;
  Ranks& ranks_;
  double max_grad_norm_;
  std::optional<GradientBuckets> buckets_;
  std::optional<OptimizerShards> shards_;
};

}  // namespace heed::detail
