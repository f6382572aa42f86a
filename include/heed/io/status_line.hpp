#pragma once

#include <chrono>
#include <optional>
#include <ostream>
#include <string>

namespace heed::detail {

/// Where a long job says how far it is: on a terminal one line that is redrawn, elsewhere a line now and then.
class StatusLine {
 public:
  StatusLine(std::ostream& out, bool is_terminal) : out_(out), is_terminal_(is_terminal) {}
  StatusLine(const StatusLine&) = delete;

  ~StatusLine() {
    if (is_drawn()) out_ << '\n' << std::flush;
  }

  bool is_terminal() const { return is_terminal_; }
  bool is_drawn() const { return is_terminal_ && shown_at_; }

  /// Whether it is time for news: at first, and then every tenth of a second on a terminal and every ten elsewhere.
  bool is_due() const {
    return !shown_at_ || Clock::now() - *shown_at_ >= std::chrono::milliseconds(is_terminal_ ? 100 : 10'000);
  }

  /// It is written in one piece, since stderr has no buffer and would flicker.
  void show(const std::string& text) {
    out_ << (is_terminal_ ? '\r' + text : text + '\n') << std::flush;
    shown_at_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::ostream& out_;
  bool is_terminal_;
  std::optional<Clock::time_point> shown_at_;
};

}  // namespace heed::detail
