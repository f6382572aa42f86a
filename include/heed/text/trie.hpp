#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "heed/core/index.hpp"
#include "heed/text/flat_map.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

/// Finds the tokens that a text starts with, in one look-up for each character.
class Trie {
 public:
  struct Match {
    Index id;
    std::size_t length;
  };

  void insert(std::string_view token, Index id) {
    Node* node = nullptr;
    for_each_character(token, [&](const Character& character) {
      node = &children_[pair_key(node == nullptr ? root : node->number, character.code)];
      if (node->number == root) node->number = static_cast<std::uint32_t>(children_.size());
    });
    if (node != nullptr) node->id = static_cast<std::int32_t>(id);
  }

  /// Visits the `Match` of each token that the text starts with, the shortest first.
  template <class Visit>
  void for_each_prefix(std::string_view text, Visit&& visit) const {
    std::uint32_t parent = root;
    for (std::size_t length = 0; length < text.size();) {
      const Character character = first_character(text.substr(length));
      const Node* node = children_.find(pair_key(parent, character.code));
      if (node == nullptr) return;
      length += character.bytes.size();
      parent = node->number;
      if (node->id >= 0) visit(Match{node->id, length});
    }
  }

  std::optional<Match> longest_prefix(std::string_view text) const {
    std::optional<Match> longest;
    for_each_prefix(text, [&](const Match& match) { longest = match; });
    return longest;
  }

 private:
  static constexpr std::uint32_t root = 0;

  struct Node {
    std::uint32_t number = root;
    std::int32_t id = -1;  // of the token that ends here, if any
  };

  FlatMap<1, Node> children_;  // by the parent's number and a code point
};

}  // namespace heed::detail
