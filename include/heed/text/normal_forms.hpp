#pragma once

// Unicode's normal forms NFC, NFD, NFKC and NFKD. utf8proc has the tables, but its own functions lose the origins.

#include <utf8proc.h>

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/text/traced_text.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

class NormalForm {
 public:
  bool composed;       ///< The C of NFC: accents join their letters.
  bool compatibility;  ///< The K of NFKC: ligatures, wide letters and the like become plain.

  void operator()(TracedText& text) const {
    const std::string_view bytes = text.bytes;
    Rewriter rewriter(text);
    // ASCII is in every normal form, so only the runs between it need work, each with the letter that it may accent.
    for (Range run{0, 0}; (run.begin = skip_ascii(bytes, run.end)) < bytes.size();) {
      for (run.end = run.begin; run.end < bytes.size() && !is_ascii(bytes[run.end]);) ++run.end;
      if (run.begin > 0) --run.begin;
      std::vector<Part> parts = decompose(run.of(bytes));
      if (composed) compose(parts);
      rewriter.keep_until(run.begin);
      for (const Part& part : parts) {
        rewriter.put(to_utf8(static_cast<char32_t>(part.code)), part.replaces);
      }
    }
    rewriter.finish();
  }

 private:
  struct Part {
    utf8proc_int32_t code;
    int order;             // its combining class, which is 0 for a letter
    std::size_t place;     // among the parts, before they are sorted
    std::size_t replaces;  // how many characters of the text
  };

  std::vector<Part> decompose(std::string_view run) const {
    const auto options = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (compatibility ? UTF8PROC_COMPAT : 0));
    std::vector<Part> parts;
    for_each_character(run, [&](const Character& character) {
      utf8proc_int32_t codes[32];  // the longest decomposition has 18
      const auto code = static_cast<utf8proc_int32_t>(character.code);
      const utf8proc_ssize_t count = utf8proc_decompose_char(code, codes, std::size(codes), options, nullptr);
      for (utf8proc_ssize_t i = 0; i < count; ++i) {
        parts.push_back({codes[i], utf8proc_get_property(codes[i])->combining_class, parts.size(), i == 0 ? 1U : 0U});
      }
    });
    for (auto marks = parts.begin(); marks != parts.end();) {
      const auto next_letter = std::ranges::find(marks + 1, parts.end(), 0, &Part::order);
      std::ranges::sort(marks, next_letter, {}, [](const Part& part) { return std::pair(part.order, part.place); });
      marks = next_letter;
    }
    return parts;
  }

  static void compose(std::vector<Part>& parts) {
    std::size_t kept = 0, letter = 0;
    for (const Part part : parts) {
      // A part can reach the last letter only past marks of a lower order.
      const bool reaches = kept > 0 && (letter + 1 == kept || parts[kept - 1].order < part.order);
      if (reaches && join(parts[letter], part)) continue;
      if (part.order == 0) letter = kept;
      parts[kept++] = part;
    }
    parts.resize(kept);
  }

  static bool join(Part& letter, const Part& next) {
    utf8proc_int32_t codes[] = {letter.code, next.code};
    const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    if (utf8proc_normalize_utf32(codes, 2, options) != 1) return false;
    letter.code = codes[0];
    letter.replaces += next.replaces;
    return true;
  }
};

}  // namespace heed::detail
