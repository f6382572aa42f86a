#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/io/json.hpp"
#include "heed/text/regex.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

/// A view of one value of a `tokenizer.json`. Its errors give the value's full name, such as `model.merges[3]`.
class Setting {
 public:
  explicit Setting(const Json& file) : file_(&file), value_(&file) {}

  /// A member of an object. One that is absent is null.
  Setting operator[](const std::string& key) const {
    require_that(json().is_object(), "an object");
    if (const auto found = value_->find(key); found != value_->end()) return inner(*found);
    Setting absent = *this;
    absent.absent_key_ = key;
    return absent;
  }

  /// The view of a value that lies somewhere within this one.
  Setting inner(const Json& value) const { return {*file_, value}; }

  std::vector<Setting> items() const {
    require_that(json().is_array(), "a list");
    std::vector<Setting> items;
    items.reserve(value_->size());
    for (const Json& item : *value_) items.push_back(inner(item));
    return items;
  }

  /// The items of a list of two, which `rule` describes.
  std::pair<Setting, Setting> pair(const char* rule) const {
    require_that(json().is_array() && value_->size() == 2, rule);
    return {inner((*value_)[0]), inner((*value_)[1])};
  }

  /// The steps of a stage in order, with each `Sequence` opened. `list` is the member that holds a sequence's steps.
  std::vector<Setting> steps(const char* list) const {
    if (!is_set()) return {};
    if (type() != "Sequence") return {*this};
    std::vector<Setting> all;
    for (const Setting& item : (*this)[list].items()) {
      for (Setting& step : item.steps(list)) all.push_back(std::move(step));
    }
    return all;
  }

  const Json& json() const {
    static const Json null;
    return absent_key_ ? null : *value_;
  }

  bool is_set() const { return !json().is_null(); }
  const std::string& type() const { return (*this)["type"].text(); }

  const std::string& text() const {
    require_that(json().is_string(), "a string");
    const auto& text = value_->get_ref<const std::string&>();
    require_that(valid_utf8_length(text) == text.size(), "UTF-8");
    return text;
  }

  std::string text_or(const char* fallback) const { return is_set() ? text() : fallback; }

  const std::string& character() const {
    require_that(count_characters(text()) == 1, "one character");
    return text();
  }

  Index count() const {
    require_that(json().is_number_integer() && value_->get<Index>() >= 0, "a whole number, 0 or more");
    return value_->get<Index>();
  }

  double number() const {
    require_that(json().is_number(), "a number");
    return value_->get<double>();
  }

  bool flag_or(bool fallback) const {
    if (!is_set()) return fallback;
    require_that(json().is_boolean(), "true or false");
    return value_->get<bool>();
  }

  /// A pattern, which is written `{"Regex": ...}` or `{"String": ...}`.
  Regex pattern() const {
    const Setting regex = (*this)["Regex"];
    return regex.is_set() ? Regex(regex.text()) : Regex::literal((*this)["String"].text());
  }

  /// Fails unless the setting is absent or has the one value that heed implements.
  void implemented_only_as(const Json& value) const {
    if (is_set() && json() != value) not_implemented();
  }

  [[noreturn]] void not_implemented(const char* where = "") const {
    fail(name(), " = ", excerpt(), " is not implemented", where);
  }

  void require_that(bool condition, const char* rule) const {
    if (!condition) fail(name(), " must be ", rule, ", got ", excerpt());
  }

 private:
  Setting(const Json& file, const Json& value) : file_(&file), value_(&value) {}

  // A file has hundreds of thousands of values, so a name is only searched for when an error needs it.
  std::string name() const {
    const std::string path = path_from(*file_).value_or("") + (absent_key_ ? "." + *absent_key_ : "");
    return path.empty() ? "the file" : path.substr(1);
  }

  std::optional<std::string> path_from(const Json& outer) const {
    if (&outer == value_) return "";
    if (!outer.is_structured()) return std::nullopt;
    for (const auto& item : outer.items()) {
      const std::optional<std::string> rest = path_from(item.value());
      if (rest) return outer.is_array() ? to_text('[', item.key(), ']', *rest) : to_text('.', item.key(), *rest);
    }
    return std::nullopt;
  }

  std::string excerpt() const {
    constexpr std::size_t longest = 80;
    const std::string text = json().dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
    return text.size() <= longest ? text : text.substr(0, longest) + "...";
  }

  const Json* file_;
  const Json* value_;  // or, if there is an absent key, the object that lacks it
  std::optional<std::string> absent_key_;
};

}  // namespace heed::detail
