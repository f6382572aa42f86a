#pragma once

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>
#include <vector>

#include "heed/core/index.hpp"

namespace heed {
namespace detail {

/// Hands out the lowest free range that fits, from segments that it keeps. Freed neighbours merge, so buffers of
/// ever-changing sizes reuse the same pages: a steady step causes no page fault, and holds little more than it needs.
class Arena {
 public:
  static constexpr Index alignment = 64;
  static constexpr Index segment_bytes = Index{64} << 20;

  Arena() = default;
  Arena(const Arena&) = delete;
  ~Arena() { trim(); }

  std::byte* allocate(Index bytes) {
    bytes = round_up(bytes, alignment);
    const std::lock_guard lock(mutex_);
    for (Segment& segment : segments_) {
      if (std::byte* data = segment.take(bytes)) return data;
    }
    unmap_idle_segments();  // They are all too small, and keeping them would let the cache outgrow the peak in use.
    return segments_.emplace_back(round_up(bytes, segment_bytes)).take(bytes);
  }

  void deallocate(std::byte* data, Index bytes) {
    const std::lock_guard lock(mutex_);
    for (Segment& segment : segments_) {
      if (segment.holds(data)) segment.give_back({data, round_up(bytes, alignment)});
    }
  }

  void trim() {
    const std::lock_guard lock(mutex_);
    unmap_idle_segments();
  }

  Index reserved_bytes() {
    const std::lock_guard lock(mutex_);
    Index total = 0;
    for (const Segment& segment : segments_) total += segment.whole.bytes;
    return total;
  }

  /// Never destroyed, since tensors with static storage may outlive any other static.
  static Arena& global() {
    static Arena* const arena = [] {
      const auto unlock = [] { global().mutex_.unlock(); };
      ::pthread_atfork([] { global().mutex_.lock(); }, unlock, unlock);
      return new Arena;
    }();
    return *arena;
  }

 private:
  struct Range {
    std::byte* data;
    Index bytes;
    std::byte* end() const { return data + bytes; }
  };

  struct Segment {
    Range whole;
    std::vector<Range> free;  // Ordered by address.

    explicit Segment(Index bytes) {
      void* data = ::mmap(nullptr, to_size(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (data == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
      ::madvise(data, to_size(bytes), MADV_HUGEPAGE);
#endif
      whole = {static_cast<std::byte*>(data), bytes};
      free = {whole};
    }

    bool holds(const std::byte* data) const { return whole.data <= data && data < whole.end(); }
    bool idle() const { return free.size() == 1 && free[0].bytes == whole.bytes; }

    std::byte* take(Index bytes) {
      const auto fit = std::find_if(free.begin(), free.end(), [&](Range range) { return range.bytes >= bytes; });
      if (fit == free.end()) return nullptr;
      std::byte* data = fit->data;
      *fit = {data + bytes, fit->bytes - bytes};
      if (fit->bytes == 0) free.erase(fit);
      return data;
    }

    void give_back(Range range) {
      auto next = std::partition_point(free.begin(), free.end(), [&](Range other) { return other.data < range.data; });
      if (next != free.end() && range.end() == next->data) {
        range.bytes += next->bytes;
        next = free.erase(next);
      }
      if (next != free.begin() && next[-1].end() == range.data) {
        next[-1].bytes += range.bytes;
      } else {
        free.insert(next, range);
      }
    }
  };

  void unmap_idle_segments() {
    std::erase_if(segments_, [](const Segment& segment) {
      return segment.idle() && ::munmap(segment.whole.data, to_size(segment.whole.bytes)) == 0;
    });
  }

  std::mutex mutex_;
  std::vector<Segment> segments_;
};

/// Uninitialised bytes with one owner.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index bytes) : data_(allocate(bytes), Release{bytes}) {}

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_.get());
  }
  Index bytes() const { return data_ ? data_.get_deleter().bytes : 0; }

 private:
  // Small buffers would only fragment the arena. AddressSanitizer sees overruns in the heap alone.
#ifdef __SANITIZE_ADDRESS__
  static constexpr Index smallest_in_arena = INT64_MAX;
#else
  static constexpr Index smallest_in_arena = 4096;
#endif

  static std::byte* allocate(Index bytes) {
    return bytes < smallest_in_arena ? new std::byte[to_size(bytes)] : Arena::global().allocate(bytes);
  }

  struct Release {
    Index bytes;
    void operator()(std::byte* data) const {
      bytes < smallest_in_arena ? delete[] data : Arena::global().deallocate(data, bytes);
    }
  };

  std::unique_ptr<std::byte, Release> data_{nullptr, Release{0}};
};

}  // namespace detail

/// Returns cached memory that no tensor uses to the system.
inline void empty_cache() { detail::Arena::global().trim(); }

}  // namespace heed
