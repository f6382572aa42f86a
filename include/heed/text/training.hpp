#pragma once

#include <algorithm>
#include <limits>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/io/json.hpp"
#include "heed/text/draft.hpp"
#include "heed/text/pair_counter.hpp"
#include "heed/text/tokenizer.hpp"

namespace heed {

/// Padding, the unknown token, and the marks at both ends of a sequence.
inline std::vector<std::string> default_special_tokens() { return {"[pad]", "[unk]", "[start]", "[end]"}; }

struct WordTokenizerOptions {
  /// The most tokens to keep, special ones included.
  Index vocabulary_size = 30'000;
  /// They take the ids from 0 on, in order.
  std::vector<std::string> special_tokens = default_special_tokens();
  /// The special token that stands for other words. If it is empty, they are an error.
  std::string unknown_token = "[unk]";
  bool lowercase = false;
  /// Whether to delete ASCII punctuation, `¿` and `¡`.
  bool strip_punctuation = false;
};

struct CharacterTokenizerOptions {
  /// They take the ids from 0 on, in order.
  std::vector<std::string> special_tokens{};
  /// The special token that stands for other characters. If it is empty, they are an error.
  std::string unknown_token{};
};

struct BpeTokenizerOptions {
  /// The most tokens to learn, special ones and the 256 bytes included.
  Index vocabulary_size = 30'000;
  /// They take the ids from 0 on, in order.
  std::vector<std::string> special_tokens = default_special_tokens();
  /// Whether a text's first word gets a space before it, and so the same tokens as in the middle of a sentence.
  bool add_prefix_space = false;
};

namespace detail {

inline Json describe_replace(const char* pattern, const char* content) {
  return {{"type", "Replace"}, {"pattern", {{"Regex", pattern}}}, {"content", content}};
}

inline Json describe_split(const char* pattern, const char* behavior) {
  return {{"type", "Split"}, {"pattern", {{"Regex", pattern}}}, {"behavior", behavior}, {"invert", false}};
}

inline Stages word_stages(const WordTokenizerOptions& options) {
  // `Lowercase` sees one character at a time, so it would miss that Greek has another sigma at the end of a word.
  constexpr const char* final_sigma = R"((?!\p{CI})\p{Cased}\p{CI}*+\KΣ(?!\p{CI}*+\p{Cased}))";
  constexpr const char* punctuation = R"([!-/:-@\[-`{-~¿¡]+)";
  Json steps = Json::array();
  if (options.lowercase) steps = {describe_replace(final_sigma, "ς"), {{"type", "Lowercase"}}};
  if (options.strip_punctuation) steps.push_back(describe_replace(punctuation, ""));
  return {.normalizer = {{"type", "Sequence"}, {"normalizers", steps}},
          .pre_tokenizer = describe_split(word_gap_pattern, "Removed")};
}

inline Stages character_stages() {
  return {.pre_tokenizer = describe_split(R"([\s\S])", "Isolated"), .decoder = {{"type", "Fuse"}}};
}

inline Stages byte_level_stages(bool add_prefix_space) {
  const Json byte_level = {
      {"type", "ByteLevel"}, {"add_prefix_space", add_prefix_space}, {"trim_offsets", true}, {"use_regex", true}};
  const Json strip_space = {{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}};
  const Json both = {{"type", "Sequence"}, {"decoders", {byte_level, strip_space}}};
  return {.pre_tokenizer = byte_level, .decoder = add_prefix_space ? both : byte_level};
}

inline void add_byte_tokens(Vocabulary& vocabulary) {
  for (const char32_t letter : std::set(letter_of_byte.begin(), letter_of_byte.end())) {
    const std::string token = to_utf8(letter);
    require(!vocabulary.find(token), "train_bpe_tokenizer: a special token must not spell one byte, got \"", token,
            "\"");
    vocabulary.add(token);
  }
}

/// Adds the most frequent pair to the vocabulary until it has `size` tokens or no pair is left, and gives the merges.
inline Json learn_merges(const std::vector<WordCount>& words, Index size, Vocabulary& vocabulary) {
  PairCounter counter;
  for (const auto& [word, count] : words) {
    std::vector<Index> ids;
    for_each_character(word, [&](const Character& letter) { ids.push_back(*vocabulary.find(letter.bytes)); });
    counter.add_word(ids, count);
  }
  Json merges = Json::array();
  while (vocabulary.size() < size) {
    const auto pair = counter.take_most_frequent();
    if (!pair) break;
    const std::string left = vocabulary.token(pair->first);
    const std::string right = vocabulary.token(pair->second);
    if (vocabulary.find(left + right)) continue;  // it spells a special token
    counter.join(*pair, vocabulary.add(left + right));
    merges.push_back(Json::array({left, right}));
  }
  return merges;
}

}  // namespace detail

/// A tokenizer whose tokens are the texts' most frequent words between white space. Ties go by code point order.
inline Tokenizer train_word_tokenizer(std::span<const std::string> texts, const WordTokenizerOptions& options = {}) {
  detail::TokenizerDraft draft("train_word_tokenizer", options.special_tokens, detail::word_stages(options));
  draft.require_room(options.vocabulary_size);
  std::vector<detail::WordCount> words = draft.count_words(texts);
  std::ranges::sort(words,
                    [](const auto& a, const auto& b) { return std::tie(b.count, a.word) < std::tie(a.count, b.word); });
  return draft.finish_word_level(words, options.vocabulary_size, options.unknown_token);
}

/// A tokenizer whose tokens are the texts' Unicode code points, in order.
inline Tokenizer train_character_tokenizer(std::span<const std::string> texts,
                                           const CharacterTokenizerOptions& options = {}) {
  detail::TokenizerDraft draft("train_character_tokenizer", options.special_tokens, detail::character_stages());
  return draft.finish_word_level(draft.count_words(texts), std::numeric_limits<Index>::max(), options.unknown_token);
}

/// A byte-level BPE tokenizer with GPT-2's splitting, which can encode any text.
inline Tokenizer train_bpe_tokenizer(std::span<const std::string> texts, const BpeTokenizerOptions& options = {}) {
  detail::TokenizerDraft draft("train_bpe_tokenizer", options.special_tokens,
                               detail::byte_level_stages(options.add_prefix_space));
  detail::add_byte_tokens(draft.vocabulary());
  draft.require_room(options.vocabulary_size);
  Json merges = detail::learn_merges(draft.count_words(texts), options.vocabulary_size, draft.vocabulary());
  return draft.finish({{"type", "BPE"}, {"merges", std::move(merges)}});
}

}  // namespace heed
