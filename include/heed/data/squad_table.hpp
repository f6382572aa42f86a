#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/data/json_table.hpp"
#include "heed/data/table_source.hpp"
#include "heed/io/json.hpp"

namespace heed::detail {

/// SQuAD's articles, with a row for each question. The questions of a paragraph share its context.
class SquadTable final : public TableSource {
 public:
  SquadTable(const Path& file, Json::array_t articles) : TableSource(file), articles_(std::move(articles)) {
    columns = {"id", "question", "context", "answers.text", "answers.answer_start"};
    for (std::size_t i = 0; i < articles_.size(); ++i) {
      for (const Json& paragraph : array_in(articles_[i], "paragraphs", i)) {
        for (const Json& question : array_in(paragraph, "qas", i)) rows_.push_back({&paragraph, &question});
      }
    }
  }

  static bool recognizes(const Json::array_t& articles) {
    if (articles.empty() || !articles.front().contains("paragraphs")) return false;
    const Json& paragraphs = articles.front()["paragraphs"];
    return paragraphs.is_array() && (paragraphs.empty() || paragraphs.front().contains("qas"));
  }

  Index size() const override { return std::ssize(rows_); }

  TableCell cell(Index row, std::size_t column) const override {
    const auto& [paragraph, question] = rows_[to_size(row)];
    const std::string& name = columns[column];
    const bool is_impossible = question->contains("is_impossible") && (*question)["is_impossible"] == true;
    if (is_impossible && name.starts_with("answers.")) return {.is_list = true};
    return JsonCellFinder(*this, row, name).find_in(name == "context" ? *paragraph : *question);
  }

  std::string where(Index row) const override {
    const Json& question = *rows_[to_size(row)].question;
    return to_text(path.string(), ": question ", row + 1,
                   question.contains("id") ? " (id " + question["id"].dump() + ")" : "");
  }

 private:
  struct Row {
    const Json* paragraph;
    const Json* question;
  };

  const Json& array_in(const Json& object, const char* key, std::size_t article) const {
    if (object.contains(key) && object[key].is_array()) return object[key];
    fail(path.string(), ": article ", article + 1, ": SQuAD's array \"", key, "\" is missing");
  }

  Json::array_t articles_;
  std::vector<Row> rows_;
};

}  // namespace heed::detail
