#pragma once

#include <string>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/io/json.hpp"
#include "heed/text/regex.hpp"

namespace heed::detail {

/// A view of one value of a `tokenizer.json`. Its errors give the value's full name, such as `model.merges[3]`.
class Setting {
 public:
  explicit Setting(const Json& value, std::string name = {}) : value_(&value), name_(std::move(name)) {}

  /// A member of an object. One that is absent is null.
  Setting operator[](const std::string& key) const {
    static const Json absent;
    require_that(value_->is_object(), "an object");
    const auto found = value_->find(key);
    return Setting(found == value_->end() ? absent : *found, name_.empty() ? key : name_ + "." + key);
  }

  std::vector<Setting> items() const {
    require_that(value_->is_array(), "a list");
    std::vector<Setting> items;
    for (const Json& item : *value_) items.emplace_back(item, name_ + "[" + std::to_string(items.size()) + "]");
    return items;
  }

  const Json& json() const { return *value_; }
  bool is_set() const { return !value_->is_null(); }

  const std::string& text() const {
    require_that(value_->is_string(), "a string");
    return value_->get_ref<const std::string&>();
  }

  Index count() const {
    require_that(value_->is_number_integer() && value_->get<Index>() >= 0, "a whole number, 0 or more");
    return value_->get<Index>();
  }

  bool flag_or(bool fallback) const {
    if (!is_set()) return fallback;
    require_that(value_->is_boolean(), "true or false");
    return value_->get<bool>();
  }

  /// A pattern, which is written `{"Regex": ...}` or `{"String": ...}`.
  Regex pattern() const {
    const Setting regex = (*this)["Regex"];
    return regex.is_set() ? Regex(regex.text()) : Regex::literal((*this)["String"].text());
  }

  /// Fails unless the setting is absent or has the one value that heed implements.
  void implemented_only_as(const Json& value) const {
    if (is_set() && *value_ != value) not_implemented();
  }

  [[noreturn]] void not_implemented() const { fail(name_, " = ", excerpt(), " is not implemented"); }

  void require_that(bool condition, const char* rule) const {
    if (!condition) fail(name_.empty() ? "the file" : name_, " must be ", rule, ", got ", excerpt());
  }

 private:
  std::string excerpt() const {
    constexpr std::size_t longest = 80;
    const std::string text = value_->dump(-1, ' ', /*ensure_ascii=*/true);
    return text.size() <= longest ? text : text.substr(0, longest) + "...";
  }

  const Json* value_;
  std::string name_;
};

}  // namespace heed::detail
