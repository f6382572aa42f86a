#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "heed/core/index.hpp"
#include "heed/text/model.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/trie.hpp"

namespace heed::detail {

/// BERT's model: again and again, the longest token that the rest of the word starts with.
class WordPiece final : public TokenModel {
 public:
  WordPiece(const Setting& model, const Vocabulary& vocabulary) : TokenModel(read_unknown_token(model, vocabulary)) {
    if (const Setting limit = model["max_input_chars_per_word"]; limit.is_set()) longest_word_ = to_size(limit.count());
    const std::string prefix = model["continuing_subword_prefix"].text_or("##");
    vocabulary.for_each_ordinary([&](std::string_view token, Index id) {
      starts_.insert(token, id);
      if (token.starts_with(prefix)) continuations_.insert(token.substr(prefix.size()), id);
    });
  }

  void encode(std::string_view word, std::vector<Piece>& pieces) const override {
    if (count_characters(word) > longest_word_ || !spell(word, pieces)) pieces = {unknown(word, {0, word.size()})};
  }

 private:
  bool spell(std::string_view word, std::vector<Piece>& pieces) const {
    for (std::size_t done = 0; done < word.size(); done = pieces.back().place.end) {
      const auto match = (done == 0 ? starts_ : continuations_).longest_prefix(word.substr(done));
      if (!match) return false;
      pieces.push_back({match->id, {done, done + match->length}});
    }
    return true;
  }

  Trie starts_;
  Trie continuations_;              // without their prefix
  std::size_t longest_word_ = 100;  // in characters
};

}  // namespace heed::detail
