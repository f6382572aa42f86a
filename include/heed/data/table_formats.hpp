#pragma once

// Tells a table's format from its extension and its first lines.

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/parallel.hpp"
#include "heed/data/conll_table.hpp"
#include "heed/data/csv_table.hpp"
#include "heed/data/folder_table.hpp"
#include "heed/data/json_table.hpp"
#include "heed/data/squad_table.hpp"

namespace heed::detail {

inline bool has_extension(const Path& path, std::initializer_list<std::string_view> extensions) {
  return std::ranges::count(extensions, lowercase(path.extension().string())) > 0;
}

/// Whether the text starts as an object does, or an array of them.
inline bool starts_like_json(std::string_view text) {
  text = trim_blanks(text);
  if (text.starts_with('[')) text = trim_blanks(text.substr(1));
  return text.empty() || text == "{" || (text.starts_with('{') && trim_blanks(text.substr(1)).starts_with('"'));
}

inline std::unique_ptr<TableSource> open_json_lines(const Path& path, std::span<const Line> lines) {
  std::vector<Index> numbers;
  for (const Line& line : lines) {
    if (!is_blank(line.text)) numbers.push_back(line.number);
  }
  Json::array_t rows(numbers.size());
  std::vector<std::exception_ptr> errors(rows.size());  // So that the first is the one reported, on any threads.
  parallel_for(std::ssize(rows), 8, [&](Index begin, Index end) {
    std::size_t row = to_size(begin);
    try {
      for (; row < to_size(end); ++row)
        rows[row] =
            parse_json(lines[to_size(numbers[row] - 1)].text, path.string() + ": line " + std::to_string(numbers[row]));
    } catch (const Error&) {
      errors[row] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return std::make_unique<JsonTable>(path, std::move(rows), std::move(numbers));
}

/// `text_lines` are the `lines` from the first that is not blank to the last.
inline std::unique_ptr<TableSource> open_json(const Path& path, std::span<const Line> lines,
                                              std::span<const Line> text_lines) {
  const std::string_view first = trim_blanks(text_lines.front().text);
  const bool named_so = has_extension(path, {".jsonl", ".ndjson"}) && !first.starts_with('[') && first != "{";
  if (named_so || (text_lines.size() > 1 && Json::accept(first))) return open_json_lines(path, lines);

  Json document = parse_json(join_lines(lines), path.string());
  const bool wraps_rows = document.contains("data") && document["data"].is_array() &&
                          std::ranges::all_of(document["data"], &Json::is_object);
  Json& rows = wraps_rows ? document["data"] : document;
  if (!rows.is_array()) {
    return std::make_unique<JsonTable>(path, Json::array_t(1, rows), std::vector{text_lines.front().number});
  }
  auto& items = rows.get_ref<Json::array_t&>();
  if (SquadTable::recognizes(items)) return std::make_unique<SquadTable>(path, std::move(items));
  return std::make_unique<JsonTable>(path, std::move(items));
}

inline std::unique_ptr<TableSource> open_table(const Path& path, const std::vector<std::string>& names) {
  if (is_folder(path)) return std::make_unique<FolderTable>(path);
  require(!has_extension(path, {".xls", ".xlsx", ".ods", ".parquet", ".arrow", ".gz", ".zip"}), path.string(),
          ": a table must be plain text, such as CSV or JSON Lines, got a ", path.extension().string(), " file");

  const std::vector<Line> lines = read_lines(path);
  std::span<const Line> text_lines = lines;
  while (!text_lines.empty() && is_blank(text_lines.front().text)) text_lines = text_lines.subspan(1);
  while (!text_lines.empty() && is_blank(text_lines.back().text)) text_lines = text_lines.first(text_lines.size() - 1);
  require(!text_lines.empty(), path.string(), ": the file holds no rows");

  const bool is_csv = has_extension(path, {".csv"});
  const bool may_be_anything = names.empty() && !is_csv;
  if (has_extension(path, {".conll", ".iob", ".iob2", ".bio"})) return std::make_unique<ConllTable>(path, text_lines);
  if (has_extension(path, {".json", ".jsonl", ".ndjson"}) ||
      (may_be_anything && starts_like_json(text_lines.front().text))) {
    return open_json(path, lines, text_lines);
  }
  if (may_be_anything && ConllTable::recognizes(text_lines)) return std::make_unique<ConllTable>(path, text_lines);
  return std::make_unique<CsvTable>(path, text_lines, names, is_csv ? ',' : '\t');
}

}  // namespace heed::detail
