#pragma once

// What classifiers and masked language models say about texts. Where transformers has a pipeline, these follow it.

#include "heed/pretrained/text_model.hpp"

namespace heed {

/// A label, a word or a candidate, with its probability.
struct Scored {
  std::string label;  ///< Its text.
  double score;       ///< From 0 to 1, or a regression's value.
};

namespace detail {

/// The `count` best, best first.
inline std::vector<Scored> ranked(const Tensor<float>& scores, Index count, FunctionRef<std::string(Index)> label) {
  const TopK<float> best = topk(scores, std::min(count, scores.numel()));
  std::vector<Scored> all;
  for (const Index id : best.indices.span()) all.push_back({label(id), scores.at({id})});
  return all;
}

}  // namespace detail

/// The logits [labels] of a classifier for each text, or for each pair if there are `seconds`. What is too long for the
/// model loses its end.
inline std::vector<Tensor<float>> classifier_logits(const TextModel& classifier, std::span<const std::string> texts,
                                                    std::span<const std::string> seconds = {}) {
  classifier.require_task(Task::classification, "classifying");
  const PrepareOptions options{.max_length = classifier.model.max_length().value_or(0)};
  return classifier.run(seconds.empty() ? classifier.tokenizer.prepare_batch(texts, options)
                                        : classifier.tokenizer.prepare_pair_batch(texts, seconds, options));
}

/// All the labels for each text or pair, best first. A regression gives its value; a single label, or one of several
/// that may hold at once, gets a probability of its own.
inline std::vector<std::vector<Scored>> classify(const TextModel& classifier, std::span<const std::string> texts,
                                                 std::span<const std::string> seconds = {}) {
  const std::vector<std::string>& labels = classifier.model.labels();
  const std::string problem = classifier.model.config()["problem_type"].text_or("");
  const bool independent = labels.size() == 1 || problem == "multi_label_classification";
  std::vector<std::vector<Scored>> results;
  for (const Tensor<float>& logits : classifier_logits(classifier, texts, seconds)) {
    const Tensor<float> scores = problem == "regression" ? logits : independent ? sigmoid(logits) : softmax(logits);
    results.push_back(detail::ranked(scores, scores.numel(), [&](Index id) { return labels[to_size(id)]; }));
  }
  return results;
}

/// Ranks labels that the model never saw. It must be trained on entailment, and is asked whether the text entails
/// `hypothesis` with each label in place of its "{}".
inline std::vector<Scored> zero_shot(const TextModel& judge, const std::string& text,
                                     const std::vector<std::string>& labels,
                                     const std::string& hypothesis = "This example is {}.") {
  const std::size_t gap = hypothesis.find("{}");
  require(gap != std::string::npos, "zero_shot: the hypothesis must have {} for the label, got \"", hypothesis, '"');
  require(labels.size() >= 2, "zero_shot: there must be two labels or more, got ", labels.size());
  const std::vector<std::string>& known = judge.model.labels();
  const auto entails = std::ranges::find_if(
      known, [](const std::string& label) { return detail::lowercase(label).starts_with("entail"); });
  require(entails != known.end(), judge.model.files().name(), ": zero_shot needs a model with a label \"entailment\"");
  std::vector<std::string> hypotheses(labels.size(), hypothesis);
  for (std::size_t i = 0; i < labels.size(); ++i) hypotheses[i].replace(gap, 2, labels[i]);
  const Tensor<float> logits = stack(classifier_logits(judge, std::vector(labels.size(), text), hypotheses));
  return detail::ranked(softmax(logits.select(1, entails - known.begin())), std::ssize(labels),
                        [&](Index id) { return labels[to_size(id)]; });
}

/// Ranks the choices for a question, with a multiple-choice head.
inline std::vector<Scored> choose(const TextModel& chooser, const std::string& question,
                                  const std::vector<std::string>& choices) {
  chooser.require_task(Task::multiple_choice, "choosing");
  require(!choices.empty(), "choose: there must be a choice");
  const auto inputs = chooser.tokenizer.prepare_pair_batch(std::vector(choices.size(), question), choices,
                                                           {.max_length = chooser.model.max_length().value_or(0)});
  return detail::ranked(softmax(cat(chooser.run(inputs))), std::ssize(choices),
                        [&](Index id) { return choices[to_size(id)]; });
}

/// The `count` likeliest words for each mask in a text, which is written as the model spells it: [MASK] or <mask>.
inline std::vector<std::vector<Scored>> fill_mask(const TextModel& filler, const std::string& text, Index count = 5) {
  filler.require_task(Task::masked_lm, "filling masks");
  const Tokenizer& tokenizer = filler.tokenizer;
  const Index mask = mask_id(tokenizer);
  const Encoding input = tokenizer.prepare(text, {.match_special_tokens = true});
  std::vector<Index> places;
  for (Index place = 0; place < std::ssize(input.ids); ++place) {
    if (input.ids[to_size(place)] == mask) places.push_back(place);
  }
  require(!places.empty(), "fill_mask: the text must have a ", tokenizer.token(mask));
  const auto at_masks = [&](std::size_t, const Tensor<float>& hidden) {
    return softmax(filler.model.head(index_select(hidden, 0, tensor(places))));
  };
  std::vector<std::vector<Scored>> results;
  for (const Tensor<float>& row : filler.run({&input, 1}, at_masks)[0].split(1))
    results.push_back(detail::ranked(
        row[0], count, [&](Index id) { return tokenizer.decode({&id, 1}, {.skip_special_tokens = false}); }));
  return results;
}

}  // namespace heed
