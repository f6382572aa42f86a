#pragma once

#include "heed/tune/tasks/labels.hpp"
#include "heed/tune/tasks/task.hpp"

namespace heed::tasks {

/// One of several answers to a question, from the columns `question`, `choices` and `label`. The choices are a list,
/// or columns named together, as "A,B,C". The label is a choice's key, its text, its letter, or its number from 0.
struct Choose : TaskOptions {
  /// One row of the data.
  struct Example {
    std::string question;              ///< What is asked.
    std::vector<std::string> choices;  ///< Two or more.
    Index label;                       ///< The right one's place, from 0.
  };
  /// Some of those.
  using Examples = std::span<const Example>;
  /// What is tuned.
  using Model = TextModel;

  /// The examples of a table.
  std::vector<Example> read(const Table& table) const {
    auto questions =
        table.texts(detail::column(table, text, {"question.stem", "question_stem", "text", "question"}, "question"));
    const auto labels = table.texts(detail::column(table, label, {"label", "answerKey", "answer"}));
    const std::string listed =
        detail::column(table, second, {"question.choices.text", "choices.text", "endings"}, "choices");
    std::vector<std::vector<std::string>> choices(labels.size());
    std::istringstream columns(listed);
    for (std::string name; std::getline(columns, name, ',');) {
      for (std::size_t row = 0; const std::vector<std::string>& some : table.lists(name)) {
        choices[row].insert(choices[row].end(), some.begin(), some.end());
        ++row;
      }
    }
    const std::string keyed = listed.substr(0, listed.rfind('.')) + ".label";
    const auto keys = table.has(keyed) ? table.lists(keyed) : choices;
    const std::vector<Index> places = places_of(labels, keys);

    std::vector<Example> examples;
    for (std::size_t row = 0; row < labels.size(); ++row) {
      const Index count = std::ssize(choices[row]);
      const Index chosen = places[row];
      if (count < 2 || chosen < 0 || chosen >= count)
        fail(table.where(static_cast<Index>(row)), ": there must be two choices or more, and the label must be one of ",
             "them, its letter or its number from 0, got \"", labels[row], "\" for ", count);
      examples.push_back({std::move(questions[row]), std::move(choices[row]), chosen});
    }
    return examples;
  }

  /// A model with the head that the examples need.
  static Model load(const std::string& name, Examples, const LoadOptions& options = {}) {
    return detail::load_for(name, Task::multiple_choice, {}, options);
  }

  /// The examples as `loss` takes them.
  std::vector<Sample> encode(const Model& model, Examples examples) const {
    std::vector<Sample> samples;
    for (const auto& [question, choices, chosen] : examples) {
      samples.push_back({.inputs = model.tokenizer.prepare_pair_batch(std::vector(choices.size(), question), choices,
                                                                      {.max_length = limit(model)}),
                         .label = chosen});
    }
    return samples;
  }

  /// The objective.
  static Loss<float> loss(const Model& model, Samples samples) { return choice_loss(model.model, samples); }

  /// `loss` and `accuracy`.
  Json evaluate(const Model& model, Examples examples) const { return detail::loss_figures(*this, model, examples); }

  /// The figure that picks the best model.
  static const char* metric(Examples) { return "accuracy"; }

 private:
  /// The place of each label among its keys, or -1. A file has one kind of label, so that a choice "2" or "a" is not
  /// taken for a place in some rows: the labels are keys unless more of them are places.
  static std::vector<Index> places_of(const std::vector<std::string>& labels,
                                      const std::vector<std::vector<std::string>>& keys) {
    std::vector<Index> by_key;
    std::vector<Index> by_place;
    for (std::size_t row = 0; row < labels.size(); ++row) {
      const std::string lower = detail::lowercase(labels[row]);
      const auto key =
          std::ranges::find(keys[row], lower, [](const std::string& own) { return detail::lowercase(own); });
      by_key.push_back(key == keys[row].end() ? -1 : key - keys[row].begin());
      const Index place =
          lower.size() == 1 && lower[0] >= 'a' ? lower[0] - 'a' : detail::whole_number(lower).value_or(-1);
      by_place.push_back(0 <= place && place < std::ssize(keys[row]) ? place : -1);
    }
    return std::ranges::count(by_key, -1) <= std::ranges::count(by_place, -1) ? by_key : by_place;
  }
};

}  // namespace heed::tasks
