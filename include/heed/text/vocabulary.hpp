#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "heed/core/index.hpp"

namespace heed::detail {

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

/// A map from strings that can be searched with a view.
template <class Value>
using TextMap = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

/// Tokens, with ids from 0.
class Vocabulary {
 public:
  enum class Role {
    ordinary,  ///< The model makes it from text.
    added,     ///< Only matched whole, before the model runs.
    special,   ///< Marks structure, such as padding, and stands for no text.
  };

  void reserve(std::size_t count) {
    entries_.reserve(count);
    ids_.reserve(count);
  }

  /// Gives a token the next id. If it had one, `find` now gives the new one.
  Index add(const std::string& token, Role role = Role::ordinary) {
    ids_.insert_or_assign(token, size());
    entries_.push_back({token, role});
    return size() - 1;
  }

  void mark_special(Index id) { entries_[to_size(id)].role = Role::special; }

  Index size() const { return std::ssize(entries_); }
  bool contains(Index id) const { return id >= 0 && id < size(); }
  bool is_ordinary(Index id) const { return entries_[to_size(id)].role == Role::ordinary; }
  bool is_special(Index id) const { return entries_[to_size(id)].role == Role::special; }
  const std::string& token(Index id) const { return entries_[to_size(id)].token; }

  std::optional<Index> find(std::string_view token) const {
    const auto found = ids_.find(token);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
  }

  /// Like `find`, but blind to the other roles, so that text cannot pose as a special token.
  std::optional<Index> find_ordinary(std::string_view token) const {
    const std::optional<Index> id = find(token);
    return id && is_ordinary(*id) ? id : std::nullopt;
  }

  /// Calls `visit(token, id)` for each token that a model may give.
  template <class Visit>
  void for_each_ordinary(Visit&& visit) const {
    for (Index id = 0; id < size(); ++id) {
      if (is_ordinary(id)) visit(std::string_view(token(id)), id);
    }
  }

 private:
  struct Entry {
    std::string token;
    Role role;
  };

  std::vector<Entry> entries_;
  TextMap<Index> ids_;
};

}  // namespace heed::detail
