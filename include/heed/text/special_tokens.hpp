#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "heed/core/index.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/vocabulary.hpp"

namespace heed::detail {

/// The options by which a file can change where an added token matches.
inline constexpr const char* matching_flags[] = {"single_word", "lstrip", "rstrip", "normalized"};

/// Finds special tokens that are typed in a text.
class SpecialTokens {
 public:
  /// Reads a file's `added_tokens`, and enters them in the vocabulary.
  SpecialTokens(const Setting& added_tokens, Vocabulary& vocabulary) {
    if (!added_tokens.is_set()) return;
    for (const Setting& added : added_tokens.items()) {
      added["special"].implemented_only_as(true);
      for (const char* flag : matching_flags) added[flag].implemented_only_as(false);
      const std::string& text = added["content"].text();
      added["content"].require_that(!text.empty(), "one character or more");
      const auto known = vocabulary.find(text);
      const Index id = known ? *known : vocabulary.add(text);
      added["id"].require_that(added["id"].count() == id, "the token's id in the vocabulary, or the next free one");
      vocabulary.mark_special(id);
      longest_first_.push_back({text, id});
    }
    std::ranges::sort(longest_first_, std::greater{}, [](const Token& token) { return token.text.size(); });
  }

  /// Visits, in order, the id of each special token in the text and the stretches around them.
  template <class OnId, class OnRest>
  void split(std::string_view text, OnId&& on_id, OnRest&& on_rest) const {
    for (std::size_t offset = 0; offset < text.size();) {
      const auto starts_here = [&](const Token& token) { return text.substr(offset).starts_with(token.text); };
      const auto token = std::ranges::find_if(longest_first_, starts_here);
      if (token == longest_first_.end()) {
        ++offset;
        continue;
      }
      on_rest(text.substr(0, offset));
      on_id(token->id);
      text.remove_prefix(offset + token->text.size());
      offset = 0;
    }
    on_rest(text);
  }

 private:
  struct Token {
    std::string text;
    Index id;
  };

  std::vector<Token> longest_first_;
};

}  // namespace heed::detail
