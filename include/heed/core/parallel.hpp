#pragma once

#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "heed/core/error.hpp"
#include "heed/core/thread_pool.hpp"

namespace heed {
namespace detail {

inline std::atomic<Index> chosen_threads = 0;

/// The process's pool, borrowed for a scope. There is none to borrow inside a task, or while another thread has it.
class PoolLease {
 public:
  PoolLease() : held_(!taken.load(std::memory_order_relaxed) && !taken.exchange(true, std::memory_order_acquire)) {}
  PoolLease(const PoolLease&) = delete;
  ~PoolLease() {
    if (held_) taken.store(false, std::memory_order_release);
  }

  explicit operator bool() const { return held_; }
  static bool available() { return !taken.load(std::memory_order_relaxed); }

  ThreadPool& pool(Index threads) {
    // A forked child has none of the workers, so it abandons the pool and starts its own.
    [[maybe_unused]] static const int registered = ::pthread_atfork(nullptr, nullptr, [] {
      current = nullptr;
      taken = false;
    });
    if (current == nullptr || current->threads() != threads) {
      delete std::exchange(current, nullptr);
      current = new ThreadPool(threads);
    }
    return *current;
  }

 private:
  static inline std::atomic<bool> taken = false;
  static inline ThreadPool* current = nullptr;
  bool held_;
};

}  // namespace detail

/// How many threads ops use. The default is the cores that the process's affinity and CPU quota allow.
inline Index num_threads() {
  if (detail::chosen_threads == 0) detail::chosen_threads = detail::available_cores();
  return detail::chosen_threads;
}

/// Changes the speed of ops, and never their results.
inline void set_num_threads(Index threads) {
  require(1 <= threads && threads <= 1024, "set_num_threads: the count must be from 1 to 1024, got ", threads);
  detail::chosen_threads = threads;
}

/// How many threads a `parallel_for` would get here and now.
inline Index available_threads() { return detail::PoolLease::available() ? num_threads() : 1; }

/// Calls `body(begin, end)` on each run of `grain` indices below `count`, with denormals flushed to zero.
/// The runs do not depend on the number of threads, so neither does a sum of their results in order.
inline void parallel_for(Index count, Index grain, FunctionRef<void(Index, Index)> body) {
  const detail::FlushDenormals flush;
  if (count > grain && num_threads() > 1) {
    if (detail::PoolLease lease; lease) {
      const auto run = [&](Index task) { body(task * grain, std::min(count, (task + 1) * grain)); };
      return lease.pool(num_threads()).run(ceil_div(count, grain), run);
    }
  }
  for (Index begin = 0; begin < count; begin += grain) body(begin, std::min(count, begin + grain));
}

/// The loops of several items in one hand-off: `body(item, begin, end)` gets each run of `grain` indices below
/// `count_of(item)`.
template <class Items, class Count, class Body>
void parallel_for_each(const Items& items, Count count_of, Index grain, Body body) {
  Index total = 0;
  for (const auto& item : items) total += round_up(count_of(item), grain);
  parallel_for(total, grain, [&](Index begin, Index) {
    for (const auto& item : items) {
      const Index count = count_of(item);
      if (begin < count) return body(item, begin, std::min(count, begin + grain));
      begin -= round_up(count, grain);
    }
  });
}

/// The elements of light work that repay handing a task to another thread.
inline constexpr Index elements_per_task = 8192;

/// The grain for items, such as rows, of that many elements each.
constexpr Index grain_for(Index elements_each) {
  return ceil_div(elements_per_task, std::max<Index>(elements_each, 1));
}

}  // namespace heed
