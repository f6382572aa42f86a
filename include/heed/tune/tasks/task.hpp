#pragma once

// What the fine-tuning tasks share. Each task has:
//
//   read(table)                its examples, as text
//   load(name, examples)       a model with the head that they need
//   encode(model, examples)    samples for `loss(model, samples)`
//   evaluate(model, examples)  its figures, of which `metric(examples)` names the one that counts

#include <set>

#include "heed/data/table.hpp"
#include "heed/train/loop.hpp"
#include "heed/train/metrics.hpp"
#include "heed/tune/objectives.hpp"

namespace heed::tasks {

/// Where a task finds its examples, and how much of each it reads. A column that is not named is found by the usual
/// names.
struct TaskOptions {
  std::string text{};    ///< The column of the text, the question or the source.
  std::string second{};  ///< That of a pair's second text, the choices or the context.
  std::string label{};   ///< That of the label, the score, the tags, the answer or the target.
  Index max_length = 0;  ///< In tokens. It is the model's own unless given, and then at most 512.

  /// The most tokens in an input.
  Index limit(const TextModel& model) const {
    const Index most = model.model.max_length().value_or(std::numeric_limits<Index>::max());
    require(0 <= max_length && max_length <= most, model.model.files().name(), ": max_length may be up to ", most,
            ", got ", max_length);
    return max_length > 0 ? max_length : std::min<Index>(most, 512);
  }
};

namespace detail {
using namespace heed::detail;

/// The column that was named, or the first of the usual ones that the table has, or else `missing`.
inline std::string column(const Table& table, const std::string& named, std::initializer_list<const char*> usual,
                          const char* missing = nullptr) {
  if (!named.empty()) return named;
  const auto found = std::ranges::find_if(usual, [&](const char* name) { return table.has(name); });
  return found != usual.end() ? *found : missing != nullptr ? missing : *usual.begin();
}

/// Fills `text` and `second` of each row's example. Without a column of second texts, those stay empty.
template <class Example>
std::vector<Example> read_texts(const Table& table, const TaskOptions& options, bool needs_second = false) {
  const std::string first =
      column(table, options.text, {"text", "sentence", "text1", "sentence1", "question1", "premise", "anchor"});
  const std::string second =
      column(table, options.second, {"text2", "sentence2", "question2", "hypothesis", "positive"},
             needs_second ? nullptr : "");
  std::vector<Example> examples(to_size(table.size()));
  for (std::size_t row = 0; std::string & text : table.texts(first)) examples[row++].text = std::move(text);
  // A text that was named may itself be a usual second.
  if (second.empty() || (options.second.empty() && !needs_second && lowercase(first) == second)) return examples;
  for (std::size_t row = 0; std::string & text : table.texts(second)) examples[row++].second = std::move(text);
  return examples;
}

/// Each example's text, or pair of texts, as an input.
template <class Example>
std::vector<Encoding> prepare_texts(const TextModel& model, std::span<const Example> examples, Index limit) {
  const std::vector<std::string> texts = each(examples, &Example::text);
  if (std::ranges::all_of(examples, &std::string::empty, &Example::second))
    return model.tokenizer.prepare_batch(texts, {.max_length = limit});
  return model.tokenizer.prepare_pair_batch(texts, each(examples, &Example::second), {.max_length = limit});
}

/// Each sample's one input.
inline std::vector<Encoding> only_inputs(Samples samples) {
  std::vector<Encoding> inputs;
  for (const Sample& sample : samples) inputs.push_back(sample.inputs.at(0));
  return inputs;
}

/// Loads a model with a head for a task. It keeps the checkpoint's own head if that is one, and knows all the labels.
inline TextModel load_for(const std::string& name, Task task, const std::vector<std::string>& labels,
                          LoadOptions options) {
  const ModelDescription saved(name, {.hub = options.hub});
  const auto is_known = [&](const std::string& label) { return std::ranges::count(saved.labels, label) > 0; };
  options.task = task;
  options.new_head = options.new_head || saved.task != task || !std::ranges::all_of(labels, is_known);
  if (options.new_head) options.labels = labels;
  return TextModel::load(name, options);
}

/// The mean figures of a task's own loss.
template <class Job>
Json loss_figures(const Job& task, const typename Job::Model& model, std::span<const typename Job::Example> examples) {
  SampleBatches batches = batches_of(task.encode(model, examples));
  return heed::evaluate(model, [&](const auto& same, Samples batch) { return task.loss(same, batch); }, batches);
}

}  // namespace detail
}  // namespace heed::tasks
