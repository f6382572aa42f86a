#pragma once

// Learning from pairs of answers: direct preference optimisation. A sample's inputs are the rejected
// answer and then the chosen one. Train with dropout off, so that it is the answers that differ.

#include "heed/train/tally.hpp"
#include "heed/tune/align/answers.hpp"

namespace heed {
namespace detail {

/// -log sigmoid(chosen - rejected), from [2 * pairs]. A tie counts as wrong.
inline ReportedLoss preference_loss(const Tensor<float>& rewards) {
  const Tensor<float> pairs = rewards.reshape({-1, 2});
  return {cross_entropy(pairs, ones<Index>({pairs.size(0)})),
          {{"margin", mean(pairs.detach().select(1, 1) - pairs.detach().select(1, 0)).item()}}};
}

}  // namespace detail

/// For `dpo_loss`. A pair is dropped if its prompt leaves no room, or if its answers are the same as far as they fit.
inline FittedSamples preference_samples(const ChatFormat& format, std::span<const Preference> preferences,
                                        Index max_length) {
  FittedSamples fitted;
  for (const auto& [turns, chosen, rejected] : preferences) {
    const std::vector<Index> prompt = format.prompt(turns);
    const auto room = to_size(std::max<Index>(max_length - std::ssize(prompt), 0));
    std::vector<Index> answers[] = {format.reply(rejected), format.reply(chosen)};
    const Index cut = Index{answers[0].size() > room} + Index{answers[1].size() > room};
    for (std::vector<Index>& answer : answers) answer.resize(std::min(answer.size(), room));
    if (answers[0] == answers[1]) {
      ++fitted.dropped;
      continue;
    }
    fitted.cut += cut;
    fitted.samples.emplace_back();
    for (const std::vector<Index>& answer : answers) add_answer(fitted.samples.back(), prompt, answer);
  }
  return fitted;
}

/// Keeps a reference model's log-probabilities of the two answers in each sample's `scores`, after which that model is
/// not needed. The usual reference is the model itself before it trains, with any adapter that it came with.
/// A run of less than an epoch needs only its first `batches` in that `order`.
inline void score_with_reference(const Network& reference, std::span<Sample> samples,
                                 const BatchOptions& order = {.batch_size = 4},
                                 Index batches = std::numeric_limits<Index>::max()) {
  const auto guard = no_grad();
  auto numbers = numbered_batches(std::ssize(samples), order);
  for (Index index = 0; index < std::min(numbers.size(), batches); ++index) {
    const std::vector<Index> places = numbers.at(0, index);
    std::vector<Sample> batch(places.size());
    std::ranges::transform(places, batch.begin(), [&](Index place) { return samples[to_size(place)]; });
    const ScoredTokens tokens = ScoredTokens::of(reference, batch);
    const Tensor<float> totals = tokens.by_input(tokens.log_probabilities).reshape({places.size(), 2});
    for (Index row = 0; const Index place : places) samples[to_size(place)].scores = totals[row++].to_vector();
  }
}

/// Direct preference optimisation (Rafailov et al., 2023). `beta` is how firmly the model is held to the reference.
inline ReportedLoss dpo_loss(const Network& model, Samples samples, double beta = 0.1) {
  const Tensor<float> reference = joined(samples, &Sample::scores);
  require(reference.numel() == 2 * std::ssize(samples),
          "dpo_loss: each pair needs its reference scores; call score_with_reference");
  const ScoredTokens tokens = ScoredTokens::of(model, samples);
  return detail::preference_loss((tokens.by_input(tokens.log_probabilities) - reference) * beta);
}

}  // namespace heed
