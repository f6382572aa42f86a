#pragma once

// GPT-2's alphabet, which spells each of the 256 bytes as a visible character, so that any token is valid text.

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "heed/text/unicode.hpp"

namespace heed::detail {

/// Visible Latin-1 characters stand for themselves. The other bytes take the code points from 256 on, in order.
inline constexpr std::array<char32_t, 256> letter_of_byte = [] {
  std::array<char32_t, 256> letters{};
  char32_t next_spare = 256;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool visible = (byte >= U'!' && byte <= U'~') || (byte >= U'¡' && byte != U'\u00AD');
    letters[byte] = visible ? byte : next_spare++;
  }
  return letters;
}();

/// The inverse of `letter_of_byte`, with -1 for a character outside the alphabet.
inline constexpr auto byte_of_letter = [] {
  std::array<int, 512> bytes{};
  bytes.fill(-1);
  for (std::size_t byte = 0; byte < 256; ++byte) bytes[letter_of_byte[byte]] = static_cast<int>(byte);
  return bytes;
}();

inline std::string bytes_to_letters(std::string_view bytes) {
  std::string letters;
  for (const char byte : bytes) {
    const char32_t letter = letter_of_byte[static_cast<unsigned char>(byte)];
    if (letter < 0x80) {
      letters += byte;
    } else {
      letters += to_utf8(letter);
    }
  }
  return letters;
}

/// The bytes that a token spells. A token with a character outside the alphabet stands for itself.
inline std::string letters_to_bytes(std::string_view token) {
  std::string bytes;
  bool in_alphabet = true;
  for_each_character(token, [&](const Character& letter) {
    in_alphabet = in_alphabet && letter.code < byte_of_letter.size() && byte_of_letter[letter.code] >= 0;
    if (in_alphabet) bytes += static_cast<char>(byte_of_letter[letter.code]);
  });
  return in_alphabet ? bytes : std::string(token);
}

}  // namespace heed::detail
