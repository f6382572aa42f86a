#pragma once

// How the ranks of a run divide each batch among them.

#include <optional>

#include "heed/data/batches.hpp"
#include "heed/train/tally.hpp"

namespace heed {

/// A source of batches, such as `Batches`.
template <class Data>
concept BatchSource = requires(Data& data) {
  { data.size() } -> std::convertible_to<Index>;
  data.at(Index{}, Index{});
};

/// A function from a model and a batch of `Data` to a `Loss`, a `ReportedLoss`, or a tensor of one element.
template <class Function, class Model, class Data>
concept ObjectiveFor =
    std::is_invocable_r_v<ReportedLoss, const Function&, Model&, const decltype(std::declval<Data&>().at(0, 0))&>;

namespace detail {

/// Gives each of several ranks random numbers of its own for a scope, and moves the stream that they share on by one.
class OwnRandomness {
 public:
  explicit OwnRandomness(const Ranks& ranks) {
    if (ranks.size() == 1) return;
    const RandomKey key = next_random_key();
    shared_ = random_state();
    manual_seed(key.bits(ranks.rank()));
  }
  OwnRandomness(const OwnRandomness&) = delete;
  ~OwnRandomness() {
    if (shared_) set_random_state(*shared_);
  }

 private:
  std::optional<RandomState> shared_;
};

/// The objective on this rank's share of a batch, if it has any. Where a source cannot divide its batches, the ranks
/// take whole ones in turn.
template <class Model, class Objective, BatchSource Data>
std::optional<ReportedLoss> loss_of_share(Model& model, const Objective& objective, Data& data, Index epoch,
                                          Index index, const Ranks& ranks) {
  const auto score = [&](bool has_share, const auto& batch) -> std::optional<ReportedLoss> {
    const OwnRandomness randomness(ranks);
    if (!has_share) return std::nullopt;
    return ReportedLoss(std::invoke(objective, model, batch));
  };
  // Every rank asks for every batch, since making one may draw from the stream that they share.
  if constexpr (requires { data.at(epoch, index, Share{}), data.examples_in(index); }) {
    const bool has_share = ranks.rank() < data.examples_in(index);
    return score(has_share, data.at(epoch, index, has_share ? Share{ranks.rank(), ranks.size()} : Share{}));
  } else {
    return score(index % ranks.size() == ranks.rank(), data.at(epoch, index));
  }
}

}  // namespace detail

/// The mean figures of an objective over all the batches, or none if nothing was scored. It leaves the model's mode
/// alone.
template <class Model, BatchSource Data, ObjectiveFor<Model, Data> Objective>
Json evaluate(Model& model, const Objective& objective, Data& batches, Ranks& ranks) {
  const auto guard = no_grad();
  Tally tally;
  for (Index index = 0; index < batches.size(); ++index) {
    if (const auto loss = detail::loss_of_share(model, objective, batches, 0, index, ranks)) tally.add(*loss);
  }
  tally = tally.over(ranks);
  return tally.count > 0 ? tally.figures() : Json::object();
}

template <class Model, BatchSource Data, ObjectiveFor<Model, Data> Objective>
Json evaluate(Model& model, const Objective& objective, Data& batches) {
  Ranks alone;
  return evaluate(model, objective, batches, alone);
}

}  // namespace heed
