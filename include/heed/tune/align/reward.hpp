#pragma once

// Reward models: training one on preferences, and taking any classifier for one.

#include "heed/tune/align/preferences.hpp"
#include "heed/tune/pretraining/framing.hpp"
#include "heed/tune/tasks/labels.hpp"

namespace heed {

/// Texts as a reward model's inputs. One that is too long loses its start, since the answer is at its end.
inline std::vector<Encoding> reward_inputs(const Tokenizer& tokenizer, std::span<const std::string> texts,
                                           Index max_length) {
  const Framing frame(tokenizer);
  std::vector<Encoding> inputs;
  for (const std::vector<Index>& ids : tokenizer.encode_batch(texts))
    inputs.push_back(frame(std::span(ids).last(std::min(ids.size(), to_size(max_length - frame.added())))));
  return inputs;
}

/// For `reward_loss`: each answer's `transcript`. A pair is dropped if the two are the same.
inline FittedSamples reward_samples(const Tokenizer& tokenizer, std::span<const Preference> preferences,
                                    Index max_length) {
  FittedSamples fitted;
  for (const auto& [turns, chosen, rejected] : preferences) {
    auto inputs =
        reward_inputs(tokenizer, std::array{transcript(turns, rejected), transcript(turns, chosen)}, max_length);
    if (inputs[0] == inputs[1]) {
      ++fitted.dropped;
    } else {
      fitted.samples.push_back({.inputs = std::move(inputs)});
    }
  }
  return fitted;
}

/// Of a classifier with one output, which should be higher for the chosen answer.
inline ReportedLoss reward_loss(const Network& model, Samples samples) {
  const Tensor<float> rewards = model(inputs_of(samples));
  require(rewards.shape() == Shape{2 * samples.size(), 1},
          "reward_loss: the model must give one number for each of two inputs a sample, got ", rewards.shape());
  return detail::preference_loss(rewards);
}

/// The output of a model that has one, or else the log-odds of one of its labels.
class ClassifierReward {
 public:
  /// The label may be left out if there are at most two, and is then the last.
  explicit ClassifierReward(TextModel classifier, const std::string& label = {}) : classifier_(std::move(classifier)) {
    classifier_.require_task(Task::classification, "a reward");
    const std::vector<std::string>& labels = classifier_.model.labels();
    require(!label.empty() || labels.size() <= 2, classifier_.model.files().name(),
            ": a reward needs one of the labels ", Json(labels), " to be named");
    label_ = label.empty() ? std::ssize(labels) - 1 : detail::LabelIds(classifier_.model, true)(label);
  }

  /// A reward for each text.
  std::vector<float> operator()(std::span<const std::string> texts) const {
    const Tensor<float> logits = stack(classifier_.run(
        reward_inputs(classifier_.tokenizer, texts, classifier_.model.max_length().value_or(max_config_size))));
    if (logits.size(1) == 1) return logits.to_vector();
    const Tensor<float> others = masked_fill(logits, arange(logits.size(1)) == label_, -kernels::infinity<float>);
    return (logits.select(1, label_) - logsumexp(others, 1)).to_vector();
  }

 private:
  TextModel classifier_;
  Index label_;
};

}  // namespace heed
