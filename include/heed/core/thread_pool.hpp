#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include "heed/core/cpu.hpp"
#include "heed/core/function_ref.hpp"

namespace heed::detail {

/// Runs one job at a time on the calling thread and its workers.
///
/// Each thread starts on its own contiguous share of the tasks, so that successive ops find their rows in its cache,
/// and then helps with the other shares. The caller waits only for workers that joined, so a worker that is asleep or
/// has lost its core delays nobody.
class ThreadPool {
 public:
  explicit ThreadPool(Index threads) : shares_(to_size(threads)) {
    try {
      for (Index thread = 1; thread < threads; ++thread) workers_.emplace_back([this, thread] { serve(thread); });
    } catch (...) {
      stop();
      throw;
    }
  }
  ~ThreadPool() { stop(); }

  Index threads() const { return std::ssize(shares_); }

  /// Calls `task` with 0 to `count` - 1, and throws what the first task to fail threw.
  void run(Index count, FunctionRef<void(Index)> task) {
    task_ = task;
    for (Index thread = 0; thread < threads(); ++thread) {
      Share& share = shares_[to_size(thread)];
      share.next.store(ceil_div(count * thread, threads()), std::memory_order_relaxed);
      share.end = ceil_div(count * (thread + 1), threads());
    }
    open_ = true;
    announce();
    work(0);
    open_ = false;
    for (int spins = 0; joined_ > 0; ++spins) pause(spins);
    if (failed_) {
      failed_ = false;
      std::rethrow_exception(std::exchange(failure_, nullptr));
    }
  }

 private:
  struct alignas(64) Share {
    std::atomic<Index> next = 0;
    Index end = 0;
  };

  /// Waiting turns polite after a few microseconds, in case another process wants the core.
  static void pause(int spins) { spins < 256 ? relax() : std::this_thread::yield(); }

  void announce() {
    ++job_;
    if (sleepers_ > 0) job_.notify_all();
  }

  void stop() {
    stopping_ = true;
    announce();
    for (std::thread& worker : workers_) worker.join();
  }

  void work(Index thread) {
    try {
      for (Index step = 0; step < threads(); ++step) {
        Share& share = shares_[to_size((thread + step) % threads())];
        while (share.next.load(std::memory_order_relaxed) < share.end) {
          if (const Index task = share.next++; task < share.end) task_(task);
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  void await_job_after(int seen) {
    const auto bedtime = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
    for (int spins = 0; job_ == seen; ++spins) {
      pause(spins);
      if (spins > 256 && std::chrono::steady_clock::now() > bedtime) {
        ++sleepers_;
        job_.wait(seen);
        --sleepers_;
      }
    }
  }

  void serve(Index thread) {
    const FlushDenormals flush;
    for (int seen = 0;;) {
      await_job_after(seen);
      seen = job_;
      if (stopping_) return;
      ++joined_;
      if (open_) work(thread);
      --joined_;
    }
  }

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  std::exception_ptr failure_;
  std::atomic<bool> failed_ = false;
  alignas(64) std::atomic<int> job_ = 0;
  std::atomic<int> joined_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> open_ = false;
  std::atomic<bool> stopping_ = false;
  FunctionRef<void(Index)> task_;
};

}  // namespace heed::detail
