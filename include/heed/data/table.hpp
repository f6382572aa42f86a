#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/data/table_formats.hpp"
#include "heed/data/table_source.hpp"
#include "heed/io/file.hpp"

namespace heed {

/// What a file cannot tell `read_table`.
struct TableOptions {
  /// Names, in order, for a CSV or TSV file that has no header.
  std::vector<std::string> columns{};
};

class Table;

/// Reads CSV, TSV, JSON, JSON Lines, CoNLL, SQuAD, or a folder that has a folder of text files for each class.
inline Table read_table(const Path& file_or_folder, const TableOptions& options = {});

/// Rows with named columns. A column is checked when it is asked for, so the others may hold anything.
/// It never changes, so copies are cheap and threads can share one.
class Table {
 public:
  /// The file or folder that was read.
  const Path& path() const { return source_->path; }

  /// How many rows there are, which is at least one.
  Index size() const { return source_->size(); }

  /// Their names, as the file spells them.
  const std::vector<std::string>& columns() const { return source_->columns; }

  /// Names match whatever their letter case and the spaces around them.
  bool has(const std::string& column) const { return !matches(column).empty(); }

  /// A row's place for an error's message, such as "train.csv: line 12" or "data.json: item 12".
  std::string where(Index row) const {
    require(row >= 0 && row < size(), "Table::where: the row must be in [0, ", size(), "), got ", row);
    return source_->where(row);
  }

  /// A text for each row. JSON's numbers and booleans come as text.
  std::vector<std::string> texts(const std::string& column, bool may_be_empty = false) const {
    const std::size_t place = find(column);
    std::vector<std::string> result(to_size(size()));
    for (Index row = 0; row < size(); ++row) {
      detail::TableCell cell = source_->cell(row, place);
      if (cell.is_list) refuse(row, column, "must hold one value, got a list");
      if (!may_be_empty) require_filled(cell, row, column);
      if (!cell.is_missing()) result[to_size(row)] = std::move(cell.texts.front());
    }
    return result;
  }

  /// A finite number for each row. A decimal comma works wherever it cannot be a separator of thousands.
  std::vector<double> numbers(const std::string& column) const {
    const std::vector<std::string> cells = texts(column);
    const bool has_commas = std::ranges::any_of(cells, [&](std::string_view cell) {
      cell = detail::trim_blanks(cell);
      const std::size_t comma = cell.find(',');
      return comma != std::string_view::npos && (source_->has_decimal_commas || cell.size() - comma != 4);
    });
    std::vector<double> result(cells.size());
    for (Index row = 0; row < size(); ++row) {
      result[to_size(row)] = parse_number(cells[to_size(row)], has_commas, row, column);
    }
    return result;
  }

  /// A list for each row, from JSON's arrays or CoNLL's lines. A plain cell is a list of one.
  std::vector<std::vector<std::string>> lists(const std::string& column) const {
    const std::size_t place = find(column);
    std::vector<std::vector<std::string>> result(to_size(size()));
    for (Index row = 0; row < size(); ++row) {
      detail::TableCell cell = source_->cell(row, place);
      if (!cell.is_list) require_filled(cell, row, column);
      result[to_size(row)] = std::move(cell.texts);
    }
    return result;
  }

 private:
  friend Table read_table(const Path&, const TableOptions&);

  explicit Table(std::shared_ptr<const detail::TableSource> source) : source_(std::move(source)) {}

  std::vector<std::size_t> matches(const std::string& column) const {
    const std::string key = detail::column_key(column);
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place < columns().size(); ++place) {
      if (detail::column_key(columns()[place]) == key) places.push_back(place);
    }
    return places;
  }

  std::size_t find(const std::string& column) const {
    const std::vector<std::size_t> places = matches(column);
    if (places.size() == 1) return places.front();
    require(places.empty(), path().string(), ": ", places.size(), " columns are named \"", column, "\"; rename one");
    constexpr std::size_t most_listed = 40;
    std::string listed;
    for (std::size_t place = 0; place < std::min(columns().size(), most_listed); ++place) {
      listed += (place == 0 ? "" : ", ") + excerpt(columns()[place]);
    }
    if (columns().size() > most_listed) listed += to_text(" and ", columns().size() - most_listed, " more");
    fail(path().string(), ": there is no column \"", column, "\"; the columns are ", listed.empty() ? "none" : listed,
         source_->advice_on_columns);
  }

  void require_filled(const detail::TableCell& cell, Index row, const std::string& column) const {
    if (cell.is_missing()) refuse(row, column, "is missing");
    if (detail::is_blank(cell.texts.front())) refuse(row, column, "is empty");
  }

  double parse_number(const std::string& cell, bool has_commas, Index row, const std::string& column) const {
    std::string text(detail::trim_blanks(cell));
    if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
    if (has_commas && text.find('.') != std::string::npos) {
      refuse(row, column, "must not mix decimal commas and points, got ", excerpt(cell));
    }
    if (has_commas) std::ranges::replace(text, ',', '.');
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(number)) {
      refuse(row, column, "must hold a finite number such as 1234.5, got ", excerpt(cell));
    }
    return number;
  }

  static std::string excerpt(std::string_view text) {
    constexpr std::size_t longest = 60;
    if (text.size() <= longest) return to_text('"', text, '"');
    return to_text('"', text.substr(0, detail::start_of_character(text, longest)), "...\"");
  }

  template <class... Parts>
  [[noreturn]] void refuse(Index row, const std::string& column, const Parts&... cause) const {
    fail(where(row), ": column \"", column, "\" ", cause...);
  }

  std::shared_ptr<const detail::TableSource> source_;
};

inline Table read_table(const Path& file_or_folder, const TableOptions& options) {
  Table table(detail::open_table(file_or_folder, options.columns));
  require(table.size() > 0, file_or_folder.string(), ": the file holds no rows");
  return table;
}

}  // namespace heed
