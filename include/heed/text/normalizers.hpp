#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/text/setting.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

/// The first stage of a tokenizer, which cleans the text.
using Normalizer = std::function<std::string(std::string_view text)>;

inline Normalizer sequence_normalizer(std::vector<Normalizer> steps) {
  return [steps = std::move(steps)](std::string_view text) {
    std::string result(text);
    for (const Normalizer& step : steps) result = step(result);
    return result;
  };
}

inline Normalizer replace_normalizer(const Setting& setting) {
  return [pattern = setting["pattern"].pattern(), content = setting["content"].text()](std::string_view text) {
    return pattern.replace(text, content);
  };
}

inline Normalizer make_normalizer(const Setting& setting) {
  if (!setting.is_set()) return sequence_normalizer({});
  const std::string& type = setting["type"].text();
  if (type == "Lowercase") return lowercase;
  if (type == "Replace") return replace_normalizer(setting);
  if (type != "Sequence") setting["type"].not_implemented();
  std::vector<Normalizer> steps;
  for (const Setting& step : setting["normalizers"].items()) steps.push_back(make_normalizer(step));
  return sequence_normalizer(std::move(steps));
}

}  // namespace heed::detail
