#pragma once

// The classes of Unicode characters by which tokenizers clean and cut text.

#include <utf8proc.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "heed/text/regex.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

/// Whether the general category is one of those from `first` to `last`, in utf8proc's order.
inline bool in_categories(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return first <= category && category <= last;
}

inline bool is_letter(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO); }
inline bool is_number(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO); }
inline bool is_punctuation(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO); }
inline bool is_mark(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME); }
inline bool is_accent(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_MN); }

/// Control, format and private-use characters.
inline bool is_control(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO); }

/// Unicode's White_Space.
inline bool is_space(char32_t code) {
  if (code < 0x80) return code == U' ' || (code >= U'\t' && code <= U'\r');
  return code == 0x85 || in_categories(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

/// The ideographs that BERT treats as words. `tokenizers` leaves out U+2B820 to U+2B91F.
inline bool is_chinese(char32_t code) {
  constexpr std::pair<char32_t, char32_t> blocks[] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},
                                                      {0x20000, 0x2A6DF}, {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF},
                                                      {0x2F800, 0x2FA1F}};
  return std::ranges::any_of(blocks, [&](const auto& block) { return block.first <= code && code <= block.second; });
}

/// What `\w` means to Unicode, for use between the brackets of a pattern. PCRE2's own `\w` lacks the marks.
inline constexpr const char* word_characters = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control})";

/// A capital sigma at the end of a word, where Greek has another small letter for it.
inline constexpr const char* final_sigma_pattern = R"((?!\p{CI})\p{Cased}\p{CI}*+\KΣ(?!\p{CI}*+\p{Cased}))";

inline bool is_word_character(const Character& character) {
  static const Regex word(to_text('[', word_characters, ']'));
  return word.replace(character.bytes, "").empty();
}

/// The text without the characters at its start that pass the test.
template <class Test>
std::string_view trim_start(std::string_view text, Test&& test) {
  while (!text.empty() && test(first_character(text).code)) text.remove_prefix(first_character(text).bytes.size());
  return text;
}

/// The text without the characters at its end that pass the test.
template <class Test>
std::string_view trim_end(std::string_view text, Test&& test) {
  while (!text.empty() && test(last_character(text).code)) text.remove_suffix(last_character(text).bytes.size());
  return text;
}

}  // namespace heed::detail
