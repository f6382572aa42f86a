#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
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

/// Throws an `Error` that points at a line of a file.
template <class... Parts>
[[noreturn]] void fail_at_line(const Path& path, Index number, const Parts&... parts) {
  fail(path.string(), ": line ", number, ": ", parts...);
}

/// Every line of a UTF-8 file, blank ones too. Lines end in LF, CRLF or CR, and byte order marks are dropped.
inline std::vector<Line> read_lines(const Path& path) {
  constexpr std::string_view byte_order_mark = "\uFEFF";
  const std::string bytes = read_file(path);
  std::vector<Line> lines;
  for (std::string_view rest = bytes; !rest.empty();) {
    const Index number = std::ssize(lines) + 1;
    std::string_view text(rest.begin(), std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }));
    rest.remove_prefix(text.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest.size(), 1));
    // Files that were joined have a mark at the start of each part.
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    // UTF-16 can pass for UTF-8, but for its zero bytes.
    if (detail::valid_utf8_length(text) < text.size() || text.find('\0') != std::string_view::npos) {
      fail_at_line(path, number, "the text is not UTF-8, or holds a zero byte; save the file as UTF-8");
    }
    lines.push_back({number, std::string(text)});
  }
  return lines;
}

}  // namespace heed
