#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/index.hpp"
#include "heed/data/lines.hpp"
#include "heed/io/file.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

/// One text, a list of texts, or nothing at all.
struct TableCell {
  std::vector<std::string> texts{};
  bool is_list = false;

  static TableCell of(std::string text) {
    TableCell cell;
    cell.texts.push_back(std::move(text));
    return cell;
  }

  bool is_missing() const { return !is_list && texts.empty(); }
};

/// What is compared of a column's name.
inline std::string column_key(std::string_view name) { return lowercase(trim_blanks(name)); }

/// A file's rows, as its format keeps them. `Table` adds the checks that all formats share.
class TableSource {
 public:
  explicit TableSource(Path file) : path(std::move(file)) {}
  TableSource(const TableSource&) = delete;
  virtual ~TableSource() = default;

  virtual Index size() const = 0;
  virtual TableCell cell(Index row, std::size_t column) const = 0;
  virtual std::string where(Index row) const = 0;

  Path path;
  std::vector<std::string> columns;
  std::string advice_on_columns;    // ends the error for a column that is not there
  bool has_decimal_commas = false;  // 1,234 is then a little over one
};

}  // namespace heed::detail
