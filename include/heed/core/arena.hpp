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

#if defined(__SANITIZE_ADDRESS__)
#define HEED_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HEED_ADDRESS_SANITIZER
#endif
#endif

namespace heed {
namespace detail {

/// Hands out the lowest free range that fits, from segments that it keeps. Freed neighbours merge, so buffers of
/// ever-changing sizes reuse the same pages: a steady step causes no page fault, and holds little more than it needs.
class Arena {
 public:
  static constexpr Index alignment = 64;

  /// Pages cost nothing until they are touched, so segments are large, and few seams keep free ranges apart.
  explicit Arena(Index smallest_segment = Index{1} << 30) : smallest_segment_(smallest_segment) {}
  Arena(const Arena&) = delete;
  ~Arena() { trim(); }

  std::byte* allocate(Index bytes) {
    bytes = round_up(bytes, alignment);
    const std::lock_guard lock(mutex_);
    for (Segment& segment : segments_) {
      if (std::byte* data = segment.take(bytes)) return data;
    }
    // Idle segments are all too small. Replacing them with one as large as all together soon ends the growth.
    Index size = std::max(smallest_segment_, reserved());
    unmap_idle_segments();
    for (;; size /= 2) {
      const Index asked = round_up(std::max(size, bytes), huge_page);
      void* data = ::mmap(nullptr, to_size(asked), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (data != MAP_FAILED) return segments_.emplace_back(Range{static_cast<std::byte*>(data), asked}).take(bytes);
      if (size <= bytes) throw std::bad_alloc();
    }
  }

  void deallocate(std::byte* data, Index bytes) {
    const std::lock_guard lock(mutex_);
    for (Segment& segment : segments_) {
      if (segment.holds(data)) segment.give_back({data, round_up(bytes, alignment)});
    }
  }

  /// Gives the pages of all free ranges back to the system.
  void trim() {
    const std::lock_guard lock(mutex_);
    unmap_idle_segments();
    for (const Segment& segment : segments_) {
      for (const Range range : segment.free) {
        const Index first = round_up(range.data - segment.whole.data, huge_page);
        const Index last = (range.end() - segment.whole.data) / huge_page * huge_page;
        if (first < last) ::madvise(segment.whole.data + first, to_size(last - first), MADV_DONTNEED);
      }
    }
  }

  Index reserved_bytes() {
    const std::lock_guard lock(mutex_);
    return reserved();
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
  static constexpr Index huge_page = Index{2} << 20;

  struct Range {
    std::byte* data;
    Index bytes;
    std::byte* end() const { return data + bytes; }
  };

  struct Segment {
    Range whole;
    std::vector<Range> free;  // Ordered by address.
    std::size_t taken = 0;

    explicit Segment(Range mapped) : whole(mapped), free{mapped} {
#ifdef MADV_HUGEPAGE
      ::madvise(whole.data, to_size(whole.bytes), MADV_HUGEPAGE);
#endif
    }

    bool holds(const std::byte* data) const { return whole.data <= data && data < whole.end(); }
    bool idle() const { return free.size() == 1 && free[0].bytes == whole.bytes; }

    /// It makes room for every range that may come back, since destructors give them back and must not fail.
    std::byte* take(Index bytes) {
      if (free.capacity() < taken + 2) free.reserve(2 * (taken + 2));
      const auto fit = std::find_if(free.begin(), free.end(), [&](Range range) { return range.bytes >= bytes; });
      if (fit == free.end()) return nullptr;
      std::byte* data = fit->data;
      *fit = {data + bytes, fit->bytes - bytes};
      if (fit->bytes == 0) free.erase(fit);
      ++taken;
      return data;
    }

    void give_back(Range range) {
      --taken;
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

  Index reserved() const {
    Index total = 0;
    for (const Segment& segment : segments_) total += segment.whole.bytes;
    return total;
  }

  void unmap_idle_segments() {
    std::erase_if(segments_, [](const Segment& segment) {
      return segment.idle() && ::munmap(segment.whole.data, to_size(segment.whole.bytes)) == 0;
    });
  }

  Index smallest_segment_;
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
#ifdef HEED_ADDRESS_SANITIZER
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
