#pragma once

#include <utf8proc.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "heed/core/error.hpp"

namespace heed::detail {

/// One Unicode code point, and its spelling in the UTF-8 text that it came from.
struct Character {
  char32_t code = 0;
  std::string_view bytes{};
};

/// The character that a non-empty text starts with. It has no bytes if the text does not start with valid UTF-8.
inline Character first_character(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  if (bytes[0] < 0x80) return {bytes[0], text.substr(0, 1)};
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t length = utf8proc_iterate(bytes, static_cast<utf8proc_ssize_t>(text.size()), &code);
  if (length < 0) return {};
  return {static_cast<char32_t>(code), text.substr(0, static_cast<std::size_t>(length))};
}

/// Visits each character up to the first invalid byte, and gives how many bytes they took.
template <class Visit>
std::size_t for_each_character(std::string_view text, Visit&& visit) {
  std::size_t offset = 0;
  while (offset < text.size()) {
    const Character character = first_character(text.substr(offset));
    if (character.bytes.empty()) break;
    visit(character);
    offset += character.bytes.size();
  }
  return offset;
}

/// How many bytes at the start of the text are valid UTF-8.
inline std::size_t valid_utf8_length(std::string_view text) {
  return for_each_character(text, [](const Character&) {});
}

/// Fails unless the text is valid UTF-8. The message starts with the parts of `subject`.
template <class... Parts>
void require_utf8(std::string_view text, const Parts&... subject) {
  const std::size_t offset = valid_utf8_length(text);
  if (offset == text.size()) return;
  const int byte = static_cast<unsigned char>(text[offset]);
  fail(subject..., " must be UTF-8, got the byte 0x", to_text(std::hex, std::uppercase, byte), " at offset ", offset);
}

inline void append_utf8(std::string& text, char32_t code) {
  utf8proc_uint8_t bytes[4];
  const utf8proc_ssize_t length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes);
  text.append(reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(length));
}

/// How many bytes one U+FFFD stands for at the start of invalid text: all of a character that was cut short, else one.
inline std::size_t broken_character_length(std::string_view text) {
  for (std::size_t length = std::min<std::size_t>(text.size(), 3); length > 1; --length) {
    if (!first_character(std::string(text.substr(0, length)) + "\x80\x80").bytes.empty()) return length;
  }
  return 1;
}

/// The bytes as valid UTF-8, with U+FFFD in place of each broken character.
inline std::string repair_utf8(std::string_view bytes) {
  std::string text;
  while (true) {
    const std::size_t valid = valid_utf8_length(bytes);
    text += bytes.substr(0, valid);
    if (valid == bytes.size()) return text;
    text += "\uFFFD";
    bytes.remove_prefix(valid + broken_character_length(bytes.substr(valid)));
  }
}

/// The text with each character in lower case, whatever its neighbours are.
inline std::string lowercase(std::string_view text) {
  std::string lower;
  lower.reserve(text.size());
  for_each_character(text, [&](const Character& character) {
    append_utf8(lower, static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(character.code))));
    if (character.code == U'İ') lower += "\u0307";  // the one letter that becomes two: it keeps its dot
  });
  return lower;
}

}  // namespace heed::detail
