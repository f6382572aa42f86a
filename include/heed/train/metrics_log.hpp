#pragma once

#include <vector>

#include "heed/io/json.hpp"

namespace heed::detail {

/// `metrics.jsonl`: a record on each line.
class MetricsLog {
 public:
  /// Keeps the records up to `step`. Later ones, and a line cut off by a crash, are about to be written again.
  MetricsLog(Path path, Index step) : path_(std::move(path)) {
    std::string kept;
    for (const Json& record : step > 0 ? read() : std::vector<Json>()) {
      if (record["step"] <= step) kept += record.dump() + '\n';
    }
    write_file(path_, kept);
    file_ = open_file(path_, "ae");
  }

  void add(const Json& record) {
    const std::string line = record.dump() + '\n';
    require_io(std::fputs(line.c_str(), file_.get()) >= 0 && std::fflush(file_.get()) == 0, path_, "write");
  }

  std::vector<Json> read() const {
    const std::string text = exists(path_) ? read_file(path_) : "";
    std::vector<Json> records;
    for (std::size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string::npos; start = end + 1) {
      const std::string place = to_text(path_.string(), ':', records.size() + 1);
      records.push_back(parse_json(std::string_view(text).substr(start, end - start), place));
      require(records.back().contains("step"), place, ": a record must have a step");
    }
    return records;
  }

 private:
  Path path_;
  File file_;
};

}  // namespace heed::detail
