#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/data/csv_rows.hpp"
#include "heed/data/table_source.hpp"

namespace heed::detail {

/// A CSV or TSV file. Its first row names the columns, unless `names` does.
class CsvTable final : public TableSource {
 public:
  CsvTable(const Path& file, std::span<const Line> lines, const std::vector<std::string>& names, char usual_separator)
      : TableSource(file) {
    char separator = lines.empty() ? '\0' : declared_separator(lines.front().text);
    if (separator != '\0') {
      lines = lines.subspan(1);
    } else {
      separator = find_separator(lines, names.size(), usual_separator);
    }
    has_decimal_commas = separator == ';';
    rows_ = read_csv_rows(lines, separator, path);
    if (rows_.empty()) return;

    columns = names;
    std::string origin = "as there are column names";
    if (names.empty() || holds_names(rows_.front(), names)) {
      const Index line = take_header();
      origin = to_text("as in the header on line ", line);
      advice_on_columns = to_text(" (from line ", line, "; a file without a header needs column names)");
    }
    require_even_rows(origin);
    if (rows_.size() > 1) require_no_totals(rows_.back());
  }

  Index size() const override { return std::ssize(rows_); }
  TableCell cell(Index row, std::size_t column) const override {
    return TableCell::of(rows_[to_size(row)].cells[column]);
  }
  std::string where(Index row) const override { return to_text(path.string(), ": line ", rows_[to_size(row)].line); }

 private:
  // Excel reads the separator from a first line such as `sep=;`.
  static char declared_separator(std::string_view line) {
    if (line.starts_with('"')) line.remove_prefix(1);
    const bool declares = line.size() > 4 && lowercase(line.substr(0, 4)) == "sep=" && is_ascii(line[4]);
    return declares && line.find_first_not_of("\",; \t", 5) == std::string_view::npos ? line[4] : '\0';
  }

  // The separator that cuts the first lines most evenly, into `width` cells if that is known.
  char find_separator(std::span<const Line> lines, std::size_t width, char best) const {
    if (width == 1) return best;
    lines = lines.first(std::min<std::size_t>(lines.size(), 200));
    std::pair<bool, double> best_fit{false, 0};
    char rival = '\0';
    for (const char separator : {'\t', ';', ',', '|'}) {
      std::pair<bool, double> fit{false, 0};
      for (const Quotes quotes : {Quotes::enclose_cells, Quotes::are_text}) {
        const std::vector<CsvRow> rows = parse_csv(lines, separator, quotes).rows;
        const bool has_width = width > 0 && usual_size(rows, [](const CsvRow& row) { return row.width(); }) == width;
        fit = std::max(fit, {has_width, evenness(rows)});
      }
      if (fit == best_fit) rival = separator;
      if (fit <= best_fit) continue;
      best_fit = fit;
      best = separator;
      rival = '\0';
    }
    // With a header, the wrong choice would show in the names. Texts seldom hold tabs.
    if (best_fit.first && rival != '\0' && best != '\t') {
      fail_at_line(path, lines.front().number, "the separator may be '", best, "' or '", rival,
                   "'; add a header, or a first line such as sep=", best);
    }
    return best;
  }

  // Whether the row is these names, in any order.
  static bool holds_names(const CsvRow& row, const std::vector<std::string>& names) {
    return std::ranges::is_permutation(std::span(row.cells).first(row.width()), names, {}, column_key, column_key);
  }

  // Removes the header, what stands above it, and its repeats in files that were joined. Gives its line.
  Index take_header() {
    const bool has_one_column = usual_size(rows_, [](const CsvRow& row) { return row.width(); }) == 1;
    auto header = std::ranges::find_if(rows_, [&](const CsvRow& row) {
      return !row.cells.front().starts_with("# ") && (has_one_column || row.width() > 1);
    });
    if (header == rows_.end()) header = rows_.begin();
    const Index line = header->line;
    columns = header->cells;
    columns.resize(header->width());
    rows_.erase(rows_.begin(), header + 1);
    if (columns.size() > 1) {
      std::erase_if(rows_, [&](const CsvRow& row) {
        return std::ranges::equal(std::span(row.cells).first(row.width()), columns);
      });
    }
    return line;
  }

  void require_even_rows(const std::string& origin) const {
    const std::size_t width = columns.size();
    // Where rows end in an empty cell, a separator inside a text would push nothing but that cell over the edge.
    const bool may_end_empty = std::ranges::any_of(rows_, [&](const CsvRow& row) { return row.width() < width; });
    const std::size_t usual = usual_size(rows_, [](const CsvRow& row) { return row.cells.size(); });
    for (const CsvRow& row : rows_) {
      const std::size_t count = row.cells.size();
      if (count < width) fail_at_line(path, row.line, "expected ", width, " cells ", origin, ", got ", count);
      if (row.width() > width || (may_end_empty && row.width() == width && count > std::max(usual, width))) {
        fail_at_line(path, row.line, "expected ", width, " cells ", origin, ", got ",
                     row.width() > width ? row.width() : count, "; a text that holds the separator needs quotes");
      }
    }
  }

  // A spreadsheet's sums would pass for one more text with its label.
  void require_no_totals(const CsvRow& last) const {
    const auto is_figure = [](const std::string& cell) {
      return cell.find_first_not_of("0123456789.,-") == std::string::npos;
    };
    if (column_key(last.cells.front()) == "total" && last.width() > 1 &&
        std::all_of(last.cells.begin() + 1, last.cells.end(), is_figure)) {
      fail_at_line(path, last.line, "this looks like a row of totals; delete it, or move it up if it is data");
    }
  }

  std::vector<CsvRow> rows_;
};

}  // namespace heed::detail
