#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"

namespace heed::detail {

/// Knows the lowest of a row of ranks while they change, and of equal ones the leftmost. A change takes O(log n) time
/// as in a heap, but no branch depends on the ranks, so it is quick on short rows too.
class Tournament {
 public:
  /// The rank of a position that takes no part.
  static constexpr std::uint32_t absent = UINT32_MAX;

  /// Starts with `rank_at(position)` at each of one or more positions.
  template <class RankAt>
  Tournament(Index size, RankAt&& rank_at) : size_(to_size(size)), nodes_(2 * size_) {
    require(size <= UINT32_MAX, "encode: a word must be shorter than 4 GB, got ", size, " characters");
    for (Index position = 0; position < size; ++position) {
      nodes_[size_ + to_size(position)] = entrant(position, rank_at(position));
    }
    for (std::size_t node = size_ - 1; node > 0; --node)
      nodes_[node] = std::min(nodes_[2 * node], nodes_[2 * node + 1]);
  }

  std::uint32_t lowest() const { return static_cast<std::uint32_t>(nodes_[1] >> 32); }
  Index position_of_lowest() const { return static_cast<std::uint32_t>(nodes_[1]); }

  void set(Index position, std::uint32_t rank) {
    std::size_t node = size_ + to_size(position);
    std::uint64_t winner = nodes_[node] = entrant(position, rank);
    for (; node > 1; node /= 2) nodes_[node / 2] = winner = std::min(winner, nodes_[node ^ 1]);
  }

 private:
  static std::uint64_t entrant(Index position, std::uint32_t rank) {
    return std::uint64_t{rank} << 32 | to_size(position);
  }

  std::size_t size_;
  std::vector<std::uint64_t> nodes_;  // the row from `size_` on; before it, node i is the lower of 2i and 2i + 1
};

}  // namespace heed::detail
