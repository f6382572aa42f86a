#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/vocabulary.hpp"

namespace heed::detail {

/// Reads a `{token: id}` object.
inline Vocabulary read_vocabulary(const Setting& vocab) {
  vocab.require_that(vocab.json().is_object(), "an object");
  std::vector<const std::string*> by_id(vocab.json().size());
  for (const auto& [token, value] : vocab.json().get_ref<const Json::object_t&>()) {
    const Setting id(value, "the id of \"" + token + "\" in model.vocab");
    const std::size_t slot = to_size(id.count());
    id.require_that(slot < by_id.size() && by_id[slot] == nullptr, "unique and below the number of tokens");
    by_id[slot] = &token;
  }
  Vocabulary vocabulary;
  for (const std::string* token : by_id) vocabulary.add(*token);
  return vocabulary;
}

/// The third stage of a tokenizer, which turns one word into ids.
class TokenModel {
 public:
  TokenModel(Vocabulary vocabulary, const Setting& unknown_token) : vocabulary_(std::move(vocabulary)) {
    if (unknown_token.is_set()) unknown_id_ = vocabulary_.find(unknown_token.text());
  }
  virtual ~TokenModel() = default;

  /// Appends the word's ids.
  virtual void encode(std::string_view word, std::vector<Index>& ids) const = 0;

  const Vocabulary& vocabulary() const { return vocabulary_; }
  bool is_unknown(Index id) const { return id == unknown_id_; }

 protected:
  Index id_or_unknown(std::string_view token) const {
    if (const auto id = vocabulary_.find_ordinary(token)) return *id;
    if (unknown_id_) return *unknown_id_;
    fail("encode: without an unknown token all text must be in the vocabulary, got ", Json(token));
  }

 private:
  Vocabulary vocabulary_;
  std::optional<Index> unknown_id_;
};

/// The model in which each word is one token.
class WordLevel final : public TokenModel {
 public:
  WordLevel(Vocabulary vocabulary, const Setting& setting) : TokenModel(std::move(vocabulary), setting["unk_token"]) {}

  void encode(std::string_view word, std::vector<Index>& ids) const override { ids.push_back(id_or_unknown(word)); }
};

}  // namespace heed::detail
