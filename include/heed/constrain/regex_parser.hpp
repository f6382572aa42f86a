#pragma once

// The regular expressions that Python, PCRE2 and JavaScript agree on, less what needs to look ahead or back.

#include <charconv>
#include <cstdint>

#include "heed/constrain/characters.hpp"

namespace heed {

/// How deep the groups of a regular expression may nest.
inline constexpr Index max_regex_depth = 64;

namespace detail::grammar {

class RegexParser {
 public:
  /// With `searches`, any text may stand at an end that has no anchor, as in a schema's `pattern`.
  static RuleId parse(Rules& rules, std::string_view pattern, Spelling spelling, bool searches) {
    require_utf8(pattern, "the pattern");
    rules.spend(std::ssize(pattern));
    RegexParser parser(rules, pattern, spelling);
    const RuleId margin = searches ? rules.repeat(spelling(rules, {{0, last_code}}), 0, unbounded) : Rules::empty;
    std::vector<RuleId> options;
    do {
      const RuleId before = parser.take("^") ? Rules::empty : margin;
      const RuleId body = parser.sequence(0);
      options.push_back(rules.sequence({before, body, parser.take("$") ? Rules::empty : margin}));
    } while (parser.take("|"));
    if (!parser.rest_.empty()) parser.refuse("a ) must close a group", parser.rest_);
    return rules.choice(options);
  }

 private:
  /// Engines differ on whether `\d`, `\w` and `\s` reach beyond ASCII. Only `surely` is generated, and a negation
  /// leaves out `possibly`, so that the text matches in all of them.
  struct Class {
    Characters surely;
    Characters possibly = surely;

    Class negated() const { return {all_but(possibly), all_but(surely)}; }
  };

  RegexParser(Rules& rules, std::string_view pattern, Spelling spelling)
      : rules_(rules), pattern_(pattern), rest_(pattern), spelling_(spelling) {}

  bool take(std::string_view text) {
    const bool found = rest_.starts_with(text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }

  char32_t take_character() {
    if (rest_.empty()) refuse("the pattern must not end within an escape or a class", pattern_);
    const Character next = first_character(rest_);
    rest_.remove_prefix(next.bytes.size());
    return next.code;
  }

  [[noreturn]] void refuse(std::string_view rule, std::string_view place) const {
    const std::string_view shown = place.substr(0, 16);
    fail(rule, ", got ", shown.substr(0, finished_length(shown)), " at offset ", place.data() - pattern_.data());
  }

  RuleId sequence(Index depth) {
    std::vector<RuleId> parts;
    const auto at_final_anchor = [&] { return depth == 0 && (rest_ == "$" || rest_.starts_with("$|")); };
    while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')' && !at_final_anchor())
      parts.push_back(repeated(atom(depth)));
    return rules_.sequence(parts);
  }

  RuleId atom(Index depth) {
    const std::string_view start = rest_;
    if (take("(")) return group(start, depth + 1);
    if (take("[")) return spelled(bracketed().surely);
    if (take(".")) return spelled(all_but({{U'\n', U'\n'}, {U'\r', U'\r'}, {0x2028, 0x2029}}));
    if (take("^") || take("$")) refuse("an anchor is implemented only at an end of the pattern", start);
    if (take("*") || take("+") || take("?") || take("{")) refuse("a repeat must follow what it repeats", start);
    return spelled(item().surely);
  }

  RuleId spelled(const Characters& set) {
    const auto [place, is_new] = spelled_.try_emplace(set);
    if (is_new) place->second = spelling_(rules_, set);
    return place->second;
  }

  RuleId group(std::string_view start, Index depth) {
    if (depth > max_regex_depth) refuse(to_text("groups must nest at most ", max_regex_depth, " deep"), start);
    if (take("?=") || take("?!") || take("?<=") || take("?<!")) refuse("looking around is not implemented", start);
    if (take("?P<") || take("?<")) {
      while (!take(">")) {
        if (rest_.empty() || !(is_alphanumeric(rest_[0]) || rest_[0] == '_')) refuse("a name must end in >", start);
        rest_.remove_prefix(1);
      }
    } else if (!take("?:") && take("?")) {
      refuse("flags and this kind of group are not implemented", start);
    }
    std::vector<RuleId> options{sequence(depth)};
    while (take("|")) options.push_back(sequence(depth));
    if (!take(")")) refuse("a group must be closed", start);
    return rules_.choice(options);
  }

  RuleId repeated(RuleId part) {
    const std::string_view start = rest_;
    Index fewest = 0, most = unbounded;
    if (take("+")) {
      fewest = 1;
    } else if (take("?")) {
      most = 1;
    } else if (take("{")) {
      fewest = count(start);
      most = !take(",") ? fewest : rest_.starts_with('}') ? unbounded : count(start);
      if (!take("}") || most < fewest) refuse(counts_rule, start);
    } else if (!take("*")) {
      return part;
    }
    if (take("+")) refuse("a possessive repeat is not implemented", start);
    take("?");  // A lazy repeat matches the same whole texts.
    return rules_.repeat(part, fewest, most);
  }

  Index count(std::string_view start) {
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) refuse(counts_rule, start);
    rest_.remove_prefix(to_size(end - rest_.data()));
    return value;
  }

  Class bracketed() {
    const bool negated = take("^");
    if (rest_.starts_with(']')) refuse("a ] that starts a class must be escaped", rest_);
    Class all{Characters()};
    while (!take("]")) {
      const std::string_view start = rest_;
      if (take("[:") || take("[=") || take("[.")) refuse("POSIX classes are not implemented", start);
      Class next = item();
      if (!rest_.starts_with("-]") && take("-")) {
        const Characters low = next.surely, high = item().surely;
        const auto is_one = [](const Characters& set) { return set.size() == 1 && set[0].first == set[0].second; };
        if (!is_one(low) || !is_one(high) || high < low)
          refuse("a range must go up from a character to another", start);
        next = {Characters(1, {low[0].first, high[0].first})};
      }
      all = {joined(std::move(all.surely), next.surely), joined(std::move(all.possibly), next.possibly)};
    }
    return negated ? all.negated() : all;
  }

  /// A character or an escape.
  Class item() {
    const std::string_view start = rest_;
    const auto only = [](char32_t code) { return Class{Characters(1, {code, code})}; };
    if (!take("\\")) return only(take_character());
    const char32_t code = take_character();
    switch (code) {
      case U'd': return digits();
      case U'D': return digits().negated();
      case U'w': return letters_and_digits();
      case U'W': return letters_and_digits().negated();
      case U's': return spaces();
      case U'S': return spaces().negated();
      case U'n': return only(U'\n');
      case U'r': return only(U'\r');
      case U't': return only(U'\t');
      case U'f': return only(U'\f');
      case U'x': return only(hexadecimal(2, start));
      case U'u': return only(hexadecimal(4, start));
      default: break;
    }
    if (U'1' <= code && code <= U'9') refuse("a backreference is not implemented", start.substr(0, 2));
    if (is_alphanumeric(start[1])) refuse("this escape is not implemented", start.substr(0, 2));
    return only(code);
  }

  char32_t hexadecimal(std::size_t length, std::string_view start) {
    const std::string_view text = rest_.substr(0, length);
    std::uint32_t code = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), code, 16).ptr;
    if (to_size(end - text.data()) != length) refuse(to_text("this escape must have ", length, " hex digits"), start);
    if (0xD800 <= code && code <= 0xDFFF) refuse("a surrogate is not implemented", start);
    rest_.remove_prefix(length);
    return code;
  }

  static bool is_alphanumeric(char c) { return ('0' <= c && c <= '9') || ('a' <= (c | 0x20) && (c | 0x20) <= 'z'); }

  static Class ascii_or_beyond(const Characters& ascii) { return {ascii, joined({{0x80, last_code}}, ascii)}; }
  static Class digits() { return ascii_or_beyond({{U'0', U'9'}}); }
  static Class letters_and_digits() {
    return ascii_or_beyond({{U'0', U'9'}, {U'A', U'Z'}, {U'_', U'_'}, {U'a', U'z'}});
  }
  static Class spaces() {
    Class all{{{U'\t', U'\r'}, {U' ', U' '}}};
    all.possibly = joined(all.surely, {{0x1C, 0x1F}, {0x2000, 0x200A}, {0x2028, 0x2029}});
    for (const char32_t code : std::u32string_view(U"\u0085\u00A0\u1680\u180E\u202F\u205F\u3000\uFEFF"))
      all.possibly.emplace_back(code, code);
    return all;
  }

  static constexpr const char* counts_rule = "a { must be escaped, or start {n}, {n,} or {n,m} with n at most m";

  Rules& rules_;
  std::string_view pattern_;
  std::string_view rest_;
  Spelling spelling_;
  std::map<Characters, RuleId> spelled_;
};

}  // namespace detail::grammar
}  // namespace heed
