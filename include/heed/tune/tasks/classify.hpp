#pragma once

#include "heed/pretrained/predictions.hpp"
#include "heed/tune/tasks/labels.hpp"
#include "heed/tune/tasks/task.hpp"

namespace heed::tasks {

/// A class for a text or a pair, from the columns `text`, `label` and maybe `text2`.
struct Classify : TaskOptions {
  /// One row of the data.
  struct Example {
    std::string text{};    ///< The text, or a pair's first.
    std::string label{};   ///< The name of its class.
    std::string second{};  ///< A pair's second text, or empty.
  };
  /// Some of those.
  using Examples = std::span<const Example>;
  /// What is tuned.
  using Model = TextModel;

  /// A classifier that the model also learns from. The model must have its labels, and may have another tokenizer.
  /// The examples' labels are then its names or its numbers.
  const TextModel* teacher = nullptr;

  /// The examples of a table.
  std::vector<Example> read(const Table& table) const {
    std::vector<Example> examples = detail::read_texts<Example>(table, *this);
    detail::Spellings spellings;
    for (Index row = 0; std::string & name : table.texts(detail::column(table, label, {"label"}))) {
      spellings.add(name, table, row);
      examples[to_size(row++)].label = std::move(name);
    }
    return examples;
  }

  /// A model with the head that the examples need.
  Model load(const std::string& name, Examples examples, LoadOptions options = {}) const {
    const auto labels = teacher ? teacher->model.labels() : detail::distinct_labels(each(examples, &Example::label));
    require(labels.size() >= 2, "finetune: there must be two labels or more, got ", Json(labels));
    options.config["problem_type"] = "single_label_classification";
    return detail::load_for(name, Task::classification, labels, options);
  }

  /// The examples as `loss` takes them.
  std::vector<Sample> encode(const Model& model, Examples examples) const {
    std::vector<Sample> samples = labelled(model, examples);
    if (teacher == nullptr) return samples;
    teacher->require_task(Task::classification, "teaching");
    require(teacher->model.labels() == model.model.labels(), "finetune: a student must have its teacher's labels ",
            Json(teacher->model.labels()), ", got ", Json(model.model.labels()));
    for (std::size_t i = 0;
         const Tensor<float>& logits : teacher->run(detail::prepare_texts(*teacher, examples, limit(*teacher))))
      samples[i++].scores = logits.to_vector();
    return samples;
  }

  /// The objective.
  Loss<float> loss(const Model& model, Samples samples) const {
    return teacher ? distilled_class_loss(model.model, samples) : class_loss(model.model, samples);
  }

  /// `loss`, `accuracy`, and `f1`, the mean over the classes.
  Json evaluate(const Model& model, Examples examples) const {
    const std::vector<Sample> samples = labelled(model, examples);
    const std::vector<Index> labels = each<Sample>(samples, &Sample::label);
    const Tensor<float> logits = stack(model.run(detail::only_inputs(samples)));
    const std::vector<Index> predicted = argmax(logits, 1).to_vector();
    return {{"loss", cross_entropy(logits, tensor(labels)).item()},
            {"accuracy", accuracy(predicted, labels)},
            {"f1", macro_f1(predicted, labels)}};
  }

  /// The figure that picks the best model.
  static const char* metric(Examples) { return "accuracy"; }

 private:
  std::vector<Sample> labelled(const Model& model, Examples examples) const {
    const detail::LabelIds id_of(model.model, teacher != nullptr);
    std::vector<Sample> samples;
    for (Encoding& input : detail::prepare_texts(model, examples, limit(model)))
      samples.push_back({.inputs = {std::move(input)}, .label = id_of(examples[samples.size()].label)});
    return samples;
  }
};

}  // namespace heed::tasks
