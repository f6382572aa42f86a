#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "heed/text/byte_level.hpp"
#include "heed/text/regex.hpp"
#include "heed/text/setting.hpp"

namespace heed::detail {

using VisitWord = std::function<void(std::string_view word)>;

/// The second stage of a tokenizer, which cuts the text into words. No token spans two words.
using PreTokenizer = std::function<void(std::string_view text, const VisitWord& visit)>;

/// GPT-2's words: an English ending; a run of letters, digits or signs with the space before it; other white space.
inline constexpr const char* gpt2_word_pattern =
    R"('(?:[stmd]|re|ve|ll)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+)";

inline PreTokenizer byte_level_pre_tokenizer(const Setting& setting) {
  setting["use_regex"].implemented_only_as(true);
  const bool add_prefix_space = setting["add_prefix_space"].flag_or(true);
  return [add_prefix_space, words = Regex(gpt2_word_pattern)](std::string_view text, const VisitWord& visit) {
    const auto visit_letters = [&](std::string_view word) { visit(bytes_to_letters(word)); };
    const bool lacks_space = add_prefix_space && !text.empty() && text.front() != ' ';
    words.split(lacks_space ? " " + std::string(text) : text, visit_letters, visit_letters);
  };
}

inline PreTokenizer split_pre_tokenizer(const Setting& setting) {
  setting["invert"].implemented_only_as(false);
  const std::string& behavior = setting["behavior"].text();
  const bool keep_matches = behavior == "Isolated";
  if (!keep_matches && behavior != "Removed") setting["behavior"].not_implemented();
  return [keep_matches, pattern = setting["pattern"].pattern()](std::string_view text, const VisitWord& visit) {
    const auto visit_match = [&](std::string_view match) {
      if (keep_matches) visit(match);
    };
    pattern.split(text, visit_match, visit);
  };
}

inline PreTokenizer make_pre_tokenizer(const Setting& setting) {
  if (!setting.is_set()) setting.not_implemented();
  const std::string& type = setting["type"].text();
  if (type == "ByteLevel") return byte_level_pre_tokenizer(setting);
  if (type == "Split") return split_pre_tokenizer(setting);
  setting["type"].not_implemented();
}

}  // namespace heed::detail
