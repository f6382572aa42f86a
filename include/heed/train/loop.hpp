#pragma once

// The one training loop. An objective is a function from a model and a batch to a `Loss`.

#include <chrono>
#include <iostream>

#include "heed/train/metrics_log.hpp"
#include "heed/train/progress.hpp"
#include "heed/train/report.hpp"
#include "heed/train/run_folder.hpp"
#include "heed/train/sharing.hpp"
#include "heed/train/step.hpp"

namespace heed {
namespace detail {

/// A model, its objective and its data, without their types.
struct TrainingJob {
  std::vector<nn::NamedTensor<float>> weights;
  std::function<void(bool)> set_training;
  Index batches;
  std::function<std::optional<ReportedLoss>(Index epoch, Index batch)> training_loss;
  std::function<Json()> validate;
};

class Trainer {
 public:
  Trainer(TrainingJob job, optim::Optimizer<float>& optimizer, const RunFolder& folder, const TrainOptions& options)
      : job_(std::move(job)),
        optimizer_(optimizer),
        folder_(folder),
        options_(options),
        state_(exists(folder.checkpoint()) ? load_checkpoint(folder.checkpoint(), job_.weights, optimizer)
                                           : TrainingState{.settings = folder.settings()}),
        stepper_(job_.weights, optimizer, folder.ranks(), options) {
    require(ranks_.exchange(state_.step)[0] == state_.step, folder.path().string(), ": rank ", ranks_.rank(),
            " does not see the checkpoint that rank 0 does; all must share the folder");
    folder.write([&] {
      log_.emplace(folder.metrics(), state_.step);
      if (options.show_progress) bar_.emplace(std::cerr, ::isatty(STDERR_FILENO) == 1);
    });
  }

  Json run() {
    const auto precision = autocast(options_.precision);
    if (state_.step > 0 && state_.best_step == state_.step) folder_.write([&] { save_best(); });  // See `save`.
    job_.set_training(options_.dropout);
    bool stopped = false;
    while (state_.step < total_steps_ && !stopped) {
      step();
      const bool may_pause = state_.step % steps_per_epoch_ % options_.pause_every == 0;
      stopped = may_pause && ranks_.any(options_.should_stop && options_.should_stop()) && state_.step < total_steps_;
      const bool validating = state_.step % validate_every_ == 0 || state_.step == total_steps_;
      const bool saving = validating || stopped || state_.step % steps_per_epoch_ == 0 ||
                          (may_pause && ranks_.any(seconds_since(saved_at_) > options_.checkpoint_seconds));
      if (saving || state_.step == 1 || state_.step % options_.log_every == 0) log(validating);
      if (saving) save();
    }
    if (!stopped && state_.best_step != state_.step) {
      folder_.write([&] { load_weights(job_.weights, best_weights()); });
      stepper_.spread_weights();
    }
    job_.set_training(false);
    Json figures{{"step", state_.step},
                 {"best_step", state_.best_step},
                 {"resumed_from_step", first_step_},
                 {"stopped_early", stopped}};
    figures.update(state_.best);
    return figures;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static double seconds_since(Clock::time_point then) {
    return std::chrono::duration<double>(Clock::now() - then).count();
  }

  /// Counts from 1, and is that of the last step taken.
  Index epoch() const { return ceil_div(state_.step, steps_per_epoch_); }

  void step() {
    const Clock::time_point began = Clock::now();
    const Index first = state_.step % steps_per_epoch_ * options_.accumulation;
    latest_ = stepper_.step(state_.step + 1, first, std::min(first + options_.accumulation, job_.batches),
                            [&](Index batch) { return job_.training_loss(state_.step / steps_per_epoch_, batch); });
    window_.add(latest_.tally);
    ++state_.step;

    window_seconds_ += seconds_since(began);
    const double pace = seconds_since(began_) / static_cast<double>(state_.step - first_step_);
    if (bar_)
      bar_->update({state_.step, total_steps_, epoch(), window_.loss(), rate(),
                    pace * static_cast<double>(total_steps_ - state_.step)});
  }

  double rate() const { return static_cast<double>(window_.count) / window_seconds_; }

  Json validate() const {
    const auto guard = no_grad();
    job_.set_training(false);
    const Json measured = ranks_.exchange(job_.validate())[0];
    job_.set_training(options_.dropout);
    Json figures = Json::object();
    for (const auto& item : measured.items()) {
      const auto value = item.value().get<double>();
      require(std::isfinite(value), "train: the validation ", item.key(), " after step ", state_.step, " is ", value,
              "; stopping before it is saved");
      figures["val_" + item.key()] = value;
    }
    require(figures.empty() || figures.contains(options_.best_by), "train: best_by must be one of ", figures, ", got ",
            options_.best_by);
    return figures;
  }

  /// Without validation data the best model is the latest.
  bool is_best(const Json& figures) const {
    const std::string& name = options_.best_by;
    if (figures.empty() || !state_.best.contains(name)) return true;
    return name.ends_with("loss") ? figures[name] < state_.best[name] : figures[name] > state_.best[name];
  }

  void log(bool validating) {
    Json record{{"step", state_.step},
                {"epoch", epoch()},
                {"lr", latest_.lr},
                {"grad_norm", latest_.grad_norm},
                {"tokens_per_second", std::round(100 * rate()) / 100}};
    record.update(window_.figures());
    if (validating) {
      const Json figures = validate();
      if (is_best(figures)) {
        state_.best = figures;
        state_.best_step = state_.step;
      }
      record.update(figures);
      std::string line = to_text("epoch ", epoch(), "  step ", state_.step);
      for (const auto& item : figures.items())
        line += to_text("  ", item.key(), ' ', std::setprecision(4), item.value().get<double>());
      if (bar_ && !figures.empty()) bar_->message(line);
    }
    if (log_) log_->add(record);
    window_ = {};
    window_seconds_ = 0;
  }

  /// The checkpoint goes first. If a crash then leaves an older model beside it, resuming saves the model again.
  void save() {
    stepper_.with_whole_optimizer([&] {
      folder_.write([&] {
        save_checkpoint(folder_.checkpoint(), job_.weights, optimizer_, state_);
        if (state_.best_step == state_.step) save_best();
        if (log_) write_file(folder_.report(), training_report(log_->read(), folder_.path().filename().string()));
      });
    });
    saved_at_ = Clock::now();
  }

  Path best_weights() const { return options_.save_model ? folder_.best() : folder_.model(); }

  /// Beside a model in its own format, the weights are only needed to come back to after further steps.
  void save_best() const {
    if (!options_.save_model || state_.step < total_steps_) save_weights(job_.weights, best_weights());
    if (options_.save_model) options_.save_model();
  }

  TrainingJob job_;
  optim::Optimizer<float>& optimizer_;
  const RunFolder& folder_;
  const TrainOptions& options_;
  TrainingState state_;
  Stepper stepper_;
  Ranks& ranks_ = folder_.ranks();
  std::optional<MetricsLog> log_;  // This and the bar are rank 0's.
  std::optional<ProgressBar> bar_;
  Index steps_per_epoch_ = options_.steps_per_epoch(job_.batches);
  Index total_steps_ = options_.total_steps(job_.batches);
  Index validate_every_ = options_.validate_every > 0 ? options_.validate_every : steps_per_epoch_;
  Index first_step_ = state_.step;
  Clock::time_point began_ = Clock::now();
  Clock::time_point saved_at_ = began_;
  Tally window_;  // Since the last record.
  double window_seconds_ = 0;
  Stepper::Result latest_{};
};

}  // namespace detail

/// Trains a model, and keeps its best weights, a checkpoint, the metrics and a report in the folder. It goes on from
/// the folder's checkpoint if there is one, to the same bits as a run that never stopped. A finished run leaves the
/// best weights in the model, in eval mode. `validation` is batches for the objective, which may be none, or a function
/// that gives figures such as {"loss": 0.3, "f1": 0.8}. If the folder has several ranks, they divide each batch.
///
/// The result has `step`, `best_step`, `resumed_from_step`, `stopped_early`, and the best model's figures after "val_".
template <nn::Module Model, BatchSource Training, ObjectiveFor<Model, Training> Objective, class Validation>
  requires BatchSource<Validation> || std::is_invocable_r_v<Json, Validation>
Json train(Model& model, Objective objective, optim::Optimizer<float>& optimizer, Training& training,
           Validation&& validation, const RunFolder& folder, const TrainOptions& options = {}) {
  require(training.size() > 0, "train: there is no batch to train on");
  require(options.total_steps(training.size()) > 0 && options.steps >= 0,
          "train: epochs or steps must be positive, got ", options.epochs, " and ", options.steps);
  require(options.accumulation > 0 && options.log_every > 0 && options.pause_every > 0,
          "train: accumulation, log_every and pause_every must be positive, got ", options.accumulation, ", ",
          options.log_every, " and ", options.pause_every);
  detail::TrainingJob job{nn::named_parameters(model), [&](bool mode) { nn::train(model, mode); }, training.size(),
                          [&](Index epoch, Index batch) {
                            return detail::loss_of_share(model, objective, training, epoch, batch, folder.ranks());
                          },
                          [&]() -> Json {
                            if constexpr (BatchSource<Validation>) {
                              return evaluate(model, objective, validation, folder.ranks());
                            } else {
                              return validation();
                            }
                          }};
  if (options.save_model) std::erase_if(job.weights, [](const auto& weight) { return !weight.tensor.requires_grad(); });
  return detail::Trainer(std::move(job), optimizer, folder, options).run();
}

}  // namespace heed
