#pragma once

#include "heed/train/tally.hpp"
#include "heed/tune/align/ppo.hpp"

namespace heed {

/// Each step's advantage, from its reward and the value that was predicted before it. The value after the last is 0.
inline std::vector<float> advantages(std::span<const float> rewards, std::span<const float> values, double lambda) {
  require(rewards.size() == values.size(), "advantages: each of ", rewards.size(), " rewards needs a value, got ",
          values.size());
  std::vector<float> result(rewards.size());
  float next_value = 0;
  float next = 0;
  for (std::size_t step = rewards.size(); step-- > 0; next_value = values[step])
    result[step] = next = rewards[step] + next_value - values[step] + static_cast<float>(lambda) * next;
  return result;
}

/// Batches for `ppo_loss`, which the model writes itself as it learns. Train with dropout off, and with
/// `pause_every = cycle()`, so that a resumed run starts where the model writes anew.
class Rollouts {
 public:
  /// A number for each answer, given its prompt's place among these prompts.
  using Reward =
      std::function<std::vector<float>(std::span<const Index> places, std::span<const std::vector<Index>> answers)>;

  /// The two models must outlive it.
  Rollouts(const ActorCritic& model, const Network& reference, std::vector<std::vector<Index>> prompts, Reward reward,
           const BatchOptions& batches, PpoOptions options = {})
      : model_(&model),
        reference_(&reference),
        prompts_(std::move(prompts)),
        reward_(std::move(reward)),
        options_(std::move(options)),
        groups_(numbered_batches(std::ssize(prompts_),
                                 {batches.batch_size * options_.rollout_batches, batches.shuffle, batches.seed})) {
    require(options_.passes > 0 && options_.max_new_tokens > 0,
            "Rollouts: passes and max_new_tokens must be positive, got ", options_.passes, " and ",
            options_.max_new_tokens);
  }

  /// The batches that come from one round of writing.
  Index cycle() const { return options_.rollout_batches * options_.passes; }
  /// The batches in an epoch.
  Index size() const { return groups_.size() * cycle(); }

  /// How many examples a batch has.
  Index examples_in(Index index) const {
    const auto [first, step] = part_of_round(index);
    return ceil_div(groups_.examples_in(index / cycle()) - first, step);
  }

  /// Each of several ranks writes the whole round.
  std::vector<Sample> at(Index epoch, Index index, Share share = {}) {
    if (const std::pair round(epoch, index / cycle()); std::exchange(round_, round) != round)
      samples_ = write(groups_.at(epoch, round.second), latest_ = {});
    return share.of(part_of_round(index).of(samples_));
  }

  /// Means over the answers of the latest round: `reward`, the share that is `positive`, and `kl` in nats an answer.
  std::map<std::string, double> latest() const {
    auto figures = latest_.figures().get<std::map<std::string, double>>();
    figures.erase("loss");
    return figures;
  }

  /// The same for a new answer to every prompt, with `loss` for the penalty less the reward.
  Json evaluate() {
    Tally tally;
    for (Index group = 0; group < groups_.size(); ++group) write(groups_.at(0, group), tally);
    return groups_.size() > 0 ? tally.figures() : Json::object();
  }

 private:
  /// A last round with fewer answers than batches repeats some.
  Share part_of_round(Index index) const {
    return {index % options_.rollout_batches % groups_.examples_in(index / cycle()), options_.rollout_batches};
  }

  std::vector<Sample> write(const std::vector<Index>& places, Tally& tally) const {
    const auto guard = no_grad();
    std::vector<std::vector<Index>> prompts(places.size());
    std::ranges::transform(places, prompts.begin(), [&](Index place) { return prompts_[to_size(place)]; });
    // The end token is scored too, so it is a token like any other to `generate`.
    const auto has_ended = [&](const Continuation& sequence) {
      return std::ranges::count(options_.end_ids, sequence.tokens.back()) > 0;
    };
    std::vector<std::vector<Index>> answers;
    std::vector<Sample> samples;
    for (Generated& answer : model_->policy.generate(
             prompts, {.max_new_tokens = options_.max_new_tokens, .temperature = 1, .should_stop = has_ended})) {
      add_answer(samples.emplace_back(), prompts[answers.size()], answer.tokens);
      answers.push_back(std::move(answer.tokens));
    }
    const std::vector<float> rewards = reward_(places, answers);
    require(rewards.size() == answers.size(), "Rollouts: each of ", answers.size(), " answers needs a reward, got ",
            rewards.size());
    fill_scores(samples, rewards, tally);
    return samples;
  }

  void fill_scores(std::vector<Sample>& samples, const std::vector<float>& rewards, Tally& tally) const {
    const ScoredTokens tokens = ScoredTokens::of(model_->policy, samples);
    const Tensor<float> distance = tokens.log_probabilities - ScoredTokens::of(*reference_, samples).log_probabilities;
    const Tensor<float> values = model_->value(tokens.hidden).flatten();
    std::vector<float> gains = (distance * -options_.kl_penalty).to_vector();
    std::vector<float> ahead;
    std::vector<Index> ends;
    for (const Sample& sample : samples) {
      const std::size_t first = ahead.size();
      const auto count = sample.labels.size() - to_size(std::ranges::count(sample.labels, ignored_label));
      gains[first + count - 1] += rewards[ends.size()];
      for (const float each :
           advantages(std::span(gains).subspan(first, count), values.span().subspan(first, count), options_.lambda))
        ahead.push_back(each);
      ends.push_back(std::ssize(ahead));
    }
    const Tensor<float> centred = tensor(ahead) - mean(tensor(ahead));
    const Tensor<float> past =
        stack({tokens.log_probabilities, centred * rsqrt(mean(square(centred)) + 1e-8), tensor(ahead) + values}, 1);
    for (std::size_t i = 0; i < samples.size(); ++i)
      samples[i].scores = past.slice(0, i > 0 ? ends[i - 1] : 0, ends[i]).to_vector();

    const auto count = static_cast<double>(samples.size());
    tally.add(ReportedLoss{{-sum(tensor(gains)), std::ssize(samples)},
                           {{"reward", mean(tensor(rewards)).item()},
                            {"positive", static_cast<double>(sum(tensor(rewards) > 0).item()) / count},
                            {"kl", sum(distance).item() / count}}});
  }

  const ActorCritic* model_;
  const Network* reference_;
  std::vector<std::vector<Index>> prompts_;
  Reward reward_;
  PpoOptions options_;
  Batches<Index, std::vector<Index>> groups_;
  std::pair<Index, Index> round_{-1, -1};  // The epoch and the group that `samples_` are of.
  std::vector<Sample> samples_;
  Tally latest_;
};

}  // namespace heed
