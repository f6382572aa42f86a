#pragma once

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string>
#include <thread>

#include "heed/core/index.hpp"

namespace heed::detail {

/// Scans the start of a small file. Gives how many values it held: none if there is no such file.
template <class... Values>
int scan_file(const std::string& path, const char* format, Values*... values) {
  std::FILE* file = std::fopen(path.c_str(), "r");
  if (file == nullptr) return 0;
  const int count = std::fscanf(file, format, values...);
  std::fclose(file);
  return count;
}

/// The cores' worth of time that a control group and its parents allow, rounded up, and at most `cores`.
inline Index cores_within_quota(Index cores, const std::string& root, std::string group) {
  long quota = 0;
  long period = 0;
  const auto obey = [&] { cores = quota > 0 && period > 0 ? std::min(cores, ceil_div(quota, period)) : cores; };
  if (scan_file(root + "/cpu/cpu.cfs_quota_us", "%ld", &quota) == 1 &&
      scan_file(root + "/cpu/cpu.cfs_period_us", "%ld", &period) == 1) {
    obey();
  }
  for (group += '/'; group.find('/') != std::string::npos;) {
    group.resize(group.rfind('/'));
    if (scan_file(root + group + "/cpu.max", "%ld %ld", &quota, &period) == 2) obey();
  }
  return cores;
}

/// The cores that this process may really use.
inline Index available_cores() {
  Index cores = std::max(1U, std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
  char group[4096] = "";
  scan_file("/proc/self/cgroup", "0::%4095[^\n]", +group);
  cores = cores_within_quota(cores, "/sys/fs/cgroup", group);
#endif
  return cores;
}

/// Makes this thread treat denormal numbers as zero for a scope. They can be a hundred times slower than others.
class FlushDenormals {
 public:
  FlushDenormals() : previous_(mode()) {
    if ((previous_ & flush) != flush) set_mode(previous_ | flush);
  }
  FlushDenormals(const FlushDenormals&) = delete;
  ~FlushDenormals() {
    if ((previous_ & flush) != flush) set_mode(previous_);
  }

 private:
#if defined(__SSE2__)
  using Mode = unsigned;
  static constexpr Mode flush = 0x8040;
  static Mode mode() { return __builtin_ia32_stmxcsr(); }
  static void set_mode(Mode bits) { asm volatile("ldmxcsr %0" : : "m"(bits) : "memory"); }
#elif defined(__aarch64__)
  using Mode = std::uint64_t;
  static constexpr Mode flush = Mode{1} << 24;
  static Mode mode() {
    Mode bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set_mode(Mode bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#else
#error "heed runs on x86-64 and AArch64"
#endif

  Mode previous_;
};

/// Tells the core that this thread is waiting in a loop.
inline void relax() {
#if defined(__SSE2__)
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

}  // namespace heed::detail
