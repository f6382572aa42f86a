#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/index.hpp"
#include "heed/text/added_tokens.hpp"
#include "heed/text/bpe.hpp"
#include "heed/text/byte_level.hpp"
#include "heed/text/encoding.hpp"
#include "heed/text/normalizers.hpp"
#include "heed/text/pre_tokenizers.hpp"
#include "heed/text/unigram.hpp"
#include "heed/text/word_cache.hpp"
#include "heed/text/word_piece.hpp"

namespace heed::detail {

/// The stages that turn one text into tokens: added tokens, normalizer, pre-tokenizer and model.
class TextEncoder {
 public:
  explicit TextEncoder(const Setting& file)
      : normalizer_(make_normalizer(file["normalizer"])), pre_tokenizer_(file["pre_tokenizer"]) {
    const Setting model = file["model"];
    const std::string type = model_type(model);
    vocabulary_ = type == "Unigram" ? Unigram::read_tokens(model["vocab"]) : read_vocabulary(model["vocab"]);
    if (file["added_tokens"].is_set()) read_added_tokens(file["added_tokens"]);
    if (type == "BPE") model_ = std::make_unique<Bpe>(model, vocabulary_);
    if (type == "Unigram") model_ = std::make_unique<Unigram>(model, vocabulary_);
    if (type == "WordLevel") model_ = std::make_unique<WordLevel>(model, vocabulary_);
    if (type == "WordPiece") model_ = std::make_unique<WordPiece>(model, vocabulary_);
    if (!model_) model["type"].not_implemented();
  }

  const Vocabulary& vocabulary() const { return vocabulary_; }
  const Normalizer& normalizer() const { return normalizer_; }
  bool is_unknown(Index id) const { return id == model_->unknown_id(); }

  /// The text that a token matches. For an added one, that may be its content after the normalizer.
  const std::string& matched_text(Index id) const {
    const auto found = normalized_tokens_.find(id);
    return found == normalized_tokens_.end() ? vocabulary_.token(id) : found->second;
  }

  /// The `ids` of a UTF-8 text, and if asked its `offsets` and `words`.
  Encoding encode(std::string_view text, bool match_special, bool with_offsets) const {
    Output output;
    const auto add_token = [&](Index id, Range origin) {
      output.tokens.ids.push_back(id);
      if (with_offsets) output.locate(origin);
      ++output.word;
    };
    before_normalizer_.split(text, match_special, add_token, [&](Range place) {
      TracedText stretch = TracedText::from(text, place, with_offsets);
      normalizer_(stretch);
      after_normalizer_.split(
          stretch.bytes, match_special,
          [&](Index id, Range part) { add_token(id, with_offsets ? stretch.origin_of(part) : part); },
          [&](Range part) {
            add_words(part.size() == stretch.bytes.size() ? std::move(stretch) : stretch.slice(part), output);
          });
    });
    return std::move(output.tokens);
  }

 private:
  struct Output {
    Encoding tokens;
    Index word = 0;

    void locate(Range origin) {
      tokens.offsets.emplace_back(origin.begin, origin.end);
      tokens.words.push_back(word);
    }
  };

  // Old files leave the type out.
  static std::string model_type(const Setting& model) {
    if (model["type"].is_set()) return model.type();
    if (model["merges"].is_set()) return "BPE";
    return model["vocab"].json().is_array() ? "Unigram" : "WordPiece";
  }

  void read_added_tokens(const Setting& list) {
    for (const Setting& item : list.items()) {
      const AddedToken token = AddedToken::read(item, vocabulary_);
      const std::string& content = vocabulary_.token(token.id);
      if (token.normalized) {
        after_normalizer_.add(normalized_tokens_[token.id] = normalized(content, normalizer_), token);
      } else {
        before_normalizer_.add(content, token);
      }
    }
  }

  void add_words(TracedText text, Output& output) const {
    const std::vector<Range> words = pre_tokenizer_.split(text);
    if (!text.has_origins()) {
      const auto encode = [&](std::string_view word, std::vector<Piece>& pieces) { encode_word(word, pieces); };
      return caches_.borrow([&](WordCache& cache) { cache.append_ids(text.bytes, words, encode, output.tokens.ids); });
    }
    std::vector<Piece> pieces;
    for (const Range word : words) {
      pieces.clear();
      encode_word(word.of(text.bytes), pieces);
      if (pre_tokenizer_.is_byte_level()) count_places_in_bytes(word.of(text.bytes), pieces);
      for (const auto& [id, place] : pieces) {
        output.tokens.ids.push_back(id);
        output.locate(text.origin_of({word.begin + place.begin, word.begin + place.end}));
      }
      ++output.word;
    }
  }

  void encode_word(std::string_view word, std::vector<Piece>& pieces) const {
    model_->encode(pre_tokenizer_.is_byte_level() ? bytes_to_letters(word) : word, pieces);
  }

  // A byte-level model gives places among letters, which take one or two bytes for each byte of the word.
  static void count_places_in_bytes(std::string_view word, std::vector<Piece>& pieces) {
    std::vector<std::size_t> byte_at;
    byte_at.reserve(2 * word.size());
    for (std::size_t byte = 0; byte < word.size(); ++byte) {
      byte_at.push_back(byte);
      if (letter_of_byte[static_cast<unsigned char>(word[byte])] >= 0x80) byte_at.push_back(byte);
    }
    for (Piece& piece : pieces) piece.place = {byte_at[piece.place.begin], byte_at[piece.place.end - 1] + 1};
  }

  Normalizer normalizer_;
  PreTokenizer pre_tokenizer_;
  Vocabulary vocabulary_;
  TokenFinder before_normalizer_, after_normalizer_;
  std::map<Index, std::string> normalized_tokens_;
  std::unique_ptr<const TokenModel> model_;
  mutable WordCaches caches_;
};

}  // namespace heed::detail
