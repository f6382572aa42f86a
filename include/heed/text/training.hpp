#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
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

/// Of `train_word_tokenizer`.
struct WordTokenizerOptions {
  /// The most tokens to keep, special ones included.
  Index vocabulary_size = 30'000;
  /// They take the ids from 0 on, in order.
  std::vector<std::string> special_tokens = default_special_tokens();
  /// The special token that stands for other words. If it is empty, they are an error.
  std::string unknown_token = "[unk]";
  bool lowercase = false;  ///< Whether to put the text in lower case.
  /// Whether to delete ASCII punctuation, `¿` and `¡`.
  bool strip_punctuation = false;
};

/// Of `train_character_tokenizer`.
struct CharacterTokenizerOptions {
  /// They take the ids from 0 on, in order.
  std::vector<std::string> special_tokens{};
  /// The special token that stands for other characters. If it is empty, they are an error.
  std::string unknown_token{};
};

/// Of `train_bpe_tokenizer`.
struct BpeTokenizerOptions {
  /// The most tokens to learn, special ones and the 256 bytes included.
  Index vocabulary_size = 30'000;
  /// They take the ids from 0 on, in order.
  std::vector<std::string> special_tokens = default_special_tokens();
  /// Whether a text's first word gets a space before it, and so the same tokens as in the middle of a sentence.
  bool add_prefix_space = false;
  /// Special tokens that `prepare` puts around a text, unless empty: `start a end`, or `start a end b end`.
  std::string start_token{};
  std::string end_token{};  ///< As `start_token`.
};

/// Of `train_word_piece_tokenizer`.
struct WordPieceTokenizerOptions {
  /// The most tokens to learn, special ones and single characters included.
  Index vocabulary_size = 30'000;
  /// They take the ids from 0 on, in order. `[UNK]`, `[CLS]` and `[SEP]` must be among them.
  std::vector<std::string> special_tokens = {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"};
  /// Whether to put the text in lower case and strip its accents, as uncased BERT does.
  bool lowercase = true;
};

namespace detail {

inline Json describe_replace(const char* pattern, const char* content) {
  return {{"type", "Replace"}, {"pattern", {{"Regex", pattern}}}, {"content", content}};
}

inline Json describe_split(const char* pattern, const char* behavior) {
  return {{"type", "Split"}, {"pattern", {{"Regex", pattern}}}, {"behavior", behavior}, {"invert", false}};
}

inline Stages word_stages(const WordTokenizerOptions& options) {
  constexpr const char* punctuation = R"([!-/:-@\[-`{-~¿¡]+)";
  Json steps = Json::array();
  // `Lowercase` sees one character at a time, so it would miss the end of a word.
  if (options.lowercase) steps = {describe_replace(final_sigma_pattern, "ς"), {{"type", "Lowercase"}}};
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

/// What a WordPiece token starts with if it continues a word.
inline constexpr std::string_view word_piece_prefix = "##";
/// A word of more characters is unknown to WordPiece.
inline constexpr std::size_t longest_word_piece_word = 100;

inline Stages bert_stages(bool lowercase) {
  return {.normalizer = {{"type", "BertNormalizer"},
                         {"clean_text", true},
                         {"handle_chinese_chars", true},
                         {"strip_accents", nullptr},
                         {"lowercase", lowercase}},
          .pre_tokenizer = {{"type", "BertPreTokenizer"}},
          .decoder = {{"type", "WordPiece"}, {"prefix", word_piece_prefix}, {"cleanup", true}}};
}

/// Visits the token of each character of a word. All but the first start with the prefix.
template <class Visit>
void for_each_letter_token(std::string_view word, std::string_view prefix, Visit&& visit) {
  for_each_character(word, [&](const Character& letter) {
    visit(std::string(letter.bytes.data() == word.data() ? "" : prefix).append(letter.bytes));
  });
}

/// Adds the tokens of single characters, most frequent first, as far as they fit in `size`.
inline void add_letter_tokens(const std::vector<WordCount>& words, Index size, Vocabulary& vocabulary) {
  std::map<std::string, Index> counts;
  for (const WordCount& entry : words) {
    for_each_letter_token(entry.word, word_piece_prefix, [&](const std::string& token) {
      counts[token] += entry.count;
      // In another text, any character may start a word.
      if (token.starts_with(word_piece_prefix)) counts.try_emplace(token.substr(word_piece_prefix.size()), 0);
    });
  }
  std::vector<std::pair<std::string, Index>> letters(counts.begin(), counts.end());
  std::ranges::sort(
      letters, [](const auto& a, const auto& b) { return std::tie(b.second, a.first) < std::tie(a.second, b.first); });
  for (const auto& [token, count] : letters) {
    if (vocabulary.size() < size && !vocabulary.find(token)) vocabulary.add(token);
  }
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
/// A token that continues a word starts with the prefix.
inline Json learn_merges(const std::vector<WordCount>& words, Index size, Vocabulary& vocabulary,
                         std::string_view prefix = "") {
  constexpr Index unknown = -1;
  PairCounter counter;
  for (const auto& [word, count] : words) {
    std::vector<Index> ids;
    for_each_letter_token(word, prefix, [&](const std::string& token) {
      ids.push_back(vocabulary.find_ordinary(token).value_or(unknown));
    });
    if (std::ranges::count(ids, unknown) == 0) counter.add_word(ids, count);
  }
  Json merges = Json::array();
  while (vocabulary.size() < size) {
    const auto pair = counter.take_most_frequent();
    if (!pair) break;
    const std::string left = vocabulary.token(pair->first);
    const std::string right = vocabulary.token(pair->second);
    const std::string joined = left + right.substr(prefix.size());
    if (vocabulary.find(joined)) continue;  // it spells a special token
    counter.join(*pair, vocabulary.add(joined));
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
  if (!options.start_token.empty()) draft.require_special(options.start_token, "start_token");
  if (!options.end_token.empty()) draft.require_special(options.end_token, "end_token");
  draft.surround_texts(options.start_token, options.end_token, /*second_type_id=*/0);
  detail::add_byte_tokens(draft.vocabulary());
  draft.require_room(options.vocabulary_size);
  Json merges = detail::learn_merges(draft.count_words(texts), options.vocabulary_size, draft.vocabulary());
  return draft.finish({{"type", "BPE"}, {"merges", std::move(merges)}});
}

/// A WordPiece tokenizer with BERT's stages. Its tokens are learnt as BPE's are, from the most frequent pairs.
inline Tokenizer train_word_piece_tokenizer(std::span<const std::string> texts,
                                            const WordPieceTokenizerOptions& options = {}) {
  detail::TokenizerDraft draft("train_word_piece_tokenizer", options.special_tokens,
                               detail::bert_stages(options.lowercase));
  for (const char* token : {"[UNK]", "[CLS]", "[SEP]"}) draft.require_special(token, "each of [UNK], [CLS] and [SEP]");
  draft.surround_texts("[CLS]", "[SEP]", /*second_type_id=*/1);
  draft.require_room(options.vocabulary_size);
  std::vector<detail::WordCount> words = draft.count_words(texts);
  std::erase_if(words, [](const detail::WordCount& entry) {
    return detail::count_characters(entry.word) > detail::longest_word_piece_word;
  });
  detail::add_letter_tokens(words, options.vocabulary_size, draft.vocabulary());
  detail::learn_merges(words, options.vocabulary_size, draft.vocabulary(), detail::word_piece_prefix);
  return draft.finish({{"type", "WordPiece"},
                       {"unk_token", "[UNK]"},
                       {"continuing_subword_prefix", detail::word_piece_prefix},
                       {"max_input_chars_per_word", detail::longest_word_piece_word}});
}

}  // namespace heed
