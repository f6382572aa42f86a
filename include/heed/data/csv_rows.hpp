#pragma once

// Cuts lines into rows of cells, for tables and for sentence pairs.

#include <csv.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/index.hpp"
#include "heed/core/parallel.hpp"
#include "heed/data/lines.hpp"
#include "heed/io/file.hpp"

namespace heed::detail {

/// The cells of a row without the spaces around them, and the line that it starts on.
struct CsvRow {
  Index line = 0;
  std::vector<std::string> cells{};

  /// How many cells there are without the empty ones at the end.
  std::size_t width() const {
    std::size_t count = cells.size();
    while (count > 0 && cells[count - 1].empty()) --count;
    return count;
  }
};

enum class Quotes { enclose_cells, are_text };

/// libcsv's strict parser, a line at a time.
class CsvParser {
 public:
  enum class Outcome { row_ended, inside_quotes, stray_quote };

  CsvParser(char separator, Quotes quotes) {
    csv_init(&parser_, CSV_STRICT | CSV_REPALL_NL);
    csv_set_delim(&parser_, static_cast<unsigned char>(separator));
    csv_set_quote(&parser_, quotes == Quotes::are_text ? '\0' : '"');  // no line holds a zero byte
    csv_set_blk_size(&parser_, std::size_t{1} << 18);                  // its buffer grows by this much at a time
    if (separator == '\t') csv_set_space_func(&parser_, [](unsigned char byte) { return byte == ' ' ? 1 : 0; });
  }
  CsvParser(const CsvParser&) = delete;
  ~CsvParser() { csv_free(&parser_); }

  /// Adds the cells that end on this line. After a stray quote, the next line starts a new row.
  Outcome add_line(std::string_view line, std::vector<std::string>& cells) {
    cells_ = &cells;
    row_ended_ = false;
    if (feed(line) && feed("\n")) return row_ended_ ? Outcome::row_ended : Outcome::inside_quotes;
    if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
    csv_fini(&parser_, nullptr, nullptr, nullptr);
    return Outcome::stray_quote;
  }

 private:
  bool feed(std::string_view bytes) {
    const auto end_cell = [](void* cell, std::size_t size, void* self) {
      static_cast<CsvParser*>(self)->cells_->emplace_back(trim_blanks({static_cast<const char*>(cell), size}));
    };
    const auto end_row = [](int, void* self) { static_cast<CsvParser*>(self)->row_ended_ = true; };
    return csv_parse(&parser_, bytes.data(), bytes.size(), end_cell, end_row, this) == bytes.size();
  }

  csv_parser parser_{};
  std::vector<std::string>* cells_ = nullptr;
  bool row_ended_ = false;
};

/// One way to read the lines. A line whose quotes break the rules is read as if they were text.
struct CsvReading {
  std::vector<CsvRow> rows{};    // those that hold any text
  bool has_bare_quotes = false;  // inside a cell that starts without one, as in: a 5" disk
  Index unclosed_line = 0;       // the first row with a quoted cell that does not end as it should, if any
};

/// Adds the rows that start on the lines from `next` up to `stop`, and moves `next` past them.
inline void add_csv_rows(CsvReading& reading, std::span<const Line> lines, std::size_t& next, std::size_t stop,
                         char separator, Quotes quotes) {
  CsvParser parser(separator, quotes), plain_parser(separator, Quotes::are_text);
  while (next < stop) {
    const Line& first = lines[next];
    CsvRow row{.line = first.number};
    auto outcome = CsvParser::Outcome::inside_quotes;
    while (outcome == CsvParser::Outcome::inside_quotes && next < lines.size()) {
      outcome = parser.add_line(lines[next++].text, row.cells);
    }
    if (outcome != CsvParser::Outcome::row_ended) {
      row.cells.clear();
      plain_parser.add_line(first.text, row.cells);
      if (std::ranges::none_of(row.cells, [](const std::string& cell) { return cell.starts_with('"'); })) {
        reading.has_bare_quotes = true;
      } else if (reading.unclosed_line == 0) {
        reading.unclosed_line = row.line;
      }
    }
    if (row.width() > 0) reading.rows.push_back(std::move(row));
  }
}

/// Each thread takes a stretch of the lines. It guesses that a row starts after an even number of quotes, and what
/// follows a wrong guess is read again.
inline CsvReading parse_csv(std::span<const Line> lines, char separator, Quotes quotes) {
  const std::size_t length = std::max<std::size_t>(lines.size() / to_size(available_threads()), 1000);
  std::vector<std::size_t> starts{0};
  for (std::size_t line = 0, seen = 0; line + length / 2 < lines.size(); ++line) {
    if (line >= starts.back() + length && seen % 2 == 0) starts.push_back(line);
    const std::string& text = lines[line].text;
    for (std::size_t at = 0; quotes == Quotes::enclose_cells && (at = text.find('"', at)) != text.npos; ++at) ++seen;
  }
  std::vector<CsvReading> parts(starts.size());
  std::vector<std::size_t> ends = starts;
  starts.push_back(lines.size());
  parallel_for(std::ssize(parts), 1, [&](Index task, Index) {
    const std::size_t part = to_size(task);
    add_csv_rows(parts[part], lines, ends[part], starts[part + 1], separator, quotes);
  });
  CsvReading& all = parts[0];
  std::size_t next = ends[0];
  for (std::size_t part = 1; part < parts.size() && next == starts[part]; next = ends[part++]) {
    std::ranges::move(parts[part].rows, std::back_inserter(all.rows));
    all.has_bare_quotes |= parts[part].has_bare_quotes;
    if (all.unclosed_line == 0) all.unclosed_line = parts[part].unclosed_line;
  }
  add_csv_rows(all, lines, next, lines.size(), separator, quotes);
  return std::move(all);
}

/// The size that the most items have, or the largest of those that tie.
template <class Items, class SizeOf>
std::size_t usual_size(const Items& items, SizeOf size_of) {
  std::map<std::size_t, Index> counts;
  for (const auto& item : items) ++counts[size_of(item)];
  const auto most =
      std::max_element(counts.rbegin(), counts.rend(), [](auto a, auto b) { return a.second < b.second; });
  return most == counts.rend() ? 0 : most->first;
}

/// How much the rows look like a table: the share that have the usual number of cells, or 0 if that is one.
inline double evenness(const std::vector<CsvRow>& rows) {
  const auto size_of = [](const CsvRow& row) { return row.cells.size(); };
  const std::size_t usual = usual_size(rows, size_of);
  if (usual < 2) return 0;
  return static_cast<double>(std::ranges::count(rows, usual, size_of)) / static_cast<double>(rows.size());
}

template <class Test>
bool any_cell(const std::vector<CsvRow>& rows, Test test) {
  return std::ranges::any_of(rows, [&](const CsvRow& row) { return std::ranges::any_of(row.cells, test); });
}

/// Programs write tab-separated files with quotes around cells and without, so the file has to show which it is.
inline std::vector<CsvRow> read_tab_separated(std::span<const Line> lines, const Path& path) {
  const auto has_quote = [](const std::string& text) { return text.find('"') != std::string::npos; };
  const auto is_bare_text = [](const std::string& cell) {
    const bool in_quotes = cell.size() > 1 && cell.front() == '"' && cell.back() == '"';
    return !in_quotes && cell.find_first_not_of("0123456789.-") != std::string::npos;
  };
  const auto first_quote = std::ranges::find_if(lines, has_quote, &Line::text);
  CsvReading quoted = parse_csv(lines, '\t', Quotes::enclose_cells);
  const bool may_be_quoted = !quoted.has_bare_quotes && quoted.unclosed_line == 0;
  if (first_quote == lines.end() || (may_be_quoted && any_cell(quoted.rows, has_quote))) return std::move(quoted.rows);
  CsvReading plain = parse_csv(lines, '\t', Quotes::are_text);
  if (!may_be_quoted) return std::move(plain.rows);
  if (!any_cell(plain.rows, is_bare_text)) return std::move(quoted.rows);
  // A tab or a line break between quotes leaves only one of the readings even.
  const double gain = evenness(quoted.rows) - evenness(plain.rows);
  if (gain != 0) return std::move(gain > 0 ? quoted.rows : plain.rows);
  fail_at_line(path, first_quote->number,
               "the quotes around a whole column may be text or a spreadsheet's; remove them, ",
               R"(or write """text""" to keep them)");
}

/// The rows that hold any text, without a spreadsheet's quotes. A line break inside a cell becomes LF.
inline std::vector<CsvRow> read_csv_rows(std::span<const Line> lines, char separator, const Path& path) {
  if (separator == '\t') return read_tab_separated(lines, path);
  CsvReading reading = parse_csv(lines, separator, Quotes::enclose_cells);
  if (reading.unclosed_line != 0) {
    fail_at_line(path, reading.unclosed_line, "a quote in this row is not closed at the end of its cell; ",
                 R"(put the whole cell in quotes and double those inside, as in "a ""b"" c")");
  }
  return std::move(reading.rows);
}

}  // namespace heed::detail
