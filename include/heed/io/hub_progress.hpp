#pragma once

#include <iomanip>
#include <string>
#include <utility>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/io/status_line.hpp"

namespace heed::detail::hub {

/// A size such as `665 B` or `90.9 MB`.
inline std::string size_text(Index bytes) {
  for (const auto& [unit, name] : {std::pair{1e9, " GB"}, {1e6, " MB"}, {1e3, " kB"}}) {
    const double amount = static_cast<double>(bytes) / unit;
    if (amount >= 1) return to_text(std::fixed, std::setprecision(1), amount, name);
  }
  return to_text(bytes, " B");
}

/// Shows one download: on a terminal as a bar that is redrawn, elsewhere as a plain line every ten seconds.
class DownloadBar {
 public:
  DownloadBar(std::ostream& out, bool is_terminal, std::string file, Index size)
      : line_(out, is_terminal), file_(std::move(file)), size_(size) {}

  /// Call it whenever bytes arrive: it prints the first time, the last, and between them only now and then.
  void update(Index done) {
    if (done < size_ && !line_.is_due()) return;
    const std::string figures = to_text(std::setw(3), part_of(100, done), "% of ", size_text(size_));
    line_.show(line_.is_terminal() ? bar_line(done, figures) : to_text("downloading ", file_, ' ', figures));
  }

 private:
  Index part_of(Index whole, Index done) const { return size_ == 0 ? whole : whole * done / size_; }

  /// Short of the 80th column, since a line that wraps cannot be redrawn.
  std::string bar_line(Index done, const std::string& figures) const {
    constexpr int name_width = 36, bar_width = 22;
    return to_text(std::left, std::setw(name_width), file_.substr(0, name_width), " [", std::setw(bar_width),
                   std::string(to_size(part_of(bar_width, done)), '='), "] ", figures);
  }

  StatusLine line_;
  std::string file_;
  Index size_;
};

}  // namespace heed::detail::hub
