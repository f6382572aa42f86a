#pragma once

#include <utf8proc.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "heed/core/error.hpp"

namespace heed::detail {

/// The positions from `begin` up to, but without, `end`.
struct Range {
  std::size_t begin, end;

  std::size_t size() const { return end - begin; }
  std::string_view of(std::string_view text) const { return text.substr(begin, size()); }
};

/// Where a part of a text lies in it.
inline Range place_in(std::string_view text, std::string_view part) {
  const auto begin = static_cast<std::size_t>(part.data() - text.data());
  return {begin, begin + part.size()};
}

constexpr bool is_ascii(char byte) { return (byte & 0x80) == 0; }
constexpr bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

/// Where the character starts that has the byte at this position.
inline std::size_t start_of_character(std::string_view text, std::size_t position) {
  while (position > 0 && continues_character(text[position])) --position;
  return position;
}

/// The first position from here on that is not ASCII, or the text's size. It takes 16 bytes at a time.
inline std::size_t skip_ascii(std::string_view text, std::size_t position) {
  for (std::uint64_t block[2]; position + sizeof block <= text.size(); position += sizeof block) {
    std::memcpy(block, text.data() + position, sizeof block);
    if (((block[0] | block[1]) & 0x8080'8080'8080'8080) != 0) break;
  }
  while (position < text.size() && is_ascii(text[position])) ++position;
  return position;
}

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

/// The character that a non-empty text ends with.
inline Character last_character(std::string_view text) {
  return first_character(text.substr(start_of_character(text, text.size() - 1)));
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

/// Calls `visit(place, code)` for each character of a valid text that is not ASCII, and tells how many there were.
template <class Visit>
std::size_t for_each_beyond_ascii(std::string_view text, Visit&& visit) {
  std::size_t count = 0;
  for (Range place{0, 0}; (place.begin = skip_ascii(text, place.end)) < text.size(); ++count) {
    const Character character = first_character(text.substr(place.begin));
    place.end = place.begin + character.bytes.size();
    visit(place, character.code);
  }
  return count;
}

/// How many bytes at the start of the text are valid UTF-8.
inline std::size_t valid_utf8_length(std::string_view text) {
  std::size_t valid = 0;
  while ((valid = skip_ascii(text, valid)) < text.size()) {
    const std::size_t length = first_character(text.substr(valid)).bytes.size();
    if (length == 0) break;
    valid += length;
  }
  return valid;
}

/// Fails unless the text is valid UTF-8. The message starts with the parts of `subject`.
template <class... Parts>
void require_utf8(std::string_view text, const Parts&... subject) {
  const std::size_t offset = valid_utf8_length(text);
  if (offset == text.size()) return;
  const int byte = static_cast<unsigned char>(text[offset]);
  fail(subject..., " must be UTF-8, got the byte 0x", to_text(std::hex, std::uppercase, byte), " at offset ", offset);
}

inline std::size_t count_characters(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

inline std::string to_utf8(char32_t code) {
  utf8proc_uint8_t bytes[4];
  const utf8proc_ssize_t length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes);
  return {reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(length)};
}

/// How many bytes one U+FFFD stands for at the start of invalid text: all of a character that was cut short, else one.
inline std::size_t broken_character_length(std::string_view text) {
  for (std::size_t length = std::min<std::size_t>(text.size(), 3); length > 1; --length) {
    if (!first_character(std::string(text.substr(0, length)) + "\x80\x80").bytes.empty()) return length;
  }
  return 1;
}

/// The bytes as valid UTF-8, with U+FFFD in place of each broken character, or of each of its bytes.
inline std::string repair_utf8(std::string_view bytes, bool mark_each_byte = false) {
  std::string text;
  while (true) {
    const std::size_t valid = valid_utf8_length(bytes);
    text += bytes.substr(0, valid);
    if (valid == bytes.size()) return text;
    text += "\uFFFD";
    bytes.remove_prefix(valid + (mark_each_byte ? 1 : broken_character_length(bytes.substr(valid))));
  }
}

/// How many bytes are left without the last character, if more bytes could still complete that one.
inline std::size_t finished_length(std::string_view bytes) {
  if (bytes.empty()) return 0;
  const std::size_t last = start_of_character(bytes, bytes.size() - 1);
  const auto needed = static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(bytes[last])));
  return needed <= 4 && last + needed > bytes.size() ? last : bytes.size();
}

/// The text with each character in lower case, whatever its neighbours are.
inline std::string lowercase(std::string_view text) {
  std::string lower(text.substr(0, skip_ascii(text, 0)));
  for (char& byte : lower) byte = 'A' <= byte && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
  for_each_character(text.substr(lower.size()), [&](const Character& character) {
    lower += to_utf8(static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(character.code))));
    if (character.code == U'İ') lower += "\u0307";  // the one letter that becomes two: it keeps its dot
  });
  return lower;
}

}  // namespace heed::detail
