#pragma once

// The deterministic automaton of some rules. A state comes into being when a text first reaches it, so a grammar with
// more states than memory could hold costs no more than the texts that are tried.

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "heed/constrain/rules.hpp"

namespace heed {

/// The most steps of building that following one text may take. Only a very ambiguous pattern comes near it.
inline constexpr Index max_automaton_work = 8'000'000;

namespace detail::grammar {

class Automaton {
 public:
  using State = std::int32_t;
  static constexpr State dead = 0;

  explicit Automaton(std::shared_ptr<const std::vector<Rule>> rules) : rules_(std::move(rules)) {
    std::array<std::uint8_t, 257> starts_class{};
    for (const Rule& rule : *rules_) {
      if (rule.kind == Rule::Kind::bytes) starts_class[to_size(rule.low)] = starts_class[to_size(rule.high + 1)] = 1;
    }
    for (std::size_t byte = 1; byte < 256; ++byte) class_of_[byte] = class_of_[byte - 1] + starts_class[byte];
    state_of({});
  }

  Automaton(Automaton&&) = default;  // A copy would point into the original.
  Automaton& operator=(Automaton&&) = default;

  State start(RuleId rule) { return state_of({task(rule, 0, finished)}); }

  State next(State state, unsigned char byte) {
    const std::size_t place = to_size(state) * classes() + class_of_[byte];
    if (moves_[place] == unknown) {
      const State found = derive(state, byte);
      moves_[place] = found;
    }
    return moves_[place];
  }

  State after(State state, std::string_view bytes) {
    for (const char byte : bytes) state = next(state, static_cast<unsigned char>(byte));
    return state;
  }

  /// The fewest bytes that lead from the state to a whole match.
  Index distance(State state) const { return states_[to_size(state)].distance; }

  /// What has been built so far, which its memory is in proportion to.
  Index work() const { return work_; }

 private:
  /// What is left to match: a rule, less the repeats of it that are done, and then another task.
  using TaskId = Index;
  struct Task {
    RuleId rule;
    Index done;
    TaskId then;
    Index distance = 0;
    State seen_in = dead;
  };
  static constexpr TaskId finished = 0;
  static constexpr State unknown = -1;

  struct Entry {
    const std::vector<TaskId>* tasks;  // Any one of them may be what is left.
    Index distance;
    std::vector<TaskId> reading{};  // Those that they come down to, which start with a byte.
    bool is_opened = false;
  };

  struct Hash {
    std::size_t operator()(const auto& numbers) const {
      std::uint64_t hash = 0;
      for (const Index number : numbers) hash = (hash ^ (hash >> 29) ^ to_size(number)) * 0x9E37'79B9'7F4A'7C15;
      return hash;
    }
  };

  std::size_t classes() const { return class_of_[255] + 1; }
  const Rule& rule_of(TaskId id) const { return (*rules_)[to_size(tasks_[to_size(id)].rule)]; }

  void spend(Index steps) {
    require((work_ += steps) <= max_automaton_work, "Grammar: following a text must take at most ", max_automaton_work,
            " steps; this grammar is too ambiguous, or the text too long");
  }

  TaskId task(RuleId id, Index done, TaskId then) {
    const auto [place, is_new] = task_ids_.try_emplace({id, done, then}, std::ssize(tasks_));
    if (!is_new) return place->second;
    const Rule& rule = (*rules_)[to_size(id)];
    const Index own = rule.kind != Rule::Kind::repeat
                          ? rule.shortest
                          : std::max<Index>(rule.low - done, 0) * (*rules_)[to_size(rule.parts[0])].shortest;
    tasks_.push_back({id, done, then, own + tasks_[to_size(then)].distance});
    spend(8);
    return place->second;
  }

  State state_of(std::vector<TaskId> tasks) {
    std::sort(tasks.begin(), tasks.end());
    tasks.erase(std::unique(tasks.begin(), tasks.end()), tasks.end());
    const auto [place, is_new] = state_ids_.try_emplace(std::move(tasks), static_cast<State>(states_.size()));
    if (!is_new) return place->second;
    Index distance = unbounded;
    for (const TaskId id : place->first) distance = std::min(distance, tasks_[to_size(id)].distance);
    states_.push_back({&place->first, distance});
    moves_.resize(moves_.size() + classes(), place->first.empty() ? dead : unknown);
    spend(16 + static_cast<Index>(classes() / 4));
    return place->second;
  }

  /// Unfolds the state's tasks until each starts with a byte.
  void open(State state) {
    std::vector<TaskId> pending = *states_[to_size(state)].tasks, reading;
    while (!pending.empty()) {
      const TaskId id = pending.back();
      pending.pop_back();
      spend(1);
      if (id == finished || std::exchange(tasks_[to_size(id)].seen_in, state) == state) continue;
      const Task at = tasks_[to_size(id)];
      const Rule& rule = rule_of(id);
      if (rule.kind == Rule::Kind::bytes) reading.push_back(id);
      if (rule.kind == Rule::Kind::empty) pending.push_back(at.then);
      if (rule.kind == Rule::Kind::pair) pending.push_back(task(rule.parts[0], 0, task(rule.parts[1], 0, at.then)));
      if (rule.kind == Rule::Kind::choice) {
        for (const RuleId part : rule.parts) pending.push_back(task(part, 0, at.then));
      }
      if (rule.kind != Rule::Kind::repeat) continue;
      if (at.done >= rule.low) pending.push_back(at.then);
      // Without a limit, counting beyond the fewest would only make more states.
      const Index done = rule.high == unbounded ? std::min(at.done + 1, rule.low) : at.done + 1;
      if (at.done < rule.high) pending.push_back(task(rule.parts[0], 0, task(at.rule, done, at.then)));
    }
    states_[to_size(state)].reading = std::move(reading);
    states_[to_size(state)].is_opened = true;
  }

  [[gnu::noinline]] State derive(State state, unsigned char byte) {
    if (!states_[to_size(state)].is_opened) open(state);
    const std::vector<TaskId>& reading = states_[to_size(state)].reading;
    std::vector<TaskId> left;
    for (const TaskId id : reading) {
      if (rule_of(id).low <= byte && byte <= rule_of(id).high) left.push_back(tasks_[to_size(id)].then);
    }
    spend(std::ssize(reading) / 32 + std::ssize(left));
    return left.empty() ? dead : state_of(std::move(left));
  }

  std::shared_ptr<const std::vector<Rule>> rules_;
  std::array<std::size_t, 256> class_of_{};  // No rule tells the bytes of a class apart.
  std::vector<Task> tasks_{{Rules::empty, 0, finished}};
  std::unordered_map<std::array<Index, 3>, TaskId, Hash> task_ids_;
  std::vector<Entry> states_;
  std::unordered_map<std::vector<TaskId>, State, Hash> state_ids_;
  std::vector<State> moves_;  // [states, classes]
  Index work_ = 0;
};

}  // namespace detail::grammar
}  // namespace heed
