#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/data/table_source.hpp"

namespace heed::detail {

/// A folder for each class, and in it a file for each text.
class FolderTable final : public TableSource {
 public:
  explicit FolderTable(const Path& folder) : TableSource(folder) {
    columns = {"text", "label"};
    for (const Path& class_folder : visible_entries(folder)) {
      if (!is_folder(class_folder)) continue;
      require_utf8(class_folder.filename().string(), folder.string(), ": the name of a class's folder");
      for (const Path& file : visible_entries(class_folder)) {
        require(!is_folder(file), file.string(), ": a class's folder must hold only files, got a folder");
        rows_.push_back({file, std::string(trim_blanks(join_lines(read_lines(file))))});
      }
    }
    require(!rows_.empty(), folder.string(), ": expected a folder of text files for each class, got none");
  }

  Index size() const override { return std::ssize(rows_); }

  TableCell cell(Index row, std::size_t column) const override {
    const auto& [file, text] = rows_[to_size(row)];
    return TableCell::of(column == 0 ? text : file.parent_path().filename().string());
  }

  std::string where(Index row) const override { return rows_[to_size(row)].file.string(); }

 private:
  struct Row {
    Path file;
    std::string text;
  };

  // Sorted, and without what macOS and Windows leave in folders.
  static std::vector<Path> visible_entries(const Path& folder) {
    std::vector<Path> entries;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      const std::string name = entry->path().filename().string();
      const bool hidden = name.starts_with('.') || name == "__MACOSX" || name == "Thumbs.db" || name == "desktop.ini";
      if (!hidden) entries.push_back(entry->path());
    }
    require(!error, folder.string(), ": cannot list the folder: ", error.message());
    std::ranges::sort(entries);
    return entries;
  }

  std::vector<Row> rows_;
};

}  // namespace heed::detail
