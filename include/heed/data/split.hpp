#pragma once

#include <algorithm>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/random.hpp"

namespace heed {

/// How much `random_split` holds out.
struct SplitOptions {
  double valid = 0.1;      ///< Shares of the examples, rounded down, but to one at least if there are three.
  double test = 0;         ///< Likewise.
  std::uint64_t seed = 0;  ///< Of the shuffling.
};

/// Examples in three sets.
template <class Example>
struct Split {
  std::vector<Example> train;  ///< To learn from.
  std::vector<Example> valid;  ///< To choose a model by.
  std::vector<Example> test;   ///< To score that model on.
};

/// Shuffles examples and deals them into three sets.
template <class Example>
Split<Example> random_split(std::vector<Example> examples, const SplitOptions& options = {}) {
  require(options.valid >= 0 && options.test >= 0 && options.valid + options.test < 1,
          "random_split: the shares must not be negative, and must leave some for training, got ", options.valid,
          " and ", options.test);
  const auto share = [&, least = examples.size() < 3 ? 0.0 : 1.0](double part) {
    return static_cast<std::size_t>(part > 0 ? std::max(part * static_cast<double>(examples.size()), least) : 0);
  };
  Split<Example> split;
  for (const Index index : RandomKey{options.seed}.permutation(std::ssize(examples))) {
    auto& set = split.valid.size() < share(options.valid) ? split.valid
                : split.test.size() < share(options.test) ? split.test
                                                          : split.train;
    set.push_back(std::move(examples[to_size(index)]));
  }
  return split;
}

}  // namespace heed
