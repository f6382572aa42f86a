#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace heed::detail {

/// A hash table in one array, for the look-ups of a tokenizer's inner loops. A key is a few numbers, the last not 0.
template <std::size_t KeySize, class Value>
class FlatMap {
 public:
  using Key = std::array<std::uint64_t, KeySize>;

  std::size_t size() const { return size_; }

  const Value* find(const Key& key) const {
    const Slot& slot = slots_[place_of(key)];
    return slot.is_free() ? nullptr : &slot.value;
  }

  /// The key's value, which is made if there is none. The next call may move it.
  Value& operator[](const Key& key) {
    reserve(size_ + 1);
    Slot& slot = slots_[place_of(key)];
    size_ += slot.is_free() ? 1 : 0;
    slot.key = key;
    return slot.value;
  }

  /// Keeps half of the slots free, so that searches stay short.
  void reserve(std::size_t count) {
    if (2 * count <= slots_.size()) return;
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(std::bit_ceil(2 * count)));
    shift_ = std::countl_zero(std::uint64_t{slots_.size() - 1});
    for (const Slot& slot : old) {
      if (!slot.is_free()) slots_[place_of(slot.key)] = slot;
    }
  }

 private:
  struct Slot {
    Key key{};
    Value value{};

    bool is_free() const { return key.back() == 0; }
    bool has(const Key& other) const {
      std::uint64_t differences = 0;
#pragma GCC unroll 4
      for (std::size_t i = 0; i < KeySize; ++i) differences |= key[i] ^ other[i];
      return differences == 0;
    }
  };

  // The table's address seeds the hash, which makes it hard to prepare a text or a file whose keys collide.
  std::size_t home_of(const Key& key) const {
    auto hash = reinterpret_cast<std::uint64_t>(slots_.data());
#pragma GCC unroll 4
    for (const std::uint64_t part : key) hash = (hash ^ part) * 0x9E37'79B9'7F4A'7C15;
    return hash >> shift_;
  }

  // The slot that has the key, or the free one where it belongs.
  std::size_t place_of(const Key& key) const {
    std::size_t place = home_of(key);
    while (!slots_[place].has(key) && !slots_[place].is_free()) place = (place + 1) & (slots_.size() - 1);
    return place;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(2);
  int shift_ = 63;  // leaves as many of a hash's top bits as a place has
  std::size_t size_ = 0;
};

/// The key for two numbers below 2^31, such as ids or code points.
template <class First, class Second>
std::array<std::uint64_t, 1> pair_key(First first, Second second) {
  return {(static_cast<std::uint64_t>(first) + 1) << 32 | static_cast<std::uint64_t>(second)};
}

}  // namespace heed::detail
