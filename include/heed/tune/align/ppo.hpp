#pragma once

// Proximal policy optimisation (Schulman et al., 2017), with a KL penalty on each token (Ziegler et al., 2019).

#include "heed/pretrained/model.hpp"
#include "heed/tune/align/answers.hpp"

namespace heed {

/// Of `Rollouts` and `ppo_loss`.
struct PpoOptions {
  Index max_new_tokens = 24;     ///< In an answer.
  std::vector<Index> end_ids{};  ///< Any of these ends one.
  double kl_penalty = 0.3;       ///< What a nat of distance from the reference costs, in reward.
  Index rollout_batches = 4;     ///< The batches that are written at once,
  Index passes = 2;              ///< and how often each is then learned from.
  double lambda = 0.95;          ///< Of generalised advantage estimation. Rewards are not discounted.
  double clip = 0.2;             ///< How far a token's probability may move within those passes, as a share.
  double value_weight = 0.1;     ///< Of the value head's loss.
};

/// A language model, and a head that predicts the reward still to come.
struct ActorCritic {
  Pretrained policy;                                            ///< It writes the answers.
  nn::Linear<float> value{policy.width(), 1, {.init_std = 0}};  ///< It reads the policy's hidden states.

  static void members(auto& self, auto&& visit) {
    visit("", self.policy);
    visit("value", self.value);
  }
};

/// The clipped policy loss plus the value head's squared error. A sample's `scores` have three numbers for each scored
/// token: its log-probability when it was written, its advantage and its return.
inline Loss<float> ppo_loss(const ActorCritic& model, Samples samples, const PpoOptions& options = {}) {
  const ScoredTokens tokens = ScoredTokens::of(model.policy, samples);
  const Tensor<float> past = joined(samples, &Sample::scores).reshape({tokens.hidden.size(0), 3});
  const Tensor<float> ratio = exp(tokens.log_probabilities - past.select(1, 0));
  const Tensor<float> advantage = past.select(1, 1);
  Loss<float> loss = mse_loss(model.value(tokens.hidden).flatten(), past.select(1, 2));
  loss.sum = loss.sum * (options.value_weight / 2) -
             sum(minimum(ratio * advantage, clamp(ratio, 1 - options.clip, 1 + options.clip) * advantage));
  return loss;
}

}  // namespace heed
