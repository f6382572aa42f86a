#pragma once

#include <functional>
#include <string>

#include "heed/core/index.hpp"
#include "heed/core/precision.hpp"

namespace heed {

/// How long `train` runs, and when it validates and saves.
struct TrainOptions {
  Index epochs = 1;                       ///< Passes over the training batches.
  Index steps = 0;                        ///< If positive, the run takes this many steps, whatever `epochs` says.
  Index accumulation = 1;                 ///< Batches to a step. Every term of their losses weighs the same.
  double max_grad_norm = 0;               ///< If positive, gradients are clipped to this norm.
  Precision precision = Precision::fp32;  ///< Of the products.
  Index log_every = 20;                   ///< Steps to a record. The first step has its own.
  Index validate_every = 0;               ///< Steps to a validation. It is an epoch's unless given.
  double checkpoint_seconds = 600;        ///< The longest wait for a checkpoint. Epochs and validations have one too.
  bool show_progress = false;             ///< On stderr.
  std::function<bool()> should_stop{};    ///< Asked after each step. If it says yes, the run saves and returns.
  bool shard_optimizer = false;  ///< Among several ranks, each keeps the state of its share of the weights alone.
  bool dropout = true;           ///< Whether the model is in training mode for the steps.
  Index pause_every = 1;         ///< Within an epoch, a run saves and stops only at multiples of this step.
  /// The figure that picks the best model: the lowest of a loss, and the highest of any other.
  std::string best_by = "val_loss";
  /// Writes the best model in a format of its own. Checkpoints then leave out frozen weights.
  std::function<void()> save_model{};

  /// For an epoch of that many batches.
  Index steps_per_epoch(Index batches) const { return ceil_div(batches, std::max<Index>(accumulation, 1)); }
  /// The same for the whole run, as a schedule needs it.
  Index total_steps(Index batches) const { return steps > 0 ? steps : epochs * steps_per_epoch(batches); }
};

}  // namespace heed
