#pragma once

// The common ways to cut text into words. No branch could predict where words end, so these take 16 bytes at a time
// in the compiler's portable vectors, and run many times faster than a regular expression.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/text/character_classes.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail::scan {

/// One small number for each of 16 bytes. A comparison gives -1 where it holds, and else 0.
using Lanes [[gnu::vector_size(16)]] = std::int8_t;

/// The kinds of character that decide where words end. `blank` is U+0020 alone, and `edge` lies beyond the text.
inline constexpr std::int8_t edge = 0, blank = 1, space = 2, letter = 3, number = 4, punctuation = 5, sign = 6;

inline Lanes all(std::int8_t value) { return Lanes{} + value; }
inline Lanes is_white(Lanes kinds) { return kinds == blank || kinds == space; }

inline Lanes load(const char* bytes) {
  Lanes lanes;
  std::memcpy(&lanes, bytes, sizeof lanes);
  return lanes;
}

inline Lanes kinds_of_ascii(Lanes bytes) {
  const auto within = [&](std::int8_t first, std::int8_t last) { return bytes >= first && bytes <= last; };
  Lanes kinds = within('!', '~') ? all(punctuation) : all(sign);
  kinds = within('a', 'z') || within('A', 'Z') ? all(letter) : kinds;
  kinds = within('0', '9') ? all(number) : kinds;
  kinds = within('\t', '\r') ? all(space) : kinds;
  return bytes == ' ' ? all(blank) : kinds;
}

inline std::int8_t kind_beyond_ascii(char32_t code) {
  return is_letter(code)        ? letter
         : is_space(code)       ? space
         : is_number(code)      ? number
         : is_punctuation(code) ? punctuation
                                : sign;
}

/// 64 bytes, each 0 or -1, as bits.
inline std::uint64_t pack_flags(const char* flags) {
  std::uint64_t bits = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < 64; i += 8) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, flags + i, sizeof eight);
    bits |= (eight & 0x8040'2010'0804'0201) * 0x0101'0101'0101'0101 >> 56 << i;  // the product sums the bytes
  }
  return bits;
}

/// Cuts a part of the text before each character for whose kind and neighbours `StartsWord` holds.
template <Lanes (*StartsWord)(Lanes before, Lanes here, Lanes after)>
[[gnu::flatten]] void cut(std::string_view text, Range part, std::vector<Range>& words) {
  const std::string_view bytes = part.of(text);
  const std::size_t size = bytes.size(), padded = size / 64 * 64 + 64;
  std::string scratch(2 * padded + 2, edge);
  char* const starts = scratch.data();      // by byte: whether a word starts there
  char* const kinds = starts + padded + 1;  // by byte, with an edge on both sides
  const auto store = [](char* place, Lanes lanes) { std::memcpy(place, &lanes, sizeof lanes); };

  bytes.copy(starts, size);
  for (std::size_t i = 0; i < size; i += sizeof(Lanes)) store(kinds + i, kinds_of_ascii(load(starts + i)));
  kinds[size] = edge;
  const bool is_plain = for_each_beyond_ascii(bytes, [&](Range place, char32_t code) {
                          std::fill(kinds + place.begin, kinds + place.end, kind_beyond_ascii(code));
                        }) == 0;

  for (std::size_t i = 0; i < size; i += sizeof(Lanes)) {
    store(starts + i, StartsWord(load(kinds + i - 1), load(kinds + i), load(kinds + i + 1)));
  }
  for_each_beyond_ascii(is_plain ? "" : bytes, [&](Range place, char32_t) {
    const char* here = kinds + place.begin;
    std::fill(starts + place.begin, starts + place.end, 0);
    starts[place.begin] = StartsWord(all(here[-1]), all(*here), all(kinds[place.end]))[0];
  });
  starts[0] = 0;
  store(starts + size, Lanes{});  // it may reach the kinds, which have done their work

  std::size_t begin = part.begin;
  for (std::size_t block = 0; block < size; block += 64) {
    Range found[64];
    Range* last = found;
    for (std::uint64_t bits = pack_flags(starts + block); bits != 0; bits &= bits - 1) {
      const std::size_t end = part.begin + block + static_cast<std::size_t>(std::countr_zero(bits));
      *last++ = {std::exchange(begin, end), end};
    }
    words.insert(words.end(), found, last);
  }
  words.push_back({begin, part.end});
}

/// Cuts in the same way, and drops the words of white space.
template <Lanes (*StartsWord)(Lanes before, Lanes here, Lanes after)>
void cut_visible(std::string_view text, Range part, std::vector<Range>& words) {
  const auto first = std::ssize(words);
  cut<StartsWord>(text, part, words);
  const auto is_gap = [&](Range word) { return is_space(first_character(word.of(text)).code); };
  words.erase(std::remove_if(words.begin() + first, words.end(), is_gap), words.end());
}

/// The rule for runs between white space.
inline Lanes at_white_space(Lanes before, Lanes here, Lanes /*after*/) { return is_white(before) != is_white(here); }

/// BERT's rule, which also sets each punctuation mark apart.
inline Lanes at_punctuation(Lanes before, Lanes here, Lanes after) {
  return at_white_space(before, here, after) || before == punctuation || here == punctuation;
}

/// The rule for runs of letters, digits or signs, each with the blank before it, and of other white space.
inline Lanes at_new_kind(Lanes before, Lanes here, Lanes after) {
  const Lanes changes = before != here && (before < punctuation || here < punctuation);
  return is_white(here) ? !is_white(before) || after >= letter : changes && before != blank;
}

/// GPT-2's words: those runs, and English endings.
/// As a pattern they are `'(?:[stmd]|re|ve|ll)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+`.
inline void cut_like_gpt2(std::string_view text, Range part, std::vector<Range>& words) {
  const auto first = std::ssize(words);
  cut<at_new_kind>(text, part, words);
  text = text.substr(0, part.end);
  bool left_empty = false;
  for (std::size_t place = part.begin; (place = text.find('\'', place)) != std::string_view::npos; ++place) {
    if (place > part.begin && text[place - 1] == ' ') continue;  // the blank has taken the apostrophe
    // An apostrophe that starts a word takes its ending from the next, which may leave nothing of that.
    for (const std::string_view ending : {"s", "t", "m", "d", "re", "ve", "ll"}) {
      if (!text.substr(place + 1).starts_with(ending)) continue;
      const auto word = std::ranges::upper_bound(words.begin() + first, words.end(), place, {}, &Range::end);
      if (word->begin == place) word->end = word[1].begin += ending.size();
      left_empty = left_empty || word[1].size() == 0;
    }
  }
  if (!left_empty) return;
  words.erase(std::remove_if(words.begin() + first, words.end(), [](Range word) { return word.size() == 0; }),
              words.end());
}

}  // namespace heed::detail::scan
