#pragma once

// What the programs of `compare.py wide` share. Each has a twin of its name in peers/wide/, with the same cases.

#include <filesystem>

#include "../program.hpp"

namespace bench {

using Work = std::function<void()>;

/// The inputs that compare.py made.
inline std::filesystem::path inputs;

/// `prepare()` sets a case up, and gives the work to time.
inline void add_case(const std::string& name, const std::function<Work()>& prepare) {
  add(name, [=](benchmark::State& state) {
    static std::pair<std::string, Work> latest;  // A case is entered several times.
    if (latest.first != name) {
      latest = {};
      latest = {name, prepare()};
      latest.second();
    }
    while (state.KeepRunning()) latest.second();
  });
}

inline int run_cases(int argc, char** argv, const std::string& purpose, heed::FunctionRef<void()> add_cases) {
  const auto add_flags = [](CLI::App& app) { app.add_option("--inputs", inputs, "The folder that compare.py makes"); };
  return run(argc, argv, purpose, add_flags, add_cases);
}

}  // namespace bench
