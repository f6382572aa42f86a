#pragma once

#include <algorithm>
#include <vector>

#include "heed/core/arena.hpp"
#include "heed/kernels/eigen.hpp"

namespace heed::kernels::inline HEED_ISA {

/// Working memory for one task. Every task of a thread gets the same bytes, which therefore stay in its cache;
/// so a thread uses one `Scratch` at a time.
template <class T>
class Scratch {
 public:
  /// Room for `count` elements, aligned and uninitialised.
  T* take(Index count) {
    const Index bytes = round_up(count * Index{sizeof(T)}, detail::Arena::alignment);
    for (;; ++block_, used_ = 0) {
      if (block_ == blocks_.size()) blocks_.emplace_back();
      // An unused block that is too small makes way, so that growing requests do not leave one of each size behind.
      if (used_ == 0 && blocks_[block_].bytes() <= bytes)
        blocks_[block_] = detail::Buffer(round_up(bytes + 1, Index{1} << 20));
      if (used_ + bytes <= blocks_[block_].bytes()) break;
    }
    std::byte* const room = blocks_[block_].template as<std::byte>() + used_;
    used_ += bytes;
    return reinterpret_cast<T*>(room);
  }

 private:
  static std::vector<detail::Buffer>& thread_blocks() {
    static thread_local std::vector<detail::Buffer> blocks;
    return blocks;
  }

  std::vector<detail::Buffer>& blocks_ = thread_blocks();
  std::size_t block_ = 0;
  Index used_ = 0;
};

}  // namespace heed::kernels::inline HEED_ISA
