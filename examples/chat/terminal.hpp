#pragma once

// The user's side: text that is safe to show, Ctrl-C, and questions of yes or no.

#include <poll.h>
#include <termios.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <iostream>

#include "heed/io/file.hpp"
#include "heed/text/unicode.hpp"

namespace chat {

/// The text as UTF-8 without what a terminal would obey: control characters but for tabs and line feeds, and marks
/// that reorder text. Pieces may be cleaned one by one.
inline std::string printable(std::string_view text) {
  std::string clean;
  heed::detail::for_each_character(heed::detail::repair_utf8(text), [&](const heed::detail::Character& character) {
    const char32_t code = character.code;
    const bool controls = (code < 0x20 && code != U'\n' && code != U'\t') || (0x7F <= code && code <= 0x9F);
    const bool reorders = (0x202A <= code && code <= 0x202E) || (0x2066 <= code && code <= 0x2069);
    if (!controls && !reorders) clean += character.bytes;
  });
  return clean;
}

inline std::string on_one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

/// At most `bytes` of a UTF-8 text, and dots if it had more.
inline std::string shortened(const std::string& text, std::size_t bytes) {
  return text.size() <= bytes ? text : text.substr(0, heed::detail::start_of_character(text, bytes)) + "...";
}

/// Tells the user something that is not a reply. It takes one line, so that nothing in it can pose as another.
template <class... Parts>
void note(const Parts&... parts) {
  std::cerr << '[' + on_one_line(printable(heed::to_text(parts...))) + "]\n";
}

/// Whether Ctrl-C was pressed during this turn.
inline std::atomic<bool> interrupted{false};

inline void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGINT, &action, nullptr);
}

/// Asks on the terminal itself, so that no line of a pipe counts as an answer. Without a terminal the answer is no.
inline bool user_agrees(const std::string& question) {
  const heed::detail::File terminal(std::fopen("/dev/tty", "r+"));
  if (!terminal) return false;
  const int descriptor = ::fileno(terminal.get());
  if (::tcgetpgrp(descriptor) != ::getpgrp()) return false;  // A job in the background would be stopped.
  ::tcflush(descriptor, TCIFLUSH);                           // Nor does what was typed before the question.
  const std::string shown = printable(question) + " [y/N] ";
  if (::write(descriptor, shown.data(), shown.size()) != std::ssize(shown)) return false;
  pollfd input{descriptor, POLLIN, 0};
  while (!interrupted && ::poll(&input, 1, 100) <= 0) continue;
  char line[256];
  const ssize_t count = interrupted ? 0 : ::read(descriptor, line, sizeof line);
  const std::string_view answer(line, static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return answer == "y\n" || answer == "Y\n" || answer == "yes\n";
}

}  // namespace chat
