#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/data/csv_rows.hpp"
#include "heed/data/table_source.hpp"

namespace heed::detail {

/// A token on each line, with its tag last. Each sentence is a row, and a blank line ends it.
class ConllTable final : public TableSource {
 public:
  ConllTable(const Path& file, std::span<const Line> lines) : TableSource(file) {
    columns = {"tokens", "tags"};
    std::vector<std::size_t> widths;
    std::unordered_set<std::string_view> tags;
    for (const Line& line : lines) {
      const Fields fields = split_fields(line.text);
      if (ends_sentence(fields) || may_be_comment(line)) continue;
      widths.push_back(fields.count);
      tags.insert(fields.last);
    }
    const std::size_t width = usual_size(widths, [](std::size_t count) { return count; });

    bool in_sentence = false;
    for (const Line& line : lines) {
      const Fields fields = split_fields(line.text);
      if (ends_sentence(fields)) {
        in_sentence = false;
        continue;
      }
      // "#" can be a token too.
      if (!in_sentence && may_be_comment(line) && (fields.count != width || !tags.contains(fields.last))) continue;
      if (fields.count < 2) fail_at_line(path, line.number, "expected a token and its tag, got one field");
      if (fields.count != width) {
        fail_at_line(path, line.number, "expected ", width, " fields as on most lines, got ", fields.count);
      }
      if (!std::exchange(in_sentence, true)) sentences_.push_back({.line = line.number});
      sentences_.back().tokens.emplace_back(fields.first);
      sentences_.back().tags.emplace_back(fields.last);
    }
    if (width > 2 && !sentences_.empty() && std::ranges::all_of(sentences_, starts_with_number)) {
      fail_at_line(path, sentences_.front().line, "the first field numbers the tokens; delete that column");
    }
  }

  /// Whether the first lines end in tags such as `O` and `B-person`, which no header does.
  static bool recognizes(std::span<const Line> lines) {
    Index tagged = 0, untagged = 0;
    for (const Line& line : lines.first(std::min<std::size_t>(lines.size(), 200))) {
      const Fields fields = split_fields(line.text);
      if (ends_sentence(fields) || may_be_comment(line)) continue;
      const std::string_view tag = fields.last;
      const bool has_prefix = tag.size() > 2 && tag[1] == '-' && (tag[0] == 'B' || tag[0] == 'I' || tag[0] == 'S');
      ++(fields.count > 1 && (tag == "O" || has_prefix) ? tagged : untagged);
      if (tagged == 0) return false;
    }
    return tagged > untagged;
  }

  Index size() const override { return std::ssize(sentences_); }

  TableCell cell(Index row, std::size_t column) const override {
    const Sentence& sentence = sentences_[to_size(row)];
    return {.texts = column == 0 ? sentence.tokens : sentence.tags, .is_list = true};
  }

  std::string where(Index row) const override {
    return to_text(path.string(), ": line ", sentences_[to_size(row)].line);
  }

 private:
  struct Fields {
    std::size_t count = 0;
    std::string_view first{}, last{};
  };

  struct Sentence {
    Index line = 0;
    std::vector<std::string> tokens{}, tags{};
  };

  // Between tabs, a token may hold spaces.
  static Fields split_fields(std::string_view line) {
    line = trim_blanks(line);
    const char separator = line.find('\t') == std::string_view::npos ? ' ' : '\t';
    Fields fields;
    while (!line.empty()) {
      const std::size_t end = std::min(line.find(separator), line.size());
      fields.last = trim_blanks(line.substr(0, end));
      if (fields.count++ == 0) fields.first = fields.last;
      line = trim_blanks(line.substr(end));
    }
    return fields;
  }

  static bool ends_sentence(const Fields& fields) {
    return fields.count == 0 || fields.first.starts_with("-DOCSTART-");
  }
  static bool may_be_comment(const Line& line) { return line.text.starts_with("# "); }
  static bool starts_with_number(const Sentence& sentence) {
    return sentence.tokens.front() == "1" || sentence.tokens.front() == "0";
  }

  std::vector<Sentence> sentences_;
};

}  // namespace heed::detail
