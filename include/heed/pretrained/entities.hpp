#pragma once

#include "heed/pretrained/text_model.hpp"

namespace heed {

/// The bytes `[start, end)` of a text, and what a model takes them for.
struct TextSpan {
  std::string text;     ///< Those bytes.
  Index start = 0;      ///< The first.
  Index end = 0;        ///< The one after the last.
  double score = 0;     ///< From 0 to 1.
  std::string label{};  ///< An entity's type.
};

namespace detail {

/// An input and the further windows over its text, in order.
inline std::vector<Encoding> windows_of(Encoding input) {
  std::vector<Encoding> windows = std::exchange(input.overflow, {});
  windows.insert(windows.begin(), std::move(input));
  return windows;
}

/// The words of a text, each with the label of its first token. Where windows overlap, each decides the half nearer to
/// it.
inline std::vector<TextSpan> tagged_words(const TextModel& tagger, const std::string& text) {
  const Index limit = tagger.model.max_length().value_or(0);
  const Index stride = limit / 4;
  const auto windows = windows_of(
      tagger.tokenizer.prepare(text, {.max_length = limit, .stride = stride, .overflow = true, .offsets = true}));
  std::vector<TextSpan> words;
  Index last_word = -1;
  for (std::size_t i = 0; const Tensor<float>& logits : tagger.run(windows)) {
    const Encoding& window = windows[i++];
    const TopK<float> best = topk(softmax(logits), 1);
    const Index end = logits.size(0) - (i < windows.size() ? stride / 2 : 0);
    for (Index token = 0; token < end; ++token) {
      const Index word = window.words[to_size(token)];
      const auto [first, last] = window.offsets[to_size(token)];
      if (word < 0 || word < last_word) continue;
      if (std::exchange(last_word, word) != word)
        words.push_back(
            {"", first, last, best.values.at({token, 0}), tagger.model.labels()[to_size(best.indices.at({token, 0}))]});
      words.back().end = std::max(words.back().end, last);
    }
  }
  return words;
}

}  // namespace detail

/// The entities in a text of any length. Words join while their labels go on, as B-PER, I-PER do; "O" is no entity.
/// A score is the mean over an entity's words.
inline std::vector<TextSpan> find_entities(const TextModel& tagger, const std::string& text) {
  tagger.require_task(Task::tagging, "finding entities");
  std::vector<TextSpan> entities;
  double length = 0;  // In words, of the entity that the last word was part of.
  for (TextSpan word : detail::tagged_words(tagger, text)) {
    const bool begins = word.label.starts_with("B-");
    if (begins || word.label.starts_with("I-")) word.label.erase(0, 2);
    if (word.label == "O") {
      length = 0;
    } else if (length > 0 && !begins && entities.back().label == word.label) {
      entities.back().end = word.end;
      entities.back().score += (word.score - entities.back().score) / ++length;
    } else {
      entities.push_back(word);
      length = 1;
    }
  }
  for (TextSpan& entity : entities)
    entity.text = text.substr(to_size(entity.start), to_size(entity.end - entity.start));
  return entities;
}

}  // namespace heed
