#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/data/table_source.hpp"
#include "heed/io/json.hpp"

namespace heed::detail {

/// Follows a dotted name into one row's JSON. An array on the way makes a list, with a text from each of its items.
class JsonCellFinder {
 public:
  JsonCellFinder(const TableSource& table, Index row, const std::string& column)
      : table_(&table), row_(row), column_(&column) {}

  TableCell find_in(const Json& object) && {
    collect(object, "." + column_key(*column_));
    return std::move(cell_);
  }

 private:
  // `rest` is what is left of the name, with a dot before each part.
  void collect(const Json& value, std::string_view rest) {
    if (value.is_array()) return collect_items(value, rest);
    if (value.is_object()) return collect_member(value, rest);
    if (rest.empty() && !value.is_null()) cell_.texts.push_back(as_text(value));
  }

  void collect_items(const Json& array, std::string_view rest) {
    if (std::exchange(cell_.is_list, true)) refuse("holds lists within a list");
    for (const Json& item : array) {
      const std::size_t before = cell_.texts.size();
      collect(item, rest);
      if (cell_.texts.size() == before) refuse(to_text("is missing from item ", before + 1, " of its list"));
    }
  }

  // A key may hold dots itself.
  void collect_member(const Json& object, std::string_view rest) {
    if (rest.empty()) refuse("holds an object, not a text");
    const std::size_t before = cell_.texts.size();
    for (auto member = object.begin(); member != object.end(); ++member) {
      const std::string part = "." + column_key(member.key());
      if (!rest.starts_with(part) || (rest.size() > part.size() && rest[part.size()] != '.')) continue;
      if (cell_.texts.size() > before) refuse("fits more than one key");
      collect(*member, rest.substr(part.size()));
    }
  }

  // 1.0 is the same label as 1.
  static std::string as_text(const Json& value) {
    if (value.is_string()) return value.get<std::string>();
    const std::string text = value.dump();
    return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    fail(table_->where(row_), ": column \"", *column_, "\" ", cause);
  }

  const TableSource* table_;
  Index row_;
  const std::string* column_;
  TableCell cell_;
};

/// A row for each object of a JSON array or of a JSON Lines file.
class JsonTable final : public TableSource {
 public:
  /// `lines` has the line of each row, or nothing if the rows were one array.
  JsonTable(const Path& file, Json::array_t rows, std::vector<Index> lines = {})
      : TableSource(file), rows_(std::move(rows)), lines_(std::move(lines)) {
    Names names;
    for (Index row = 0; row < size(); ++row) {
      const Json& object = rows_[to_size(row)];
      if (!object.is_object()) fail(where(row), ": a row must be a JSON object, got ", object.type_name());
      add_names(object, "", names);
    }
    for (const auto& [key, name] : names) {
      // Where other rows have objects, `null` or `[]` is no column of its own.
      const auto below = names.lower_bound(key + ".");
      const bool has_parts = below != names.end() && below->first.starts_with(key + ".");
      if (name.has_text || !has_parts) columns.push_back(name.spelling);
    }
  }

  Index size() const override { return std::ssize(rows_); }

  TableCell cell(Index row, std::size_t column) const override {
    return JsonCellFinder(*this, row, columns[column]).find_in(rows_[to_size(row)]);
  }

  std::string where(Index row) const override {
    if (lines_.empty()) return to_text(path.string(), ": item ", row + 1);
    return to_text(path.string(), ": line ", lines_[to_size(row)]);
  }

 private:
  struct Name {
    std::string spelling;
    bool has_text = false;
  };
  using Names = std::map<std::string, Name>;  // by `column_key`

  // A name repeats the keys above it, so without a limit the names could take far more memory than the file.
  static constexpr std::size_t longest_name = 256;

  static void add_names(const Json& value, const std::string& name, Names& names) {
    if (value.is_object()) {
      for (auto member = value.begin(); member != value.end(); ++member) {
        const std::string inner = name + (name.empty() ? "" : ".") + std::string(trim_blanks(member.key()));
        if (inner.size() <= longest_name) add_names(*member, inner, names);
      }
    } else if (value.is_array() && !value.empty()) {
      bool has_seen_text = false;
      for (const Json& item : value) {
        if (item.is_structured() || !std::exchange(has_seen_text, true)) add_names(item, name, names);
      }
    } else {
      names.try_emplace(column_key(name), Name{name}).first->second.has_text |= !value.empty();
    }
  }

  Json::array_t rows_;
  std::vector<Index> lines_;
};

}  // namespace heed::detail
