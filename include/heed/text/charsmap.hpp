#pragma once

// SentencePiece's table of replacements, which a `tokenizer.json` calls `Precompiled`.

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/traced_text.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

inline std::string read_base64(const Setting& setting) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string_view text = setting.text();
  std::string bytes;
  std::size_t bits = 0;
  int count = 0;
  for (const char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
    const std::size_t value = digits.find(digit);
    setting.require_that(value != std::string_view::npos, "base64");
    bits = bits << 6 | value;
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

/// How many bytes the first grapheme of a text takes: a letter with its accents, say, or a flag.
inline std::size_t grapheme_length(std::string_view text) {
  utf8proc_int32_t state = 0;
  Character last = first_character(text);
  std::size_t length = last.bytes.size();
  while (length < text.size()) {
    const Character next = first_character(text.substr(length));
    const auto before = static_cast<utf8proc_int32_t>(last.code);
    if (utf8proc_grapheme_break_stateful(before, static_cast<utf8proc_int32_t>(next.code), &state)) break;
    length += next.bytes.size();
    last = next;
  }
  return length;
}

/// Applies the table as `tokenizers` does: to a short grapheme as a whole, and otherwise to each character.
/// SentencePiece takes the longest match instead, and so also joins decomposed Hangul.
class Charsmap {
 public:
  /// Reads the trie's size in 4 bytes, the trie, and the replacements, each of which ends in a zero byte.
  explicit Charsmap(const Setting& setting) {
    const std::string bytes = read_base64(setting);
    std::uint32_t size = 0;
    if (bytes.size() >= sizeof size) std::memcpy(&size, bytes.data(), sizeof size);
    setting.require_that(size > 0 && size % 4 == 0 && size <= bytes.size() - 4, "a trie of the size that it states");
    units_.resize(size / 4);
    std::memcpy(units_.data(), bytes.data() + 4, size);
    replacements_ = bytes.substr(4 + std::size_t{size});
    setting.require_that(valid_utf8_length(replacements_) == replacements_.size(), "a trie and UTF-8 replacements");
    for (char byte = ' '; byte <= '~'; ++byte) is_plain_[static_cast<unsigned char>(byte)] = !find({&byte, 1});
  }

  void operator()(TracedText& text) const {
    constexpr std::size_t longest_whole = 5;
    const std::string& bytes = text.bytes;
    Rewriter rewriter(text);
    const auto rewrite = [&](std::string_view part) {
      const std::optional<std::string_view> content = find(part);
      if (content) replace_in_step(rewriter, place_in(bytes, part), count_characters(part), *content);
      return content.has_value();
    };
    for (std::size_t position = 0; position < bytes.size(); ++position) {
      if (is_plain_[static_cast<unsigned char>(bytes[position])] && is_ascii(bytes[position + 1])) continue;
      const std::string_view rest = std::string_view(bytes).substr(position);
      const std::string_view grapheme = rest.substr(0, grapheme_length(rest));
      if (grapheme.size() > longest_whole || !rewrite(grapheme)) {
        for_each_character(grapheme, [&](const Character& character) { rewrite(character.bytes); });
      }
      position += grapheme.size() - 1;
    }
    rewriter.finish();
  }

 private:
  // Each new character stands for the old one in its place, and the last also for any that are left.
  static void replace_in_step(Rewriter& rewriter, Range part, std::size_t old_count, std::string_view content) {
    if (content.empty()) return rewriter.replace(part, "");
    rewriter.keep_until(part.begin);
    for_each_character(content, [&](const Character& character) {
      const bool is_last = place_in(content, character.bytes).end == content.size();
      const std::size_t count = is_last ? old_count : std::min<std::size_t>(old_count, 1);
      rewriter.put(character.bytes, count);
      old_count -= count;
    });
  }

  // The replacement for the shortest key that the text starts with. The trie is a double array: a byte leads from a
  // node to the unit at `node ^ byte`, if that unit is labelled with the byte.
  std::optional<std::string_view> find(std::string_view text) const {
    constexpr std::uint32_t value_flag = 1U << 31, label_bits = value_flag | 0xFF, ends_key = 1U << 8;
    const auto jump = [](std::uint32_t unit) { return (unit >> 10) << ((unit & 1U << 9) != 0 ? 8 : 0); };
    std::uint32_t node = jump(unit_at(0));
    for (const char letter : text) {
      const std::uint32_t byte = static_cast<unsigned char>(letter);
      const std::uint32_t unit = unit_at(node ^ byte);
      if (byte == 0 || (unit & label_bits) != byte) break;
      node ^= byte ^ jump(unit);
      if ((unit & ends_key) != 0) return replacement_at(unit_at(node) & ~value_flag);
    }
    return std::nullopt;
  }

  std::uint32_t unit_at(std::uint32_t place) const {
    require(place < units_.size(), "precompiled_charsmap: the trie must stay within its ", units_.size(),
            " units, got a link to ", place);
    return units_[place];
  }

  std::string_view replacement_at(std::uint32_t place) const {
    require(place < replacements_.size() && !continues_character(replacements_[place]),
            "precompiled_charsmap: a replacement must start at a character of the table, got the offset ", place);
    return replacements_.c_str() + place;
  }

  std::vector<std::uint32_t> units_;
  std::string replacements_;
  std::array<bool, 256> is_plain_{};  // by byte: visible ASCII that the table leaves alone
};

}  // namespace heed::detail
