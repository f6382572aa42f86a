#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/data/csv_rows.hpp"
#include "heed/data/lines.hpp"
#include "heed/io/file.hpp"
#include "heed/text/unicode.hpp"

namespace heed {

/// A text and what a model should turn it into, such as its translation.
struct TextPair {
  std::string source{};  ///< What the model reads.
  std::string target{};  ///< What it should write.

  bool operator==(const TextPair&) const = default;
};

namespace detail {

inline void require_pair(const CsvRow& row, const CsvRow& first, const Path& path) {
  const std::size_t columns = row.cells.size();
  if (columns < 2) {
    fail_at_line(path, row.line, "expected a source, a tab and a target, got one column: is it a title, ",
                 "a missing translation, or another separator such as a comma or a semicolon?");
  }
  if (columns > 3) fail_at_line(path, row.line, "expected 2 or 3 tab-separated columns, got ", columns);
  if (row.cells[0].empty()) fail_at_line(path, row.line, "the source is empty");
  if (row.cells[1].empty()) fail_at_line(path, row.line, "the target is empty");
  // Otherwise a tab inside a sentence would cut it short unnoticed.
  if (columns != first.cells.size()) {
    fail_at_line(path, row.line, "expected ", first.cells.size(), " columns as on line ", first.line, ", got ",
                 columns);
  }
}

inline bool is_column_name(const std::string& cell) {
  constexpr std::string_view names =
      " source target src tgt trg input output text sentence translation question answer prompt response"
      " english spanish catalan french german italian portuguese dutch russian chinese japanese korean arabic"
      " en es ca fr de it pt nl ru zh ja ko ar eng spa fra deu ita por nld rus cmn jpn kor ara ";
  const std::string first_word = lowercase(cell.substr(0, cell.find_first_of("_-")));
  return cell.find(' ') == std::string::npos && names.find(" " + first_word + " ") != std::string_view::npos;
}

/// Fails on a header or a column of row numbers, either of which would be read as text.
inline void require_only_text(const std::vector<CsvRow>& rows, const Path& path) {
  const auto& [line, cells] = rows.front();
  if (cells[0] != cells[1] && is_column_name(cells[0]) && is_column_name(cells[1])) {
    fail_at_line(path, line, "\"", cells[0], "\" and \"", cells[1], "\" look like a header; delete the line, ",
                 "or move it down if it is a pair");
  }
  const auto is_numbered = [](const CsvRow& row) {
    return row.cells[0].find_first_not_of("0123456789") == std::string::npos;
  };
  if (cells.size() == 3 && is_numbered(rows.back()) && std::all_of(rows.begin() + 1, rows.end(), is_numbered)) {
    fail_at_line(path, line, "the first column holds row numbers, not sources; delete it");
  }
}

}  // namespace detail

/// Reads a UTF-8 file that has a source, a tab and a target on each line. A third column and blank lines are ignored.
inline std::vector<TextPair> read_pairs(const Path& path) {
  std::vector<detail::CsvRow> rows = detail::read_csv_rows(read_lines(path), '\t', path);
  require(!rows.empty(), path.string(), ": the file holds no pairs");
  for (detail::CsvRow& row : rows) row.cells.resize(row.width());
  for (const detail::CsvRow& row : rows) detail::require_pair(row, rows.front(), path);
  detail::require_only_text(rows, path);

  std::vector<TextPair> pairs;
  pairs.reserve(rows.size());
  for (detail::CsvRow& row : rows) pairs.push_back({std::move(row.cells[0]), std::move(row.cells[1])});
  return pairs;
}

}  // namespace heed
