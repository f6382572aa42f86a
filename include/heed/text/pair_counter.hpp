#pragma once

#include <algorithm>
#include <optional>
#include <queue>
#include <unordered_map>
#include <utility>
#include <vector>

#include "heed/core/index.hpp"
#include "heed/text/symbol_chain.hpp"

namespace heed::detail {

/// Keeps count of neighbouring tokens while BPE training joins them. A join costs only as much as it changes.
class PairCounter {
 public:
  /// Adds a word that occurs `count` times in the texts.
  void add_word(const std::vector<Index>& ids, Index count) {
    const Index start = chain_.size();
    for (const Index id : ids) chain_.push_back(id);
    chain_.end_word();
    weights_.resize(to_size(chain_.size()), count);
    for (Index position = start; position < chain_.size(); ++position) count_pair(position);
  }

  /// The most frequent pair that has not been taken before. Ties go to the lowest ids.
  std::optional<TokenPair> take_most_frequent() {
    for (const TokenPair& pair : std::exchange(new_pairs_, {})) enqueue(pair);
    // Once a pair is queued its count only falls, so it is enough to correct an entry when it comes to the top.
    while (!queue_.empty()) {
      const Candidate top = queue_.top();
      queue_.pop();
      if (top.count == pairs_[top.pair].count) return top.pair;
      enqueue(top.pair);
    }
    return std::nullopt;
  }

  /// Puts a new token in place of the pair everywhere, from left to right.
  void join(const TokenPair& pair, Index joined) {
    std::vector<Index> positions = std::move(pairs_[pair].positions);
    std::ranges::sort(positions);
    for (const Index position : positions) {
      if (chain_.pair(position) != pair) continue;
      const Index before = chain_.previous(position);
      for (const Index changed : {before, position, chain_.next(position)}) discount_pair(changed);
      chain_.join(position, joined);
      for (const Index changed : {before, position}) count_pair(changed);
    }
  }

 private:
  struct Occurrences {
    Index count = 0;
    std::vector<Index> positions{};  // includes places where the pair has since been broken up
  };

  struct Candidate {
    Index count;
    TokenPair pair;
    bool operator<(const Candidate& other) const {
      return count != other.count ? count < other.count : pair > other.pair;
    }
  };

  void count_pair(Index position) {
    if (!chain_.starts_pair(position)) return;
    const auto [entry, is_new] = pairs_.try_emplace(chain_.pair(position));
    entry->second.count += weights_[to_size(position)];
    entry->second.positions.push_back(position);
    if (is_new) new_pairs_.push_back(entry->first);
  }

  void discount_pair(Index position) {
    if (chain_.starts_pair(position)) pairs_[chain_.pair(position)].count -= weights_[to_size(position)];
  }

  void enqueue(const TokenPair& pair) {
    if (const Index count = pairs_[pair].count; count > 0) queue_.push({count, pair});
  }

  SymbolChain chain_;
  std::vector<Index> weights_;  // by position: how often its word occurs
  std::unordered_map<TokenPair, Occurrences, TokenPairHash> pairs_;
  std::vector<TokenPair> new_pairs_;  // not yet queued
  std::priority_queue<Candidate> queue_;
};

}  // namespace heed::detail
