#pragma once

// What the benchmark programs share.

#include <benchmark/benchmark.h>

#include "../examples/common/program.hpp"
#include "heed/kernels/build_info.hpp"

namespace bench {

/// Cases are timed by the clock on the wall, since they use threads.
inline void add(const std::string& name, std::function<void(benchmark::State&)> body) {
  benchmark::RegisterBenchmark(name.c_str(), std::move(body))->UseRealTime()->Unit(benchmark::kMillisecond);
}

inline int run(int argc, char** argv, const std::string& purpose, heed::FunctionRef<void(CLI::App&)> add_flags,
               heed::FunctionRef<void()> add_cases) {
  static CLI::App app(purpose + " It also takes Google Benchmark's flags, such as --benchmark_filter=REGEX.");
  examples::add_threads_flag(app);
  add_flags(app);
  benchmark::Initialize(&argc, argv, [] { std::cout << app.help(); });
  return examples::run(app, argc, argv, [&] {
    benchmark::AddCustomContext("heed", heed::build_info());
    add_cases();
    benchmark::RunSpecifiedBenchmarks();
  });
}

}  // namespace bench
