#pragma once

#include "heed/tune/tasks/task.hpp"

namespace heed::tasks {

/// A text or a pair, with a number.
struct ScoredText {
  std::string text{};    ///< The text, or a pair's first.
  double score = 0;      ///< What the model should give.
  std::string second{};  ///< A pair's second text, or empty.
};

/// A number for a text or a pair, from the columns `text`, `label` or `score`, and maybe `text2`.
struct Regress : TaskOptions {
  /// One row of the data.
  using Example = ScoredText;
  /// Some of those.
  using Examples = std::span<const Example>;
  /// What is tuned.
  using Model = TextModel;

  /// The examples of a table.
  std::vector<Example> read(const Table& table) const {
    std::vector<Example> examples = detail::read_texts<Example>(table, *this);
    for (std::size_t row = 0; const double score : table.numbers(detail::column(table, label, {"label", "score"})))
      examples[row++].score = score;
    return examples;
  }

  /// A new head starts at the mean score, which small steps would take long to reach.
  static Model load(const std::string& name, Examples examples, LoadOptions options = {}) {
    options.config["problem_type"] = "regression";
    const ModelDescription saved(name, {.hub = options.hub});
    const bool fits = saved.task == Task::classification && saved.labels.size() == 1 && !options.new_head;
    Model model =
        detail::load_for(name, Task::classification, fits ? saved.labels : std::vector<std::string>{"score"}, options);
    auto& out = model.model.head.out;
    const auto guard = no_grad();
    if (!fits && !examples.empty() && out && out->bias.defined())
      out->bias.fill_(mean(tensor(each(examples, &Example::score))).item());
    return model;
  }

  /// The examples as `loss` takes them.
  std::vector<Sample> encode(const Model& model, Examples examples) const {
    std::vector<Sample> samples;
    for (Encoding& input : detail::prepare_texts(model, examples, limit(model)))
      samples.push_back({.inputs = {std::move(input)}, .scores = {static_cast<float>(examples[samples.size()].score)}});
    return samples;
  }

  /// The objective.
  static Loss<float> loss(const Model& model, Samples samples) { return regression_loss(model.model, samples); }

  /// `loss`, `pearson` and `spearman`.
  Json evaluate(const Model& model, Examples examples) const {
    const Tensor<double> predicted = cat(model.run(detail::prepare_texts(model, examples, limit(model)))).to<double>();
    const std::vector<double> scores = each(examples, &Example::score);
    return {{"loss", mse_loss(predicted, tensor(scores)).item()},
            {"pearson", pearson(predicted.span(), scores)},
            {"spearman", spearman(predicted.span(), scores)}};
  }

  /// The figure that picks the best model.
  static const char* metric(Examples) { return "loss"; }
};

}  // namespace heed::tasks
