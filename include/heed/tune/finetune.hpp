#pragma once

#include "heed/tune/fit.hpp"
#include "heed/tune/tasks/task.hpp"

namespace heed {

/// What `finetune` needs of a task, such as `tasks::Classify`.
template <class T>
concept TuningTask =
    requires(const T& task, const typename T::Model& model, std::span<const typename T::Example> examples) {
      { task.encode(model, examples) } -> std::same_as<std::vector<Sample>>;
      { task.loss(model, Samples()) } -> std::convertible_to<ReportedLoss>;
      { task.evaluate(model, examples) } -> std::same_as<Json>;
      { task.metric(examples) } -> std::convertible_to<std::string>;
    };

/// Tunes a model for a task, and leaves in it and in the folder the weights that did best on `validation` by the task's
/// metric. The result is that of `train`, with `inputs_at_max_length`: how many inputs may have lost their ends.
template <TuningTask Job>
Json finetune(const Job& task, typename Job::Model& model, std::span<const typename Job::Example> training,
              std::span<const typename Job::Example> validation, const RunFolder& folder, FitOptions options = {}) {
  std::vector<Sample> samples = task.encode(model, training);
  Index at_limit = 0;
  for (const Sample& sample : samples) {
    for (const Encoding& input : sample.inputs) at_limit += Index{std::ssize(input.ids) == task.limit(model)};
  }
  task.encode(model, validation);  // So that a bad example fails now, and not after an epoch.
  SampleBatches batches = batches_of(std::move(samples), options.shuffled());
  options.loop.best_by = "val_" + std::string(task.metric(validation));
  Json figures = fit(
      model.model, model.model, [&](const Pretrained&, Samples batch) { return task.loss(model, batch); }, batches,
      [&] { return validation.empty() ? Json::object() : task.evaluate(model, validation); }, folder, options);
  figures["inputs_at_max_length"] = at_limit;
  return figures;
}

}  // namespace heed
