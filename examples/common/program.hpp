#pragma once

// What every example does with its command line and its errors.

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "heed/core/parallel.hpp"

namespace examples {

inline CLI::Option* add_threads_flag(CLI::App& app) {
  return app
      .add_option_function<heed::Index>("--threads", heed::set_num_threads, "Threads to use; all cores by default")
      ->check(CLI::Range(1, 1024));
}

/// Parses the command line and runs `body`. The exit status is 2 after wrong usage, and 1 after any other error.
inline int run(CLI::App& app, int argc, char** argv, heed::FunctionRef<void()> body) {
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);  // A failed write is then an error.
  try {
    app.parse(argc, argv);
    body();
    heed::require(static_cast<bool>(std::cout.flush()), "cannot write to stdout");
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::bad_alloc&) {
    std::cerr << "error: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
  }
  return 1;
}

}  // namespace examples
