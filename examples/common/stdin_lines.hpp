#pragma once

#include <iostream>

#include "heed/core/function_ref.hpp"
#include "heed/data/lines.hpp"

namespace examples {

/// Answers stdin as it arrives: line by line from a terminal, and by the hundred from a file.
inline void for_stdin_lines(heed::FunctionRef<void(const std::vector<std::string>&)> answer) {
  heed::LineStream input(STDIN_FILENO, "stdin");
  for (std::vector<std::string> lines; std::cout.flush() && !(lines = input.next_lines()).empty();) answer(lines);
}

}  // namespace examples
