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
  Index number = 0;
  std::string text{};
};

/// A line, or a stretch of one that is too long to hold whole.
struct LinePart {
  std::string text{};
  bool ends_line = true;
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
      for (const char byte : std::string_view(block, to_size(count))) {
        const bool after_return = std::exchange(last_byte_, byte) == '\r';
        if (byte != '\n' && byte != '\r') {
          partial_ += byte;
        } else if (byte == '\r' || !after_return) {
          parts.push_back(take(partial_.size(), /*ends_line=*/true));
        }
      }
      ended_ = count == 0;
      if (ended_ && (inside_line_ || !partial_.empty())) parts.push_back(take(partial_.size(), /*ends_line=*/true));
      if (partial_.size() > longest) parts.push_back(take(place_to_cut(), /*ends_line=*/false));
    }
    return parts;
  }

 private:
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
  char last_byte_ = 0;
  bool inside_line_ = false;  // a part of it has been given
  bool ended_ = false;
};

/// Every line of a file, read in that way.
inline std::vector<Line> read_lines(const Path& path) {
  const detail::File file = detail::open_file(path, "rb");
  LineStream stream(::fileno(file.get()), path);
  std::vector<Line> lines;
  for (std::vector<std::string> texts; !(texts = stream.next_lines()).empty();) {
    for (std::string& text : texts) lines.push_back({std::ssize(lines) + 1, std::move(text)});
  }
  return lines;
}

namespace detail {

/// The text without the spaces, tabs and line breaks around it.
inline std::string_view trim_blanks(std::string_view text) {
  constexpr std::string_view blanks = " \t\n\r";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

inline bool is_blank(std::string_view text) { return trim_blanks(text).empty(); }

inline std::string join_lines(std::span<const Line> lines) {
  std::string text;
  for (const Line& line : lines) text.append(line.text) += '\n';
  return text;
}

}  // namespace detail

}  // namespace heed
