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
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(std::bit_ceil(2 * count)))) {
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
      for (std::size_t i = 0; i < KeySize; ++i) differences |= key[i] ^ other[i];
      return differences == 0;
    }
  };

  // The slot that has the key, or the free one where it belongs.
  std::size_t place_of(const Key& key) const {
    // The table's address seeds the hash, so that nobody can prepare a text or a file whose keys collide.
    std::uint64_t hash = reinterpret_cast<std::uintptr_t>(slots_.data());
    for (const std::uint64_t part : key) {
      const __uint128_t product = __uint128_t{hash ^ part} * 0x9E37'79B9'7F4A'7C15;
      hash = static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product >> 24);
    }
    const std::size_t mask = slots_.size() - 1;
    std::size_t place = hash & mask;
    while (!slots_[place].has(key) && !slots_[place].is_free()) place = (place + 1) & mask;
    return place;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(1);
  std::size_t size_ = 0;
};

/// The key for two numbers below 2^31, such as ids or code points.
template <class First, class Second>
std::array<std::uint64_t, 1> pair_key(First first, Second second) {
  return {(static_cast<std::uint64_t>(first) + 1) << 32 | static_cast<std::uint64_t>(second)};
}

}  // namespace heed::detail
