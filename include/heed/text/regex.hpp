#pragma once

#ifndef PCRE2_CODE_UNIT_WIDTH
#define PCRE2_CODE_UNIT_WIDTH 8
#endif
#include <pcre2.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <string_view>

#include "heed/core/error.hpp"

namespace heed::detail {

/// What Python's `str.split` splits on: Unicode's white space and four ASCII separators.
inline constexpr const char* word_gap_pattern = R"([\s\x1C-\x1F]+)";

/// A compiled regular expression with Unicode classes, which threads can share. Texts must be valid UTF-8.
class Regex {
 public:
  explicit Regex(std::string_view pattern) : Regex(with_unicode_spaces(pattern), unicode_options) {}

  /// Matches exactly this text.
  static Regex literal(const std::string& text) { return Regex(text, PCRE2_UTF | PCRE2_LITERAL); }

  /// Cuts the text into matches and the stretches between them, and visits each in order. None is empty.
  template <class OnMatch, class OnRest>
  void split(std::string_view text, OnMatch&& on_match, OnRest&& on_rest) const {
    const MatchData match(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    if (!match) throw std::bad_alloc();
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
    std::size_t done = 0;
    while (done < text.size()) {
      const int status =
          pcre2_match(code_.get(), units(text), text.size(), done, PCRE2_NO_UTF_CHECK, match.get(), nullptr);
      if (status == PCRE2_ERROR_NOMATCH) return on_rest(text.substr(done));
      if (status < 0) fail("tokenizer: the pattern ", pattern_, " failed: ", describe(status));
      require(bounds[0] < bounds[1], "tokenizer: a pattern must not match empty text, got ", pattern_);
      if (done < bounds[0]) on_rest(text.substr(done, bounds[0] - done));
      on_match(text.substr(bounds[0], bounds[1] - bounds[0]));
      done = bounds[1];
    }
  }

  /// The text with `rewrite(match)` in place of each match.
  template <class Rewrite>
  std::string rewrite(std::string_view text, Rewrite&& rewrite) const {
    std::string result;
    split(
        text, [&](std::string_view match) { result += rewrite(match); },
        [&](std::string_view rest) { result += rest; });
    return result;
  }

  std::string replace(std::string_view text, std::string_view replacement) const {
    return rewrite(text, [&](std::string_view) { return replacement; });
  }

 private:
  using MatchData = std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)>;

  static constexpr std::uint32_t unicode_options = PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;

  Regex(const std::string& pattern, std::uint32_t options) : pattern_(pattern) {
    int status = 0;
    PCRE2_SIZE offset = 0;
    code_.reset(pcre2_compile(units(pattern), pattern.size(), options, &status, &offset, nullptr), pcre2_code_free);
    if (!code_) fail("cannot compile the pattern ", pattern, ": ", describe(status));
    pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);  // where this fails, PCRE2 interprets the pattern
  }

  // PCRE2's own \s also takes U+180E, which is no space to Unicode or to other engines.
  static std::string with_unicode_spaces(std::string_view pattern) {
    std::string result;
    while (!pattern.empty()) {
      const std::string_view item = pattern.substr(0, pattern[0] == '\\' ? 2 : 1);
      result += item == R"(\s)" ? R"(\p{White_Space})" : item == R"(\S)" ? R"(\P{White_Space})" : item;
      pattern.remove_prefix(item.size());
    }
    return result;
  }

  static PCRE2_SPTR units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

  static std::string describe(int status) {
    PCRE2_UCHAR message[256] = {};
    pcre2_get_error_message(status, message, sizeof message);
    return reinterpret_cast<const char*>(message);
  }

  std::string pattern_;
  std::shared_ptr<pcre2_code> code_;
};

}  // namespace heed::detail
