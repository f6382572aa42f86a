#pragma once

#include <span>

#include "heed/core/index.hpp"
#include "heed/io/json.hpp"

namespace heed {

/// The processes that train one model together. This base is a process alone, and `MpiRanks` is several.
/// All ranks must make the same calls in the same order.
class Ranks {
 public:
  virtual ~Ranks() = default;

  /// This process's number, from 0.
  virtual Index rank() const { return 0; }
  /// How many there are.
  virtual Index size() const { return 1; }

  /// Every rank's value, in order. It waits for them all.
  virtual std::vector<Json> exchange(const Json& own) { return {own}; }
  /// Overwrites the values with those of one rank.
  virtual void broadcast(std::span<float> /*values*/, Index /*from*/) {}
  /// Begins to replace the values with their sums over the ranks. Leave them alone until `finish_sums`.
  virtual void start_sum(std::span<float> /*values*/) {}
  /// Lets the sums that were started get on, without waiting.
  virtual void advance_sums() {}
  /// Waits for all the sums.
  virtual void finish_sums() {}

  /// The sum of every rank's number.
  Index total(Index own) {
    Index sum = 0;
    for (const Json& each : exchange(own)) sum += each.get<Index>();
    return sum;
  }

  /// Whether any rank says yes.
  bool any(bool own) { return total(Index{own}) > 0; }
};

}  // namespace heed
