#pragma once

#include <map>

#include "heed/ops.hpp"
#include "heed/train/ranks.hpp"

namespace heed {

/// What an objective may give in place of a `Loss`, to have further figures logged. Each is a mean over the batch.
struct ReportedLoss : Loss<float> {
  std::map<std::string, double> figures;  ///< By name.

  ReportedLoss(Loss<float> loss, std::map<std::string, double> further = {})
      : Loss(std::move(loss)), figures(std::move(further)) {}

  /// A batch's mean, which then weighs the same whatever the batch's size.
  ReportedLoss(const Tensor<float>& mean) : Loss{mean} {
    require(mean.numel() == 1, "train: an objective must give a Loss or one number, got shape ", mean.shape());
  }
};

/// Losses added up, outside any graph.
struct Tally {
  Index count = 0;                                  ///< Of the terms.
  std::map<std::string, double> sums{{"loss", 0}};  ///< Of each figure over the terms.

  /// Counts a batch, or another tally.
  void add(const ReportedLoss& loss) {
    count += loss.count;
    sums["loss"] += loss.sum.item();
    if (loss.correct) sums["accuracy"] += static_cast<double>(*loss.correct);
    for (const auto& [name, mean] : loss.figures) sums[name] += mean * static_cast<double>(loss.count);
  }

  void add(const Tally& other) {
    count += other.count;
    for (const auto& [name, sum] : other.sums) sums[name] += sum;
  }

  /// The tally of all the ranks together.
  Tally over(Ranks& ranks) const {
    Tally all;
    for (const Json& each : ranks.exchange(Json::array({count, sums})))
      all.add(Tally{each[0].get<Index>(), each[1].get<decltype(sums)>()});
    return all;
  }

  /// A sum over the count.
  double per_term(double total) const { return total / static_cast<double>(std::max<Index>(count, 1)); }
  /// The mean loss.
  double loss() const { return per_term(sums.at("loss")); }

  /// `loss`, `accuracy` where there are classes, and what else was reported.
  Json figures() const {
    Json means = Json::object();
    for (const auto& [name, sum] : sums) means[name] = per_term(sum);
    return means;
  }
};

}  // namespace heed
