#pragma once

#include "heed/pretrained/entities.hpp"
#include "heed/tune/tasks/labels.hpp"
#include "heed/tune/tasks/task.hpp"

namespace heed::tasks {

/// A tag for each word, from a CoNLL file or from the columns `tokens` and `tags`, which are lists. A sentence that is
/// too long goes through in pieces.
struct Tag : TaskOptions {
  /// One row of the data.
  struct Example {
    std::vector<std::string> words;  ///< Of one sentence.
    std::vector<std::string> tags;   ///< One for each word.
  };
  /// Some of those.
  using Examples = std::span<const Example>;
  /// What is tuned.
  using Model = TextModel;

  /// The examples of a table.
  std::vector<Example> read(const Table& table) const {
    auto words = table.lists(detail::column(table, text, {"tokens", "words", "text"}));
    auto tags = table.lists(detail::column(table, label, {"tags", "ner_tags", "labels", "label"}));
    detail::Spellings spellings;
    std::vector<Example> examples;
    for (Index row = 0; row < table.size(); ++row) {
      const auto& [own_words, own_tags] =
          examples.emplace_back(Example{std::move(words[to_size(row)]), std::move(tags[to_size(row)])});
      if (own_words.empty() || own_words.size() != own_tags.size())
        fail(table.where(row), ": there must be words, and a tag for each, got ", own_words.size(), " and ",
             own_tags.size());
      for (const std::string& tag : own_tags) spellings.add(tag, table, row);
    }
    return examples;
  }

  /// A model with the head that the examples need.
  static Model load(const std::string& name, Examples examples, const LoadOptions& options = {}) {
    std::set<std::string> tags;
    for (const Example& example : examples) {
      for (const std::string& tag : example.tags) tags.insert({tag, continued(tag)});
    }
    return detail::load_for(name, Task::tagging, detail::distinct_labels({tags.begin(), tags.end()}), options);
  }

  /// The examples as `loss` takes them.
  std::vector<Sample> encode(const Model& model, Examples examples) const { return align(model, examples).samples; }

  /// The objective.
  static Loss<float> loss(const Model& model, Samples samples) { return token_loss(model.model, samples); }

  /// `loss`, `accuracy` over the words, and `f1` over the entities. A word that has no token counts as "O".
  Json evaluate(const Model& model, Examples examples) const {
    const Aligned aligned = align(model, examples);
    const Tensor<float> logits = cat(model.run(detail::only_inputs(aligned.samples)));
    const Tensor<Index> best = argmax(logits, 1);
    const detail::LabelIds id_of(model.model);
    std::vector<std::vector<std::string>> predicted;
    std::vector<std::vector<std::string>> expected;
    double right = 0;
    for (auto token = aligned.first_tokens.begin(); const Example& example : examples) {
      predicted.emplace_back();
      expected.emplace_back();
      for (const std::string& tag : example.tags) {
        predicted.back().push_back(*token < 0 ? "O" : model.model.labels()[to_size(best.data()[*token])]);
        expected.back().push_back(model.model.labels()[to_size(id_of(tag))]);
        right += predicted.back().back() == expected.back().back() ? 1 : 0;
        ++token;
      }
    }
    return {{"loss", cross_entropy(logits, joined<Index>(aligned.samples, &Sample::labels)).item()},
            {"accuracy", right / static_cast<double>(aligned.first_tokens.size())},
            {"f1", entity_f1(predicted, expected)}};
  }

  /// The figure that picks the best model.
  static const char* metric(Examples examples) {
    const auto has_entity = [](const Example& example) {
      return std::ranges::any_of(example.tags, [](const std::string& tag) { return continued(tag).starts_with("I-"); });
    };
    return std::ranges::any_of(examples, has_entity) ? "f1" : "accuracy";
  }

 private:
  struct Aligned {
    std::vector<Sample> samples;
    std::vector<Index> first_tokens;  // Of each word, among the tokens of all the samples; or -1.
  };

  static std::string continued(const std::string& tag) { return tag.starts_with("B-") ? "I-" + tag.substr(2) : tag; }

  /// The words are joined by spaces, and a word's first token has its tag. Where the tokenizer sees several words in
  /// one, as in "@paul", the further ones continue the tag, since `find_entities` will ask about each.
  Aligned align(const Model& model, Examples examples) const {
    const detail::LabelIds id_of(model.model);
    const PrepareOptions options{.max_length = limit(model), .overflow = true, .offsets = true};
    Aligned aligned;
    Index place = 0;
    for (const auto& [words, tags] : examples) {
      require(words.size() == tags.size(), "finetune: each word needs a tag, got ", words.size(), " and ", tags.size());
      std::string sentence;
      std::vector<Index> ends(words.size());
      for (std::size_t i = 0; i < words.size(); ++i) ends[i] = std::ssize(sentence += (i > 0 ? " " : "") + words[i]);
      const std::size_t before = aligned.first_tokens.size();
      aligned.first_tokens.resize(before + words.size(), -1);
      Index last_piece = -1;
      for (const Encoding& window : detail::windows_of(model.tokenizer.prepare(sentence, options))) {
        Sample& sample = aligned.samples.emplace_back(Sample{.inputs = {{window.ids, window.type_ids}}});
        sample.labels.assign(window.ids.size(), ignored_label);
        for (std::size_t token = 0; token < window.ids.size(); ++token, ++place) {
          const auto word = to_size(std::ranges::upper_bound(ends, window.offsets[token].first) - ends.begin());
          if (window.words[token] < 0 || word == words.size()) continue;
          const bool new_piece = std::exchange(last_piece, window.words[token]) != window.words[token];
          if (Index& first = aligned.first_tokens[before + word]; first < 0) {
            first = place;
            sample.labels[token] = id_of(tags[word]);
          } else if (new_piece) {
            sample.labels[token] = id_of(continued(model.model.labels()[to_size(id_of(tags[word]))]));
          }
        }
      }
    }
    return aligned;
  }
};

}  // namespace heed::tasks
