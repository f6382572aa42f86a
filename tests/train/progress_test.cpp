#include "heed/train/progress.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <initializer_list>
#include <sstream>
#include <string>

namespace {

using heed::Index;
using heed::detail::Progress;
using heed::detail::ProgressBar;

constexpr bool terminal = true;
constexpr bool log_file = false;

Progress at_step(Index step) {
  return {.step = step, .total_steps = 100, .epoch = 2, .loss = 1.5, .tokens_per_second = 12'345, .seconds_left = 65};
}

/// All that a bar prints from its construction to its destruction.
std::string printed(bool is_terminal, std::initializer_list<Progress> updates) {
  std::ostringstream out;
  {
    ProgressBar bar(out, is_terminal);
    for (const Progress& progress : updates) bar.update(progress);
  }
  return out.str();
}

}  // namespace

TEST_CASE("progress: a terminal gets one line, redrawn and ended") {
  CHECK(printed(terminal, {at_step(50), at_step(100)}) ==
        "\r[======      ] 50/100  epoch 2  loss 1.500  12.3k labels/s  1:05 left\x1b[K"
        "\r[============] 100/100  epoch 2  loss 1.500  12.3k labels/s  1:05 left\x1b[K\n");
}

TEST_CASE("progress: a log gets plain lines for the first step and the last") {
  CHECK(printed(log_file, {at_step(1), at_step(2), at_step(100)}) ==
        "step 1/100  epoch 2  loss 1.500  12.3k labels/s  1:05 left\n"
        "step 100/100  epoch 2  loss 1.500  12.3k labels/s  1:05 left\n");
}

TEST_CASE("progress: a run that stops early shows where") {
  for (const bool is_terminal : {terminal, log_file}) {
    CHECK(printed(is_terminal, {at_step(1), at_step(7)}).find(" 7/100") != std::string::npos);
  }
}

TEST_CASE("progress: nothing is printed without an update") {
  CHECK(printed(terminal, {}).empty());
  CHECK(printed(log_file, {}).empty());
}

TEST_CASE("progress: a message goes above the bar") {
  std::ostringstream out;
  ProgressBar bar(out, terminal);
  bar.message("before");
  CHECK(out.str() == "before\n");

  out.str("");
  bar.update(at_step(1));
  const std::string line = out.str();
  bar.message("saved");
  CHECK(out.str() == line + "\r\x1b[Ksaved\n" + line);
}

TEST_CASE("progress: a message in a log is a plain line") {
  std::ostringstream out;
  ProgressBar bar(out, log_file);
  bar.update(at_step(1));
  bar.message("saved");
  CHECK(out.str().ends_with(" left\nsaved\n"));
}

TEST_CASE("progress: the line fits 80 columns whatever the figures") {
  for (const Index steps : {Index{-1}, Index{0}, Index{1'000'000}, Index{1'000'000'000'000}}) {
    for (const double real : {-1.0, 0.0, 1e7, 1e300, HUGE_VAL, std::nan("")}) {
      CHECK(heed::detail::progress_line({steps, steps, steps, real, real, real}).size() < 80);
    }
  }
}

TEST_CASE("progress: times and rates are short") {
  CHECK(heed::detail::clock_text(59.6) == "1:00");
  CHECK(heed::detail::clock_text(7625) == "2:07:05");
  CHECK(heed::detail::clock_text(HUGE_VAL) == "--:--");
  CHECK(heed::detail::clock_text(std::nan("")) == "--:--");
  CHECK(heed::detail::rate_text(0.42) == "0.42");
  CHECK(heed::detail::rate_text(950.2) == "950");
  CHECK(heed::detail::rate_text(1'230'000) == "1.2M");
}
