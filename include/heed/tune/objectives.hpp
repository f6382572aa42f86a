#pragma once

// The supervised objectives. Each is the loss that transformers or sentence-transformers has for its task.

#include "heed/pretrained/sentence_encoder.hpp"
#include "heed/tune/sample.hpp"

namespace heed {
namespace detail {

/// The cross-entropy of choosing one of each group of `scores`, which lie end to end.
inline Loss<float> choice_among(const Tensor<float>& scores, const Padding& groups, const std::vector<Index>& labels) {
  return cross_entropy(where(groups.mask(), groups.unpack(scores), -kernels::infinity<float>), tensor(labels));
}

/// Rows of length 1.
inline Tensor<float> unit_rows(const Tensor<float>& x) { return x * rsqrt(sum(x * x, -1, true) + 1e-24); }

inline Tensor<float> cosines(const Tensor<float>& a, const Tensor<float>& b) {
  return sum(unit_rows(a) * unit_rows(b), -1);
}

/// The vectors of the samples' first texts, and of their second.
inline std::pair<Tensor<float>, Tensor<float>> vector_pairs(const SentenceEncoder& encoder, Samples samples) {
  const nn::Packed<float> hidden = encoder.model.hidden(inputs_of(samples));
  std::vector<Tensor<float>> vectors;
  for (const TokenRange range : hidden.padding.sequences().ranges)
    vectors.push_back(encoder.pool(hidden.tokens.slice(0, range.first, range.end())));
  const Tensor<float> pairs = stack(vectors).reshape({samples.size(), 2, -1});
  return {pairs.select(1, 0), pairs.select(1, 1)};
}

}  // namespace detail

/// Of each sample's `label`.
inline Loss<float> class_loss(const Network& model, Samples samples) {
  return model.loss(inputs_of(samples), tensor(each(samples, &Sample::label)));
}

/// How a student weighs what it learns. These are DistilBERT's.
struct DistillationOptions {
  double temperature = 2;  ///< It divides both models' logits.
  double soft = 5;         ///< The teacher's probabilities.
  double hard = 2;         ///< The labels.
  double cosine = 1;       ///< The teacher's last hidden states, in a language model.
};

/// Of each sample's `label`, and of a teacher's logits in its `scores`.
inline Loss<float> distilled_class_loss(const Network& student, Samples samples,
                                        const DistillationOptions& options = {}) {
  const Tensor<float> logits = student(inputs_of(samples));
  Loss<float> loss = cross_entropy(logits, tensor(each(samples, &Sample::label)));
  const Tensor<float> taught = joined(samples, &Sample::scores).reshape(logits.shape());
  loss.sum = loss.sum * options.hard + distillation_loss(logits, taught, options.temperature).sum * options.soft;
  return loss;
}

/// The squared error against each sample's `scores`.
inline Loss<float> regression_loss(const Network& model, Samples samples) {
  return mse_loss(model(inputs_of(samples)).flatten(), joined(samples, &Sample::scores));
}

/// Of the `labels`, one for each token or `ignored_label`: tags, masked words, or the next words.
inline Loss<float> token_loss(const Network& model, Samples samples) {
  const ModelInputs inputs = inputs_of(samples);
  return model.loss(inputs, inputs.padding.unpack(joined(samples, &Sample::labels)));
}

/// Of choosing the input `label` among each sample's own, which may be of any number.
inline Loss<float> choice_loss(const Network& model, Samples samples) {
  require(!samples.empty(), "choice_loss: there must be a sample, got none");
  std::vector<Index> counts;
  for (const Sample& sample : samples) counts.push_back(std::ssize(sample.inputs));
  return detail::choice_among(model(inputs_of(samples)).flatten(),
                              Padding::from_lengths(counts, std::ranges::max(counts)), each(samples, &Sample::label));
}

/// Of an answer's first and last tokens, which are the two `labels`. Padding is no candidate, as it is in transformers.
inline Loss<float> span_loss(const Network& model, Samples samples) {
  const ModelInputs inputs = inputs_of(samples);
  const Tensor<float> logits = model.head(model.features(inputs));
  const Tensor<Index> ends = joined(samples, &Sample::labels).reshape({samples.size(), 2});
  const auto side = [&](Index which) {
    return detail::choice_among(logits.select(1, which), inputs.padding, ends.select(1, which).to_vector());
  };
  return side(0) + side(1);
}

/// Of an encoder-decoder writing the `labels`.
inline Loss<float> seq2seq_loss(const Network& model, Samples samples) {
  if (!model.decoder) fail("seq2seq_loss: the model has no decoder");
  std::vector<std::vector<Index>> shifted = each(samples, &Sample::labels);
  for (std::vector<Index>& row : shifted) {
    row.insert(row.begin(), model.decoder->start_id);
    row.pop_back();
  }
  ModelInputs inputs = inputs_of(samples);
  const PaddedIds targets = pad_sequences(shifted);
  inputs.decoder_ids = targets.ids;
  inputs.decoder_padding = targets.padding;
  return model.loss(inputs, targets.padding.unpack(joined(samples, &Sample::labels)));
}

/// The squared error of the cosine of each sample's two inputs, against its `scores`.
inline Loss<float> cosine_loss(const SentenceEncoder& encoder, Samples samples) {
  const auto [first, second] = detail::vector_pairs(encoder, samples);
  return mse_loss(detail::cosines(first, second), joined(samples, &Sample::scores));
}

/// Of finding each sample's second input among those of the whole batch, by its cosine with the first, times 20.
inline Loss<float> contrastive_loss(const SentenceEncoder& encoder, Samples samples) {
  const auto [first, second] = detail::vector_pairs(encoder, samples);
  return cross_entropy(linear(detail::unit_rows(first), detail::unit_rows(second)) * 20, arange(first.size(0)));
}

}  // namespace heed
