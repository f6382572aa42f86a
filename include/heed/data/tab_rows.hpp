#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "heed/core/index.hpp"
#include "heed/data/lines.hpp"
#include "heed/io/file.hpp"

namespace heed::detail {

/// The cells of one line of a tab-separated file.
struct TabRow {
  Index line = 0;
  std::vector<std::string> cells{};
};

inline std::string_view trim_spaces(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

inline TabRow split_at_tabs(const Line& line) {
  TabRow row{.line = line.number};
  const std::string_view text = line.text;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find('\t', start), text.size());
    row.cells.emplace_back(trim_spaces(text.substr(start, end - start)));
    start = end + 1;
  }
  return row;
}

/// The text of a cell that is written as spreadsheets quote: between quotes, with each quote inside doubled.
inline std::optional<std::string> unquote(std::string_view cell) {
  if (cell.size() < 2 || cell.front() != '"' || cell.back() != '"') return std::nullopt;
  std::string text;
  for (cell = cell.substr(1, cell.size() - 2); !cell.empty(); cell.remove_prefix(1)) {
    if (cell.starts_with("\"\"")) {
      cell.remove_prefix(1);
    } else if (cell.front() == '"') {
      return std::nullopt;
    }
    text += cell.front();
  }
  return text;
}

/// Whether a spreadsheet put the quotes in the rows. One quote that no spreadsheet would write shows that they are
/// text.
inline bool has_spreadsheet_quotes(const std::vector<TabRow>& rows, const Path& path) {
  const TabRow* first_quoted = nullptr;
  bool all_quoted = true;
  bool any_doubled = false;
  for (const TabRow& row : rows) {
    for (const std::string& cell : row.cells) {
      const auto quotes = std::ranges::count(cell, '"');
      if (quotes > 0 && !unquote(cell)) return false;
      if (quotes > 0 && first_quoted == nullptr) first_quoted = &row;
      all_quoted = all_quoted && (quotes > 0 || cell.empty());
      any_doubled = any_doubled || quotes > 2;
    }
  }
  if (first_quoted == nullptr) return false;
  if (all_quoted || any_doubled) return true;
  fail_at_line(path, first_quoted->line,
               "the quotes around a whole column may be text or a spreadsheet's; remove them, ",
               R"(or write """text""" to keep them)");
}

/// The rows that hold text, without a spreadsheet's quotes, the spaces around cells or the empty cells at the end.
inline std::vector<TabRow> read_tab_rows(const Path& path) {
  std::vector<TabRow> rows;
  for (const Line& line : read_lines(path)) rows.push_back(split_at_tabs(line));
  const bool quoted = has_spreadsheet_quotes(rows, path);
  for (auto& [line, cells] : rows) {
    for (std::string& cell : cells) {
      if (quoted) cell = std::string(trim_spaces(unquote(cell).value_or(cell)));
    }
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
  }
  std::erase_if(rows, [](const TabRow& row) { return row.cells.empty(); });
  return rows;
}

}  // namespace heed::detail
