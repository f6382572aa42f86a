#pragma once

// Sets of Unicode characters, and their bytes in plain text and in a JSON string.

#include <string>
#include <vector>

#include "heed/constrain/rules.hpp"
#include "heed/io/json.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail::grammar {

inline constexpr char32_t last_code = 0x10FFFF;

/// Ranges of code points, each with both its ends. They may overlap, in any order.
using Characters = std::vector<std::pair<char32_t, char32_t>>;

inline Characters joined(Characters first, const Characters& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Characters all_but(Characters set) {
  std::sort(set.begin(), set.end());
  Characters rest;
  char32_t next = 0;
  for (const auto& [first, last] : set) {
    if (first > next) rest.emplace_back(next, first - 1);
    next = std::max<char32_t>(next, last + 1);
  }
  if (next <= last_code) rest.emplace_back(next, last_code);
  return rest;
}

inline Characters without(const Characters& set, const Characters& removed) {
  return all_but(joined(all_but(set), removed));
}

/// How one character of a set is written.
using Spelling = RuleId (*)(Rules& rules, const Characters& set);

inline RuleId in_utf8(Rules& rules, const Characters& set) {
  // Within each of these all characters have one length. Surrogates are in none.
  static constexpr std::pair<char32_t, char32_t> blocks[] = {
      {0, 0x7F}, {0x80, 0x7FF}, {0x800, 0xD7FF}, {0xE000, 0xFFFF}, {0x10000, last_code}};
  rules.spend(std::ssize(set));
  std::vector<RuleId> options;
  for (const auto& [first, last] : all_but(all_but(set))) {
    for (const auto& [start, end] : blocks) {
      if (first > end || last < start) continue;
      options.push_back(rules.between(to_utf8(std::max(first, start)), to_utf8(std::min(last, end)), "\x80\x80\x80\x80",
                                      "\xBF\xBF\xBF\xBF"));
    }
  }
  return rules.choice(options);
}

/// Only what must be escaped is.
inline RuleId in_json_string(Rules& rules, const Characters& set) {
  const Characters escaped{{0, 0x1F}, {U'"', U'"'}, {U'\\', U'\\'}};
  std::vector<RuleId> options{in_utf8(rules, without(set, escaped))};
  for (const auto& [first, last] : without(set, all_but(escaped))) {
    for (char32_t code = first; code <= last; ++code) {
      const std::string quoted = Json(to_utf8(code)).dump();
      options.push_back(rules.literal(quoted.substr(1, quoted.size() - 2)));
    }
  }
  return rules.choice(options);
}

}  // namespace heed::detail::grammar
