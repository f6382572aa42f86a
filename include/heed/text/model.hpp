#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/unicode.hpp"
#include "heed/text/vocabulary.hpp"

namespace heed::detail {

/// Reads a `{token: id}` object.
inline Vocabulary read_vocabulary(const Setting& vocab) {
  vocab.require_that(vocab.json().is_object(), "an object");
  std::vector<const std::string*> by_id(vocab.json().size());
  for (const auto& [token, value] : vocab.json().get_ref<const Json::object_t&>()) {
    const Setting id = vocab.inner(value);
    const std::size_t slot = to_size(id.count());
    id.require_that(slot < by_id.size() && by_id[slot] == nullptr, "unique and below the number of tokens");
    require_utf8(token, "a token of model.vocab");
    by_id[slot] = &token;
  }
  Vocabulary vocabulary;
  vocabulary.reserve(by_id.size());
  for (const std::string* token : by_id) vocabulary.add(*token);
  return vocabulary;
}

/// Reads the id of a token that is in the vocabulary.
inline Index read_id(const Setting& id, const Vocabulary& vocabulary) {
  id.require_that(vocabulary.contains(id.count()), "an id of the vocabulary");
  return id.count();
}

/// The id of a model's `unk_token`, if it has one.
inline std::optional<Index> read_unknown_token(const Setting& model, const Vocabulary& vocabulary) {
  return model["unk_token"].is_set() ? vocabulary.find(model["unk_token"].text()) : std::nullopt;
}

/// A token, and the bytes of its word that it stands for.
struct Piece {
  Index id;
  Range place;
};

/// The third stage of a tokenizer, which turns one word into tokens.
class TokenModel {
 public:
  explicit TokenModel(std::optional<Index> unknown_id) : unknown_id_(unknown_id) {}
  virtual ~TokenModel() = default;

  /// Fills an empty list with the word's tokens.
  virtual void encode(std::string_view word, std::vector<Piece>& pieces) const = 0;

  std::optional<Index> unknown_id() const { return unknown_id_; }

 protected:
  /// The unknown token, in place of this part of the word.
  Piece unknown(std::string_view word, Range place) const {
    if (unknown_id_) return {*unknown_id_, place};
    fail("encode: without an unknown token all text must be in the vocabulary, got ", Json(place.of(word)));
  }

 private:
  std::optional<Index> unknown_id_;
};

/// The tokens `<0x00>` to `<0xFF>`, with which a model that has `byte_fallback` spells what it does not know.
class ByteTokens {
 public:
  ByteTokens(const Setting& model, const Vocabulary& vocabulary) : ids_(256, absent) {
    if (!model["byte_fallback"].flag_or(false)) return;
    constexpr std::string_view digits = "0123456789ABCDEF";
    for (std::size_t byte = 0; byte < ids_.size(); ++byte) {
      ids_[byte] =
          vocabulary.find(std::string{'<', '0', 'x', digits[byte / 16], digits[byte % 16], '>'}).value_or(absent);
    }
  }

  bool can_spell(std::string_view text) const {
    return std::ranges::none_of(text, [&](char byte) { return id(byte) == absent; });
  }

  Index id(char byte) const { return ids_[static_cast<unsigned char>(byte)]; }

 private:
  static constexpr Index absent = -1;
  std::vector<Index> ids_;
};

/// The model in which each word is one token. The vocabulary must outlive it.
class WordLevel final : public TokenModel {
 public:
  WordLevel(const Setting& model, const Vocabulary& vocabulary)
      : TokenModel(read_unknown_token(model, vocabulary)), vocabulary_(&vocabulary) {}

  void encode(std::string_view word, std::vector<Piece>& pieces) const override {
    const Range whole{0, word.size()};
    const std::optional<Index> id = vocabulary_->find_ordinary(word);
    pieces.push_back(id ? Piece{*id, whole} : unknown(word, whole));
  }

 private:
  const Vocabulary* vocabulary_;
};

}  // namespace heed::detail
