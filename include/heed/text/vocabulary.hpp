#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"

namespace heed::detail {

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

/// A map from strings that can be searched with a view.
template <class Value>
using TextMap = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

/// Distinct tokens, with ids from 0. Special ones mark structure, such as padding, and stand for no text.
class Vocabulary {
 public:
  /// Gives a new token the next id.
  Index add(const std::string& token) {
    require(ids_.emplace(token, size()).second, "tokens must be distinct, got \"", token, "\" twice");
    tokens_.push_back(token);
    special_.push_back(false);
    return size() - 1;
  }

  void mark_special(Index id) { special_[to_size(id)] = true; }

  Index size() const { return std::ssize(tokens_); }
  bool contains(Index id) const { return id >= 0 && id < size(); }
  bool is_special(Index id) const { return special_[to_size(id)]; }
  const std::string& token(Index id) const { return tokens_[to_size(id)]; }

  std::optional<Index> find(std::string_view token) const {
    const auto found = ids_.find(token);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
  }

  /// Like `find`, but blind to special tokens, so that text cannot pose as one.
  std::optional<Index> find_ordinary(std::string_view token) const {
    const std::optional<Index> id = find(token);
    return id && is_special(*id) ? std::nullopt : id;
  }

 private:
  std::vector<std::string> tokens_;
  std::vector<bool> special_;
  TextMap<Index> ids_;
};

}  // namespace heed::detail
