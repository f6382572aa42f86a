#pragma once

#include <mutex>

#include "heed/constrain/grammar.hpp"
#include "heed/constrain/token_costs.hpp"
#include "heed/generate/options.hpp"

namespace heed {

/// Keeps a model's text within a grammar. It remembers which tokens each state allows, so keep it for further texts.
/// Copies share that memory, and threads can share one.
class Constraint {
 public:
  Constraint(const Grammar& grammar, const TokenTrie& tokens)
      : grammar_(grammar), tokens_(tokens), memory_(std::make_shared<Memory>(grammar.rules_, tokens)) {}

  /// What its texts fit.
  const Grammar& grammar() const { return grammar_; }

  /// For `options.processors`, once the other options are final. It allows the end marks only after a whole match, and
  /// only tokens after which one still fits in `max_new_tokens`, and in `max_length` with the prompt. If none fits
  /// from the start, that is an error.
  LogitsProcessor processor(const GenerateOptions& options, std::optional<Index> max_length = {}) const {
    require(!options.end_ids.empty(), "Constraint: generating needs an end mark, got no end_ids");
    const Limits limits{.end_ids = options.end_ids,
                        .new_tokens = options.max_new_tokens - (options.forced_last_id ? 1 : 0),
                        .length = max_length.value_or(std::numeric_limits<Index>::max()),
                        .starts_with_mark = options.forced_first_id && tokens_.bytes(*options.forced_first_id).empty(),
                        .has_other_beams = options.beams > 1};
    return [self = *this, limits](const Continuation& sequence, std::span<float> scores) {
      if (!limits.starts_with_mark || !sequence.new_tokens().empty()) self.apply(sequence, limits, scores);
    };
  }

 private:
  using Costs = detail::grammar::TokenCosts;
  static constexpr float forbidden = -std::numeric_limits<float>::infinity();

  struct Memory {
    Memory(std::shared_ptr<const std::vector<detail::grammar::Rule>> rules, const TokenTrie& tokens)
        : costs(std::move(rules), tokens) {}

    std::mutex mutex;
    Costs costs;
    bool is_half_updated = false;  // As an exception may leave it.
  };

  struct Limits {
    std::vector<Index> end_ids;
    Index new_tokens;
    Index length;
    bool starts_with_mark;
    bool has_other_beams;
  };

  bool has_text(std::span<const Index> ids) const {
    return std::ranges::any_of(ids, [&](Index id) { return !tokens_.bytes(id).empty(); });
  }

  // The state comes from the tokens each time, which costs little and lets beams branch and rows leave.
  void apply(const Continuation& sequence, const Limits& limits, std::span<float> scores) const {
    const std::scoped_lock lock(memory_->mutex);
    Costs& costs = memory_->costs;
    if (std::exchange(memory_->is_half_updated, true) || costs.automaton.work() > max_automaton_work / 2)
      costs = Costs(grammar_.rules_, tokens_);
    const bool loses_space =
        tokens_.drops_first_space() && !has_text(sequence.tokens.first(to_size(sequence.prompt_length)));
    Costs::State state = costs.automaton.start(loses_space ? grammar_.root_after_space_ : grammar_.root_);
    for (const Index id : sequence.new_tokens()) state = costs.automaton.after(state, tokens_.bytes(id));

    const bool may_end = costs.automaton.distance(state) == 0;
    std::vector<float> end_scores;
    for (const Index id : limits.end_ids) {
      require(0 <= id && id < std::ssize(scores), "Constraint: an end mark must be below ", scores.size(), ", got ",
              id);
      end_scores.push_back(may_end ? scores[to_size(id)] : forbidden);
    }
    const std::vector<Costs::Cost>& table = costs.of(state);
    memory_->is_half_updated = false;
    const Index left =
        std::min(limits.new_tokens - std::ssize(sequence.new_tokens()), limits.length - std::ssize(sequence.tokens));
    keep_affordable(table, static_cast<Costs::Cost>(std::clamp<Index>(left, 0, Costs::never - 1)), scores);
    if (loses_space && !has_text(sequence.new_tokens())) {
      for (const Index id : tokens_.unfit_to_start()) {
        if (id < std::ssize(scores)) scores[to_size(id)] = forbidden;
      }
    }
    for (std::size_t i = 0; i < end_scores.size(); ++i) scores[to_size(limits.end_ids[i])] = end_scores[i];

    if (std::ranges::any_of(scores, [](float score) { return score != forbidden; })) return;
    const Index needed = may_end ? 0 : std::ranges::min(table);
    require(needed < Costs::never, "Constraint: the tokenizer must be able to write the grammar's shortest text");
    require(needed <= left, "Constraint: a text of the grammar needs ", needed, " new tokens, got room for ", left);
    require(limits.has_other_beams, "Constraint: other rules, such as min_new_tokens or no_repeat_ngram, forbid every ",
            "token that the grammar allows after ", sequence.new_tokens().size(), " new ones");
  }

  static void keep_affordable(const std::vector<Costs::Cost>& costs, Costs::Cost left, std::span<float> scores) {
    const std::size_t count = std::min(costs.size(), scores.size());
    const Costs::Cost* cost = costs.data();
    float* score = scores.data();
    for (std::size_t id = 0; id < count; ++id) score[id] = cost[id] <= left ? score[id] : forbidden;
    std::ranges::fill(scores.subspan(count), forbidden);
  }

  Grammar grammar_;
  TokenTrie tokens_;
  std::shared_ptr<Memory> memory_;
};

}  // namespace heed
