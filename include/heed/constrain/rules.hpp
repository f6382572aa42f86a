#pragma once

// A set of texts as a graph of rules over bytes. Lists, regular expressions and schemas all become one.

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"

namespace heed {

/// The most rules that building a grammar may ask for, which is about one for each byte of a list.
inline constexpr Index max_grammar_rules = 500'000;
/// The most bytes in the shortest text of any part of a grammar.
inline constexpr Index max_grammar_length = 60'000;

namespace detail::grammar {

using RuleId = Index;
inline constexpr Index unbounded = std::numeric_limits<Index>::max();

struct Rule {
  enum class Kind { nothing, empty, bytes, pair, choice, repeat } kind;
  std::vector<RuleId> parts{};
  Index low = 0;       ///< The first byte, or the fewest repeats.
  Index high = 0;      ///< The last byte, or the most repeats.
  Index shortest = 0;  ///< The bytes of its shortest text.

  bool operator<(const Rule& other) const {
    return std::tie(kind, low, high, parts) < std::tie(other.kind, other.low, other.high, other.parts);
  }
};

/// Equal rules get one id. `nothing` never becomes a part of another rule, so any text that can start can also end.
class Rules {
 public:
  static constexpr RuleId nothing = 0;  ///< It matches no text at all.
  static constexpr RuleId empty = 1;

  const Rule& operator[](RuleId id) const { return rules_[to_size(id)]; }
  const std::vector<Rule>& all() const { return rules_; }

  RuleId bytes(int first, int last) {
    if (first > last) return nothing;
    if (first < last) return add({Rule::Kind::bytes, {}, first, last, 1});
    RuleId& known = single_bytes_[to_size(first)];
    return known != nothing ? known : known = add({Rule::Kind::bytes, {}, first, last, 1});
  }

  RuleId pair(RuleId first, RuleId second) {
    if (first == nothing || second == nothing) return nothing;
    if (first == empty || second == empty) return first == empty ? second : first;
    return add({Rule::Kind::pair, {first, second}, 0, 0, (*this)[first].shortest + (*this)[second].shortest});
  }

  RuleId sequence(const std::vector<RuleId>& parts) {
    RuleId rest = empty;
    for (std::size_t i = parts.size(); i-- > 0;) rest = pair(parts[i], rest);
    return rest;
  }

  RuleId literal(std::string_view text) {
    RuleId rest = empty;
    for (std::size_t i = text.size(); i-- > 0;) rest = pair(bytes(byte_at(text, i), byte_at(text, i)), rest);
    return rest;
  }

  RuleId choice(std::vector<RuleId> parts) {
    std::erase(parts, nothing);
    std::sort(parts.begin(), parts.end());
    parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
    if (parts.size() < 2) return parts.empty() ? nothing : parts[0];
    Index shortest = unbounded;
    for (const RuleId part : parts) shortest = std::min(shortest, (*this)[part].shortest);
    return add({Rule::Kind::choice, std::move(parts), 0, 0, shortest});
  }

  RuleId optional(RuleId part) { return choice({empty, part}); }

  RuleId repeat(RuleId part, Index fewest, Index most) {
    if (fewest > most || (part == nothing && fewest > 0)) return nothing;
    if (most == 0 || part == nothing || part == empty) return empty;
    const Index each = (*this)[part].shortest;
    return add(
        {Rule::Kind::repeat, {part}, each == 0 ? 0 : fewest, most, each * std::min(fewest, max_grammar_length + 1)});
  }

  /// The texts from `low` to `high`, in the order of a dictionary. All four have one length, and each byte but the
  /// first stays between those of `floor` and `ceiling` at its place. Ranges of numbers and of UTF-8 are of this kind.
  RuleId between(std::string_view low, std::string_view high, std::string_view floor, std::string_view ceiling) {
    const auto fork = to_size(std::ranges::mismatch(low, high).in1 - low.begin());
    if (fork == low.size()) return literal(low);
    RuleId any = empty, from_low = empty, up_to_high = empty;  // What may follow the place at hand.
    const auto span = [&](int first, RuleId after_first, int last, RuleId after_last) {
      if (first == last) return pair(bytes(first, first), after_first == any ? after_last : after_first);
      const RuleId start = after_first == any ? nothing : pair(bytes(first, first), after_first);
      const RuleId end = after_last == any ? nothing : pair(bytes(last, last), after_last);
      return choice(
          {start, pair(bytes(first + (start == nothing ? 0 : 1), last - (end == nothing ? 0 : 1)), any), end});
    };
    for (std::size_t i = low.size() - 1; i > fork; --i) {
      from_low = span(byte_at(low, i), from_low, byte_at(ceiling, i), any);
      up_to_high = span(byte_at(floor, i), any, byte_at(high, i), up_to_high);
      any = pair(bytes(byte_at(floor, i), byte_at(ceiling, i)), any);
    }
    return pair(literal(low.substr(0, fork)), span(byte_at(low, fork), from_low, byte_at(high, fork), up_to_high));
  }

  /// Counts work that gives no rule, so that no input takes long to refuse.
  void spend(Index steps) {
    require((spent_ += steps) <= max_grammar_rules, "the grammar must take at most ", max_grammar_rules, " rules");
  }

 private:
  static int byte_at(std::string_view text, std::size_t place) { return static_cast<unsigned char>(text[place]); }

  RuleId add(Rule rule) {
    spend(1);
    require(rule.shortest <= max_grammar_length, "the shortest text of each part must have at most ",
            max_grammar_length, " bytes");
    const auto [place, is_new] = ids_.try_emplace(rule, std::ssize(rules_));
    if (is_new) rules_.push_back(std::move(rule));
    return place->second;
  }

  std::vector<Rule> rules_{{Rule::Kind::nothing}, {Rule::Kind::empty}};
  std::map<Rule, RuleId> ids_;
  std::array<RuleId, 256> single_bytes_{};
  Index spent_ = 0;
};

}  // namespace detail::grammar
}  // namespace heed
