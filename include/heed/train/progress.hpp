#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iomanip>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"

namespace heed {

/// Where a training run stands.
struct Progress {
  Index step = 0;  ///< The steps done so far.
  Index total_steps = 0;
  Index epoch = 0;
  double loss = 0;
  double tokens_per_second = 0;
  double seconds_left = 0;
};

namespace detail {

/// A time span such as `7:05` or `2:07:05`; dashes for an estimate that is missing or absurd.
inline std::string clock_text(double seconds) {
  constexpr double longest = 10'000 * 3600.0;
  if (!(seconds >= 0 && seconds < longest)) return "--:--";
  const auto two_digits = [](long value) { return to_text(std::setfill('0'), std::setw(2), value); };
  const long whole = std::lround(seconds);
  const long minutes = whole / 60;
  if (minutes < 60) return to_text(minutes, ':', two_digits(whole % 60));
  return to_text(minutes / 60, ':', two_digits(minutes % 60), ':', two_digits(whole % 60));
}

/// A rate such as `0.75`, `950`, `12.3k` or `1.2M`.
inline std::string rate_text(double rate) {
  if (rate >= 1e6) return to_text(std::fixed, std::setprecision(1), rate / 1e6, 'M');
  if (rate >= 1e3) return to_text(std::fixed, std::setprecision(1), rate / 1e3, 'k');
  return to_text(std::fixed, std::setprecision(rate < 10 ? 2 : 0), rate);
}

inline std::string progress_text(const Progress& now) {
  return to_text(now.step, '/', now.total_steps, "  epoch ", now.epoch, "  loss ", std::showpoint, std::setprecision(4),
                 now.loss, "  ", rate_text(now.tokens_per_second), " labels/s  ", clock_text(now.seconds_left),
                 " left");
}

/// The figures behind a bar, short of the 80th column: a line that wraps cannot be redrawn.
inline std::string progress_line(const Progress& now) {
  constexpr Index columns = 79;
  constexpr Index widest_bar = 12;  // Leaves the figures room to grow, so that the bar's width seldom changes.
  const std::string figures = progress_text(now);
  const Index width = std::min(widest_bar, columns - std::ssize(figures) - std::ssize(std::string_view("[] ")));
  if (width <= 0) return figures.substr(0, columns);
  std::string bar(to_size(std::clamp<Index>(width * now.step / std::max<Index>(now.total_steps, 1), 0, width)), '=');
  bar.resize(to_size(width), ' ');
  return to_text('[', bar, "] ", figures);
}

}  // namespace detail

/// Shows a run's progress: on a terminal as one line that is redrawn, elsewhere as a plain line every ten seconds.
class ProgressBar {
 public:
  ProgressBar(std::ostream& out, bool is_terminal) : out_(out), is_terminal_(is_terminal) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// Shows the latest step, if the run stopped early, and ends the line.
  ~ProgressBar() {
    if (is_stale_) show();
    if (is_terminal_ && shown_at_) out_ << '\n' << std::flush;
  }

  /// Call it on every step: it prints the first, the last, and those between only now and then.
  void update(const Progress& progress) {
    using std::chrono::milliseconds;
    latest_ = progress;
    is_stale_ = true;
    const milliseconds pause(is_terminal_ ? 100 : 10'000);
    if (!shown_at_ || progress.step == progress.total_steps || Clock::now() - *shown_at_ >= pause) show();
  }

  /// Prints a line that stays, above the bar.
  void message(std::string_view line) {
    const bool has_bar = is_terminal_ && shown_at_;
    if (has_bar) out_ << '\r' << erase_rest_of_line;
    out_ << line << '\n' << std::flush;
    if (has_bar) show();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::string_view erase_rest_of_line = "\x1b[K";

  // Each line is written in one piece, since stderr has no buffer and would flicker.
  void show() {
    out_ << (is_terminal_ ? to_text('\r', detail::progress_line(latest_), erase_rest_of_line)
                          : to_text("step ", detail::progress_text(latest_), '\n'))
         << std::flush;
    shown_at_ = Clock::now();
    is_stale_ = false;
  }

  std::ostream& out_;
  bool is_terminal_;
  Progress latest_;
  bool is_stale_ = false;  // Whether `latest_` has yet to be shown.
  std::optional<Clock::time_point> shown_at_;
};

}  // namespace heed
