#pragma once

// For each state of an automaton and each token, how many tokens it takes to end in a match if that one comes next.

#include "heed/constrain/automaton.hpp"
#include "heed/constrain/token_trie.hpp"

namespace heed::detail::grammar {

class TokenCosts {
 public:
  using State = Automaton::State;
  using Cost = std::uint16_t;
  static constexpr Cost never = std::numeric_limits<Cost>::max();

  TokenCosts(std::shared_ptr<const std::vector<Rule>> rules, TokenTrie tokens)
      : automaton(std::move(rules)), tokens_(std::move(tokens)) {}

  Automaton automaton;

  /// A cost for each token, itself included. One of cost n leads to a match, or to a state with one below n. So a
  /// sequence that only takes what it can afford always ends in time.
  const std::vector<Cost>& of(State state) {
    if (const auto known = tables_.find(state); known != tables_.end()) return known->second;
    constexpr std::size_t most_bytes = std::size_t{64} << 20;
    if (tables_.size() * to_size(tokens_.size()) * sizeof(Cost) > most_bytes) tables_.clear();
    std::vector<Cost> costs(to_size(tokens_.size()), never);
    std::vector<State> path(tokens_.longest() + 1, state);
    tokens_.walk(
        [&](const TokenTrie::Node& node) {
          return (path[node.depth] = automaton.next(path[node.depth - 1], node.byte)) != Automaton::dead;
        },
        [&](Index id, std::size_t length) {
          costs[to_size(id)] = one_more(to_end(path[length]));
          return true;
        });
    return tables_[state] = std::move(costs);
  }

 private:
  static constexpr int unknown = -1;

  static Cost one_more(Cost cost) { return cost == never ? never : static_cast<Cost>(cost + 1); }

  Cost to_end(State state) {
    const bool is_known = to_size(state) < to_end_.size() && to_end_[to_size(state)] != unknown;
    return is_known ? static_cast<Cost>(to_end_[to_size(state)]) : plan_end(state);
  }

  /// Spells a shortest ending in long tokens. Fewer may do, but finding the fewest would visit every state.
  Cost plan_end(State state) {
    const auto slot = [&](State of) -> int& {
      if (to_size(of) >= to_end_.size()) to_end_.resize(to_size(of) + 1, unknown);
      return to_end_[to_size(of)];
    };
    std::vector<State> chain;
    for (; slot(state) == unknown && state != Automaton::dead && automaton.distance(state) > 0; state = stride(state))
      chain.push_back(state);
    if (slot(state) == unknown) slot(state) = state == Automaton::dead ? never : 0;
    auto cost = static_cast<Cost>(slot(state));
    for (; !chain.empty(); chain.pop_back()) slot(chain.back()) = cost = one_more(cost);
    return cost;
  }

  /// Where the longest token leads of those whose every byte brings the end nearer.
  State stride(State state) {
    constexpr Index long_enough = 8;
    const Index distance = automaton.distance(state);
    std::vector<State> path(tokens_.longest() + 1, state);
    State best = Automaton::dead;
    tokens_.walk(
        [&](const TokenTrie::Node& node) {
          path[node.depth] = automaton.next(path[node.depth - 1], node.byte);
          return automaton.distance(path[node.depth]) == distance - node.depth;
        },
        [&](Index, std::size_t length) {
          const bool found_enough = automaton.distance(best) <= std::max<Index>(distance - long_enough, 0);
          if (automaton.distance(path[length]) >= automaton.distance(best)) return !found_enough;
          best = path[length];
          return true;
        });
    return best;
  }

  TokenTrie tokens_;
  std::vector<int> to_end_;  // By state.
  std::unordered_map<State, std::vector<Cost>> tables_;
};

}  // namespace heed::detail::grammar
