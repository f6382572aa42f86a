#pragma once

#include "heed/pretrained/question_answering.hpp"
#include "heed/tune/tasks/task.hpp"

namespace heed::tasks {

/// The stretch of a context that answers a question, from a SQuAD file or from the columns `question`, `context` and
/// `answer`. A long context goes through in overlapping windows, as it does in `answer`.
struct Answer : TaskOptions {
  /// One row of the data.
  struct Example {
    std::string question;              ///< What is asked.
    std::string context;               ///< The text that has the answer.
    std::vector<std::string> answers;  ///< The first is learned, and any is right.
    Index start;                       ///< Of the first, in bytes.
  };
  /// Some of those.
  using Examples = std::span<const Example>;
  /// What is tuned.
  using Model = TextModel;

  /// An answer is at its `answer_start`, which counts characters, or else where it first occurs.
  std::vector<Example> read(const Table& table) const {
    auto questions = table.texts(detail::column(table, text, {"question"}));
    auto contexts = table.texts(detail::column(table, second, {"context"}));
    auto answers = table.lists(detail::column(table, label, {"answers.text", "answers", "label"}, "answer"));
    const std::string placed = detail::column(table, "", {"answers.answer_start", "answer_start"}, "");
    const auto starts = placed.empty() ? decltype(answers)(answers.size()) : table.lists(placed);
    std::vector<Example> examples;
    for (std::size_t row = 0; row < answers.size(); ++row) {
      const auto where = [&] { return table.where(static_cast<Index>(row)); };
      if (answers[row].empty() || answers[row][0].empty()) fail(where(), ": the question has no answer; remove it");
      const std::string& first = answers[row][0];
      const std::size_t start =
          starts[row].empty() ? contexts[row].find(first) : byte_of(starts[row][0], contexts[row]);
      if (start > contexts[row].size() || contexts[row].compare(start, first.size(), first) != 0)
        fail(where(), ": the answer \"", first, "\" is not in the context",
             starts[row].empty() ? "" : " at answer_start");
      examples.push_back(
          {std::move(questions[row]), std::move(contexts[row]), std::move(answers[row]), static_cast<Index>(start)});
    }
    return examples;
  }

  /// A model with the head that the examples need.
  static Model load(const std::string& name, Examples, const LoadOptions& options = {}) {
    return detail::load_for(name, Task::question_answering, {}, options);
  }

  /// A window without the whole answer points at its first token.
  std::vector<Sample> encode(const Model& model, Examples examples) const {
    std::vector<Sample> samples;
    for (const auto& [question, context, answers, start] : examples) {
      const Index end = start + std::ssize(answers.at(0));
      const Index first_byte = std::min(static_cast<Index>(context.find_first_not_of(' ', to_size(start))), end);
      for (const Encoding& window : detail::context_windows(model, question, context, windowing(model))) {
        std::vector<Index> inside;
        bool reaches[2] = {};  // Back to the answer's start, and on to its end.
        for (std::size_t token = 0; token < window.ids.size(); ++token) {
          const auto [from, to] = window.offsets[token];
          if (window.sequence[token] != 1) continue;
          if (from < end && to > start) inside.push_back(static_cast<Index>(token));
          reaches[0] |= from <= first_byte;
          reaches[1] |= to > static_cast<Index>(context.find_last_not_of(' ', to_size(end - 1)));
        }
        const bool whole = !inside.empty() && reaches[0] && reaches[1];
        samples.push_back({.inputs = {{window.ids, window.type_ids}},
                           .labels = {whole ? inside.front() : 0, whole ? inside.back() : 0}});
      }
    }
    return samples;
  }

  /// The objective.
  static Loss<float> loss(const Model& model, Samples samples) { return span_loss(model.model, samples); }

  /// `exact_match` and `f1`, from 0 to 1.
  Json evaluate(const Model& model, Examples examples) const {
    double exact = 0;
    double overlap = 0;
    for (const Example& example : examples) {
      const std::string found = answer(model, example.question, example.context, windowing(model)).text;
      exact += exact_match(found, example.answers);
      overlap += token_f1(found, example.answers);
    }
    const auto count = static_cast<double>(examples.size());
    return {{"exact_match", exact / count}, {"f1", overlap / count}};
  }

  /// The figure that picks the best model.
  static const char* metric(Examples) { return "f1"; }

 private:
  AnswerOptions windowing(const Model& model) const {
    return max_length > 0 ? AnswerOptions{.max_length = limit(model)} : AnswerOptions();
  }

  static std::size_t byte_of(const std::string& character, const std::string& context) {
    Index left = std::strtoll(character.c_str(), nullptr, 10);
    for (std::size_t byte = 0; byte < context.size(); ++byte) {
      if ((static_cast<unsigned char>(context[byte]) & 0xC0U) != 0x80 && left-- == 0) return byte;
    }
    return std::string::npos;
  }
};

}  // namespace heed::tasks
