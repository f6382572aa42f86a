#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "heed/core/function_ref.hpp"
#include "heed/core/index.hpp"
#include "heed/text/flat_map.hpp"
#include "heed/text/model.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

/// Remembers the ids of short words. Most words of a text have come before, so a model runs on few of them.
class WordCache {
 public:
  /// Fills an empty list with a word's tokens.
  using Encode = FunctionRef<void(std::string_view word, std::vector<Piece>& pieces)>;

  /// Appends the ids of the words, which are parts of the text. The text gets longer.
  void append_ids(std::string& text, std::span<const Range> words, Encode encode, std::vector<Index>& ids) {
    text.append(sizeof(Key), '\0');  // so that a whole key can be read at any word
    if (ids.empty()) ids.reserve(words.size() + words.size() / 4);
    for (const Range word : words) {
      const Key key = key_of(text.data(), word);
      const Entry* entry = entries_.find(key);
      if (entry == nullptr) [[unlikely]] {
        append_new(word.of(text), key, encode, ids);
      } else if (entry->count == 1) [[likely]] {
        ids.push_back(entry->first);
      } else {
        for (const std::uint32_t id : std::span(lists_).subspan(entry->first, entry->count)) ids.push_back(id);
      }
    }
  }

 private:
  struct Entry {
    std::uint32_t count;
    std::uint32_t first;  // the only id, or else the place of the first in `lists_`
  };
  using Key = FlatMap<3, Entry>::Key;  // a word's bytes, zeros, and in the last byte its length

  static constexpr std::size_t longest_word = sizeof(Key) - 1;
  static constexpr std::size_t most_words = 1 << 16;  // 4 MB

  // The key of a word that is too long has a length that no entry has.
  static Key key_of(const char* text, Range word) {
    static constexpr auto masks = [] {
      std::array<Key, longest_word + 2> by_length{};
      for (std::size_t length = 0; length <= longest_word; ++length) {
        for (std::size_t byte = 0; byte < length; ++byte) by_length[length][byte / 8] |= 0xFFULL << byte % 8 * 8;
      }
      return by_length;
    }();
    const std::uint64_t length = std::min(word.size(), longest_word + 1);
    const auto part = [&](std::size_t i) {
      std::uint64_t bytes = 0;
      std::memcpy(&bytes, text + word.begin + i * sizeof bytes, sizeof bytes);
      return bytes & masks[length][i];
    };
    return {part(0), part(1), part(2) | length << 56};
  }

  [[gnu::noinline]] void append_new(std::string_view word, Key key, Encode encode, std::vector<Index>& ids) {
    pieces_.clear();
    encode(word, pieces_);
    for (const Piece& piece : pieces_) ids.push_back(piece.id);
    if (word.size() > longest_word) {
      if (pieces_.size() > most_words) pieces_ = std::vector<Piece>();
      return;
    }
    if (entries_.size() == most_words) {
      entries_ = {};
      lists_.clear();
    }
    const auto count = static_cast<std::uint32_t>(pieces_.size());
    const auto first = static_cast<std::uint32_t>(count == 1 ? ids.back() : std::ssize(lists_));
    if (count != 1) {
      for (const Piece& piece : pieces_) lists_.push_back(static_cast<std::uint32_t>(piece.id));
    }
    entries_[key] = {count, first};  // Last, so that a failed allocation leaves no entry without its list.
  }

  FlatMap<3, Entry> entries_;
  std::vector<std::uint32_t> lists_;
  std::vector<Piece> pieces_;  // only kept for its memory
};

/// A cache for each thread that encodes at the same time. A thread returns to the one that it last found free.
class WordCaches {
 public:
  /// Calls `use` with a cache that no other thread has.
  void borrow(FunctionRef<void(WordCache&)> use) {
    static thread_local std::size_t mine = 0;
    while (!seats_[mine].taken.try_lock()) {
      mine = (mine + 1) % seats_.size();
      if (mine == 0) std::this_thread::yield();
    }
    const std::lock_guard lock(seats_[mine].taken, std::adopt_lock);
    use(seats_[mine].cache);
  }

 private:
  struct alignas(64) Seat {
    std::mutex taken;
    WordCache cache;
  };

  std::array<Seat, 256> seats_;
};

}  // namespace heed::detail
