#pragma once

#include <vector>

#include "heed/io/json.hpp"

namespace heed::detail {

/// `metrics.jsonl`, and its records in memory for the report.
class MetricsLog {
 public:
  /// Keeps the records up to `step`. Later ones, and a line cut off by a crash, are about to be written again.
  MetricsLog(Path path, Index step) : path_(std::move(path)) {
    const std::string text = step > 0 && exists(path_) ? read_file(path_) : "";
    std::size_t kept = 0;
    for (std::size_t end = 0; (end = text.find('\n', kept)) != std::string::npos; kept = end + 1) {
      Json record = parse_json(std::string_view(text).substr(kept, end - kept),
                               to_text(path_.string(), ':', records_.size() + 1));
      require(record.contains("step"), path_.string(), ':', records_.size() + 1, ": a record must have a step");
      if (record["step"] > step) break;
      records_.push_back(std::move(record));
    }
    write_file(path_, std::string_view(text).substr(0, kept));
    file_ = open_file(path_, "ae");
  }

  void add(Json record) {
    const std::string line = record.dump() + '\n';
    require_io(std::fputs(line.c_str(), file_.get()) >= 0 && std::fflush(file_.get()) == 0, path_, "write");
    records_.push_back(std::move(record));
  }

  const std::vector<Json>& records() const { return records_; }

 private:
  Path path_;
  File file_;
  std::vector<Json> records_;
};

}  // namespace heed::detail
