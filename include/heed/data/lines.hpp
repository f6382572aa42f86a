#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/io/file.hpp"
#include "heed/text/unicode.hpp"

namespace heed {

/// A line of a text file without its ending, and its number from 1.
struct Line {
  Index number = 0;    ///< From 1.
  std::string text{};  ///< In UTF-8.
};

/// A line, or a stretch of one that is too long to hold whole.
struct LinePart {
  std::string text{};     ///< Whole characters of UTF-8.
  bool ends_line = true;  ///< False if more of the line follows.
};

/// Throws an `Error` that points at a line of a file.
template <class... Parts>
[[noreturn]] void fail_at_line(const Path& path, Index number, const Parts&... parts) {
  fail(path.string(), ": line ", number, ": ", parts...);
}

/// Reads UTF-8 lines as they arrive. Lines end in LF, CRLF or CR, and byte order marks are dropped.
class LineStream {
 public:
  /// `name` stands for the open file, pipe or terminal in errors.
  LineStream(int descriptor, Path name) : descriptor_(descriptor), name_(std::move(name)) {}

  /// Waits for a line, and gives it with any others that came too, blank ones included. At the end it gives none.
  std::vector<std::string> next_lines() {
    std::vector<std::string> lines;
    for (LinePart& part : next_parts(std::string::npos)) lines.push_back(std::move(part.text));
    return lines;
  }

  /// Likewise, but a line that grows beyond `longest` bytes comes in parts, cut between words where it can be.
  std::vector<LinePart> next_parts(std::size_t longest) {
    std::vector<LinePart> parts;
    while (parts.empty() && !ended_) {
      char block[1 << 16];
      const Index count = ::read(descriptor_, block, sizeof block);
      if (count < 0 && errno == EINTR) continue;
      detail::require_io(count >= 0, name_, "read");
      add_block({block, to_size(count)}, parts);
      ended_ = count == 0;
      if (ended_ && (inside_line_ || !partial_.empty())) parts.push_back(take(partial_.size(), /*ends_line=*/true));
      if (partial_.size() > longest) parts.push_back(take(place_to_cut(), /*ends_line=*/false));
    }
    return parts;
  }

 private:
  void add_block(std::string_view block, std::vector<LinePart>& parts) {
    std::size_t feed = block.find('\n');
    std::size_t carriage = block.find('\r');
    for (std::size_t start = 0; start < block.size();) {
      const std::size_t end = std::min({feed, carriage, block.size()});
      partial_.append(block, start, end - start);
      const bool follows_return = std::exchange(after_return_, end == carriage) && end == start;
      if (end == carriage || (end == feed && !follows_return))
        parts.push_back(take(partial_.size(), /*ends_line=*/true));
      start = end + 1;
      if (end == feed) feed = block.find('\n', start);
      if (end == carriage) carriage = block.find('\r', start);
    }
  }

  // Before a late space, best one that ends a word and not a sentence, or else after the last whole character.
  std::size_t place_to_cut() const {
    std::size_t fallback = 0;
    for (std::size_t place = partial_.size() - 1; place > partial_.size() / 2; --place) {
      if (partial_[place] != ' ' || partial_[place - 1] == ' ') continue;
      if (partial_[place - 1] >= 'a' && partial_[place - 1] <= 'z') return place;
      fallback = std::max(fallback, place);
    }
    return fallback > 0 ? fallback : detail::finished_length(partial_);
  }

  LinePart take(std::size_t size, bool ends_line) {
    constexpr std::string_view byte_order_mark = "\uFEFF";
    std::string text = partial_.substr(0, size);
    partial_.erase(0, size);
    if (!std::exchange(inside_line_, !ends_line)) ++number_;
    // Files that were joined have a mark at the start of each part.
    if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
    // UTF-16 can pass for UTF-8, but for its zero bytes.
    if (detail::valid_utf8_length(text) < text.size() || text.find('\0') != std::string::npos) {
      fail_at_line(name_, number_, "the text is not UTF-8, or holds a zero byte; save the file as UTF-8");
    }
    return {std::move(text), ends_line};
  }

  int descriptor_;
  Path name_;
  std::string partial_;
  Index number_ = 0;
  bool after_return_ = false;
  bool inside_line_ = false;  // a part of it has been given
  bool ended_ = false;
};

/// Every line of a file, read in that way.
inline std::vector<Line> read_lines(const Path& path) {
  const detail::File file = detail::open_file(path, "rb");
  LineStream stream(::fileno(file.get()), path);
  std::vector<Line> lines;
  for (std::vector<LinePart> parts; !(parts = stream.next_parts(std::string::npos)).empty();) {
    for (LinePart& part : parts) lines.push_back({std::ssize(lines) + 1, std::move(part.text)});
  }
  return lines;
}

namespace detail {

/// The text without the spaces, tabs and line breaks around it.
inline std::string_view trim_blanks(std::string_view text) {
  const auto is_gap = [](char byte) { return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r'; };
  while (!text.empty() && is_gap(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_gap(text.back())) text.remove_suffix(1);
  return text;
}

inline bool is_blank(std::string_view text) { return trim_blanks(text).empty(); }

inline std::string join_lines(std::span<const Line> lines) {
  std::string text;
  for (const Line& line : lines) text.append(line.text) += '\n';
  return text;
}

}  // namespace detail

}  // namespace heed
