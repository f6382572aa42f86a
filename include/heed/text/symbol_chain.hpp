#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "heed/core/index.hpp"

namespace heed::detail {

/// The ids of two neighbouring tokens.
using TokenPair = std::pair<Index, Index>;

struct TokenPairHash {
  std::size_t operator()(const TokenPair& pair) const noexcept {
    return to_size(pair.first) << 24 ^ to_size(pair.second);
  }
};

/// Words as linked lists of tokens, so that BPE joins two neighbours in constant time and positions never move.
class SymbolChain {
 public:
  /// The position before a word's first token and after its last, and the id at a position that was joined away.
  static constexpr Index none = -1;

  void reserve(std::size_t count) { symbols_.reserve(count); }
  Index size() const { return std::ssize(symbols_); }

  /// Adds a token to the last word, or as the first of a new one.
  void push_back(Index id) {
    symbols_.push_back({.id = id, .previous = last_, .next = none});
    if (last_ != none) at(last_).next = size() - 1;
    last_ = size() - 1;
  }

  void end_word() { last_ = none; }

  Index id(Index position) const { return position == none ? none : symbols_[to_size(position)].id; }
  Index previous(Index position) const { return symbols_[to_size(position)].previous; }
  Index next(Index position) const { return symbols_[to_size(position)].next; }

  /// Whether the position holds a token, and another follows in the same word.
  bool starts_pair(Index position) const { return id(position) != none && next(position) != none; }
  TokenPair pair(Index position) const { return {id(position), id(next(position))}; }

  /// Puts one token in place of the pair that starts at the position.
  void join(Index position, Index joined) {
    Symbol& left = at(position);
    Symbol& right = at(left.next);
    left.id = joined;
    left.next = right.next;
    right.id = none;
    if (left.next != none) at(left.next).previous = position;
  }

 private:
  struct Symbol {
    Index id, previous, next;
  };

  Symbol& at(Index position) { return symbols_[to_size(position)]; }

  std::vector<Symbol> symbols_;
  Index last_ = none;
};

}  // namespace heed::detail
