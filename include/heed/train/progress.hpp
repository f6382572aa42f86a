#pragma once

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <string>
#include <string_view>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/io/status_line.hpp"

namespace heed::detail {

/// Where a training run stands.
struct Progress {
  Index step = 0;  ///< The steps done so far.
  Index total_steps = 0;
  Index epoch = 0;
  double loss = 0;
  double tokens_per_second = 0;
  double seconds_left = 0;
};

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

/// Shows a run's progress: on a terminal as one line that is redrawn, elsewhere as a plain line every ten seconds.
class ProgressBar {
 public:
  ProgressBar(std::ostream& out, bool is_terminal) : out_(out), line_(out, is_terminal) {}

  /// Shows the latest step, if the run stopped early.
  ~ProgressBar() {
    if (is_stale_) show();
  }

  /// Call it on every step: it prints the first, the last, and those between only now and then.
  void update(const Progress& progress) {
    latest_ = progress;
    is_stale_ = true;
    if (progress.step == progress.total_steps || line_.is_due()) show();
  }

  /// Prints a line that stays, above the bar.
  void message(std::string_view text) {
    if (line_.is_drawn()) out_ << '\r' << erase_rest_of_line;
    out_ << text << '\n' << std::flush;
    if (line_.is_drawn()) show();
  }

 private:
  static constexpr std::string_view erase_rest_of_line = "\x1b[K";

  void show() {
    line_.show(line_.is_terminal() ? to_text(progress_line(latest_), erase_rest_of_line)
                                   : "step " + progress_text(latest_));
    is_stale_ = false;
  }

  std::ostream& out_;
  StatusLine line_;
  Progress latest_;
  bool is_stale_ = false;  // Whether `latest_` has yet to be shown.
};

}  // namespace heed::detail
