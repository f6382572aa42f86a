#pragma once

// The common ways to cut text into words. They need no regular expression, and run several times faster than one.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "heed/text/character_classes.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

/// The kinds of character that decide where words end. `blank` is U+0020 alone, and `edge` lies beyond the text.
enum class CharacterKind : std::uint8_t { edge, blank, space, letter, number, punctuation, sign };

inline CharacterKind kind_of(char32_t code) {
  using enum CharacterKind;
  if (is_letter(code)) return letter;
  if (is_space(code)) return code == U' ' ? blank : space;
  if (is_number(code)) return number;
  return is_punctuation(code) ? punctuation : sign;
}

inline bool is_white(CharacterKind kind) { return kind == CharacterKind::blank || kind == CharacterKind::space; }

/// Cuts text by the kind of each character and of its two neighbours.
class WordScanner {
 public:
  using Kind = CharacterKind;

  /// `starts_word` tells whether to cut between `before` and `here`.
  WordScanner(bool (*starts_word)(Kind before, Kind here, Kind after), bool keeps_white_space) {
    for (char32_t code = 0; code < ascii_kinds_.size(); ++code) ascii_kinds_[code] = kind_of(code);
    for (unsigned window = 0; window < actions_.size(); ++window) {
      const auto before = Kind(window >> 6), here = Kind(window >> 3 & 7), after = Kind(window & 7);
      if (before == Kind::edge || (here != Kind::edge && !starts_word(before, here, after))) continue;
      actions_[window] = {.cuts = true, .keeps_word = keeps_white_space || !is_white(before)};
    }
  }

  /// Appends the words of a part of the text.
  void operator()(std::string_view text, Range part, std::vector<Range>& words) const {
    // No branch could predict where words end. So each step writes a word, and only counts it if it did end.
    constexpr std::size_t block = 256;
    Range found[block + 2];
    std::size_t count = 0, word_begin = part.begin, here = part.begin, next = part.begin;
    unsigned window = 0;  // the last three kinds
    const auto step = [&](Kind kind, std::size_t length) {
      window = window << 3 | static_cast<unsigned>(kind);
      const Action action = actions_[window % actions_.size()];
      found[count] = {word_begin, here};
      count += action.keeps_word;
      word_begin = action.cuts ? here : word_begin;
      here = next;
      next += length;
    };
    while (next < part.end) {
      for (const std::size_t stop = std::min(part.end, next + block); next < stop;) {
        if (is_ascii(text[next])) [[likely]] {
          step(ascii_kinds_[static_cast<unsigned char>(text[next])], 1);
        } else {
          const Character character = first_character(text.substr(next));
          step(kind_of(character.code), character.bytes.size());
        }
      }
      for (int last_steps = next == part.end ? 2 : 0; last_steps > 0; --last_steps) step(Kind::edge, 0);
      words.insert(words.end(), found, found + count);
      count = 0;
    }
  }

 private:
  struct Action {
    bool cuts = false;
    bool keeps_word = false;  // the one that the cut ends
  };

  std::array<Kind, 128> ascii_kinds_{};
  std::array<Action, 512> actions_{};  // by three kinds of 3 bits each
};

/// The runs between white space.
inline WordScanner white_space_scanner() {
  const auto starts_word = [](auto before, auto here, auto) { return is_white(before) != is_white(here); };
  return {starts_word, /*keeps_white_space=*/false};
}

/// BERT's words: the runs between white space, with each punctuation mark apart.
inline WordScanner bert_scanner() {
  const auto starts_word = [](auto before, auto here, auto) {
    const auto stands_apart = [](auto kind) { return is_white(kind) || kind == CharacterKind::punctuation; };
    return stands_apart(before) || stands_apart(here);
  };
  return {starts_word, /*keeps_white_space=*/false};
}

/// GPT-2's words: an English ending; a run of letters, digits or signs with the space before it; other white space.
/// As a pattern they are `'(?:[stmd]|re|ve|ll)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+`.
class Gpt2Scanner {
 public:
  void operator()(std::string_view text, Range part, std::vector<Range>& words) const {
    const std::size_t first = words.size();
    runs_(text, part, words);
    if (part.of(text).find('\'') == std::string_view::npos) return;
    // A lone apostrophe takes its ending from the next run, which may leave nothing of that.
    std::size_t kept = first;
    for (std::size_t i = first; i < words.size(); ++i) {
      if (text[words[i].begin] == '\'' && words[i].size() == 1 && i + 1 < words.size()) {
        words[i].end = words[i + 1].begin += ending_length(words[i + 1].of(text));
      }
      if (words[i].size() > 0) words[kept++] = words[i];
    }
    words.resize(kept);
  }

 private:
  static bool starts_run(CharacterKind before, CharacterKind here, CharacterKind after) {
    using enum CharacterKind;
    if (is_white(here)) return !is_white(before) || (after != edge && !is_white(after));
    return before != blank && std::min(before, punctuation) != std::min(here, punctuation);  // signs are one kind
  }

  static std::size_t ending_length(std::string_view run) {
    for (const std::string_view ending : {"s", "t", "m", "d", "re", "ve", "ll"}) {
      if (run.starts_with(ending)) return ending.size();
    }
    return 0;
  }

  WordScanner runs_{starts_run, /*keeps_white_space=*/true};
};

}  // namespace heed::detail
