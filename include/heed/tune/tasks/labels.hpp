#pragma once

// Labels as people write them, and their ids in a model.

#include <charconv>
#include <map>

#include "heed/data/table.hpp"
#include "heed/pretrained/text_model.hpp"

namespace heed::detail {

inline std::optional<Index> whole_number(std::string_view text) {
  Index number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// Each label once: numbers by value, so that 0 to n - 1 are their own ids, and then words by their bytes.
inline std::vector<std::string> distinct_labels(std::vector<std::string> labels) {
  std::ranges::sort(labels, {}, [](const std::string& label) {
    return std::pair(whole_number(label).value_or(std::numeric_limits<Index>::max()), std::string_view(label));
  });
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  return labels;
}

/// Refuses labels that differ only in their letter case: they may be one class or two.
class Spellings {
 public:
  void add(const std::string& label, const Table& table, Index row) {
    const std::string& earlier = first_.try_emplace(lowercase(label), label).first->second;
    if (earlier != label)
      fail(table.where(row), ": the label \"", label, "\" was \"", earlier, "\" before; spell each label one way");
  }

 private:
  std::map<std::string, std::string> first_;
};

/// Finds a label among a model's by its name in any letter case. If those are words, it may also go `by_number`.
class LabelIds {
 public:
  explicit LabelIds(const Pretrained& model, bool by_number = false)
      : source_(model.files().name()), names_(model.labels()) {
    const bool words =
        std::ranges::none_of(names_, [](const std::string& name) { return whole_number(name).has_value(); });
    for (Index id = 0; id < std::ssize(names_); ++id) {
      ids_[lowercase(names_[to_size(id)])] = id;
      if (by_number && words) ids_[std::to_string(id)] = id;
    }
  }

  Index operator()(const std::string& label) const {
    const auto found = ids_.find(lowercase(label));
    if (found == ids_.end())
      fail(source_, ": a label must be one of the model's, ", Json(names_), ", got \"", label, '"');
    return found->second;
  }

 private:
  std::string source_;
  std::vector<std::string> names_;
  std::map<std::string, Index> ids_;
};

}  // namespace heed::detail
