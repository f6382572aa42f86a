#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "heed/core/index.hpp"
#include "heed/text/character_classes.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/trie.hpp"
#include "heed/text/vocabulary.hpp"

namespace heed::detail {

/// A token that is cut out of the text whole, before the model sees it.
struct AddedToken {
  Index id;
  bool special;
  bool single_word;  ///< It matches only where no letter or digit touches it.
  bool lstrip;       ///< It takes the white space before it along.
  bool rstrip;       ///< It takes the white space after it along.
  bool normalized;   ///< It is looked for after the normalizer, not before.

  /// Reads an item of `added_tokens`, and enters it in the vocabulary.
  static AddedToken read(const Setting& setting, Vocabulary& vocabulary) {
    const std::string& content = setting["content"].text();
    setting["content"].require_that(!content.empty(), "one character or more");
    const auto known = vocabulary.find(content);
    const Index id = known ? *known : vocabulary.add(content, Vocabulary::Role::added);
    setting["id"].require_that(setting["id"].count() == id, "the token's id in the vocabulary, or the next free one");
    const auto flag = [&](const char* name) { return setting[name].flag_or(false); };
    if (flag("special")) vocabulary.mark_special(id);
    return {id, flag("special"), flag("single_word"), flag("lstrip"), flag("rstrip"), flag("normalized")};
  }
};

/// Finds added tokens in a text: the leftmost first, and of those the longest.
class TokenFinder {
 public:
  void add(std::string_view content, const AddedToken& token) {
    if (content.empty()) return;
    contents_.insert(content, std::ssize(tokens_));
    tokens_.push_back(token);
    may_start_[static_cast<unsigned char>(content.front())] = true;
    has_plain_ = has_plain_ || !token.special;
  }

  /// Visits, in order, the id and place of each token and the places of the stretches around them. None is empty.
  template <class OnToken, class OnRest>
  void split(std::string_view text, bool match_special, OnToken&& on_token, OnRest&& on_rest) const {
    const bool may_match = has_plain_ || (match_special && !tokens_.empty());
    std::size_t done = 0;
    for (std::size_t position = 0; may_match && position < text.size(); ++position) {
      if (!may_start_[static_cast<unsigned char>(text[position])]) continue;
      const auto match = contents_.longest_prefix(text.substr(position));
      if (!match) continue;
      const AddedToken& token = tokens_[to_size(match->id)];
      Range place{position, position + match->length};
      if ((match_special || !token.special) && (!token.single_word || stands_alone(text, place))) {
        if (token.lstrip) place.begin = done + trim_end(Range{done, position}.of(text), is_space).size();
        if (token.rstrip) place.end = text.size() - trim_start(text.substr(place.end), is_space).size();
        if (done < place.begin) on_rest(Range{done, place.begin});
        on_token(token.id, place);
        done = place.end;
      }
      position = place.end - 1;
    }
    if (done < text.size()) on_rest(Range{done, text.size()});
  }

 private:
  static bool stands_alone(std::string_view text, Range place) {
    return (place.begin == 0 || !is_word_character(last_character(text.substr(0, place.begin)))) &&
           (place.end == text.size() || !is_word_character(first_character(text.substr(place.end))));
  }

  Trie contents_;  // gives places in `tokens_`
  std::vector<AddedToken> tokens_;
  std::array<bool, 256> may_start_{};  // by byte
  bool has_plain_ = false;             // whether any token is not special
};

}  // namespace heed::detail
