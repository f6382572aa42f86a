#pragma once

// The objectives of pretraining that `token_loss` and `seq2seq_loss` do not cover.

#include "heed/train/tally.hpp"
#include "heed/tune/objectives.hpp"

namespace heed {
namespace detail {

inline double share_correct(const Loss<float>& loss) {
  return static_cast<double>(loss.correct.value_or(0)) / static_cast<double>(std::max<Index>(loss.count, 1));
}

}  // namespace detail

/// The masked `labels` and the pair's `label` together, for BERT or ALBERT with `Task::pretraining`.
inline ReportedLoss masked_pair_loss(const Network& model, Samples samples) {
  if (!model.sentence_head)
    fail("masked_pair_loss: the model has no sentence head; it needs BERT or ALBERT for pretraining");
  const TaskHead& sentence_head = *model.sentence_head;
  const ModelInputs inputs = inputs_of(samples);
  const LabelledRows masked = LabelledRows::of(joined(samples, &Sample::labels));
  const Tensor<float> hidden = model.hidden(inputs, cat({masked.rows, sentence_head.rows(inputs.padding)})).tokens;
  const Loss<float> words = model.head.loss(hidden.slice(0, 0, masked.rows.numel()), masked.labels);
  const Loss<float> pairs =
      sentence_head.loss(hidden.slice(0, masked.rows.numel()), tensor(each(samples, &Sample::label)));
  return {words + pairs.mean(), {{"masked_loss", words.item()}, {"pair_accuracy", detail::share_correct(pairs)}}};
}

/// Of ELECTRA's discriminator, with a label for each token: 1 if it was replaced, and otherwise 0.
inline Loss<float> detection_loss(const Network& discriminator, Samples samples) {
  return binary_cross_entropy_with_logits(discriminator.head(discriminator.features(inputs_of(samples))).flatten(),
                                          joined(samples, &Sample::labels).to<float>());
}

/// Masked samples, with a draw from a row of `logits` at each scored token, and labels for `detection_loss`.
inline std::vector<Sample> fill_in(Samples masked, const Tensor<float>& logits) {
  const RandomKey key = next_random_key();
  std::vector<Index> drawn(to_size(logits.size(0)));
  parallel_for(logits.size(0), grain_for(logits.size(1)), [&, width = to_size(logits.size(1))](Index begin, Index end) {
    for (Index row = begin; row < end; ++row)
      drawn[to_size(row)] =
          detail::sample(logits.span().subspan(to_size(row) * width, width), {.temperature = 1}, key.uniform(row));
  });
  std::vector<Sample> filled(masked.begin(), masked.end());
  for (std::size_t row = 0; Sample & sample : filled) {
    for (std::size_t i = 0; i < sample.labels.size(); ++i) {
      const Index original = std::exchange(sample.labels[i], 0);
      if (original != ignored_label) sample.labels[i] = (sample.inputs[0].ids[i] = drawn.at(row++)) == original ? 0 : 1;
    }
  }
  return filled;
}

/// ELECTRA: a generator's masked loss, plus 50 times that of finding the tokens that it got wrong.
inline ReportedLoss replaced_token_loss(const Network& generator, const Network& discriminator, Samples samples) {
  const LabelledRows masked = LabelledRows::of(joined(samples, &Sample::labels));
  const Tensor<float> logits = generator.head(generator.hidden(inputs_of(samples), masked.rows).tokens);
  const Loss<float> words = cross_entropy(logits, masked.labels);
  const Loss<float> detection = detection_loss(discriminator, fill_in(samples, logits));
  return {words + 50 * detection.mean(), {{"masked_loss", words.item()}, {"detection_loss", detection.item()}}};
}

/// DistilBERT: the teacher's probabilities and the `labels` at the scored tokens, and its last hidden states at all.
/// Those are compared only if they are as wide as the student's.
inline ReportedLoss distilled_token_loss(const Network& student, const Network& teacher, Samples samples,
                                         const DistillationOptions& options = {}) {
  const ModelInputs inputs = inputs_of(samples);
  const LabelledRows masked = LabelledRows::of(joined(samples, &Sample::labels));
  const auto run = [&](const Network& model) {
    const Tensor<float> hidden = model.features(inputs);
    return std::pair(hidden, model.head(index_select(hidden, 0, masked.rows)));
  };
  const auto [taught_hidden, taught_logits] = [&] {
    const auto guard = no_grad();
    return run(teacher);
  }();
  const auto [hidden, logits] = run(student);
  Loss<float> loss = cross_entropy(logits, masked.labels);
  const double masked_loss = loss.item();
  loss.sum = loss.sum * options.hard + distillation_loss(logits, taught_logits, options.temperature).sum * options.soft;
  if (hidden.shape() == taught_hidden.shape())
    loss = loss + options.cosine * mean(1 - detail::cosines(hidden, taught_hidden));
  return {loss, {{"masked_loss", masked_loss}}};
}

}  // namespace heed
