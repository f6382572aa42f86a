#pragma once

// Which keywords, types and formats of JSON Schema there are rules for.

#include <map>
#include <set>
#include <string>

#include "heed/text/setting.hpp"

namespace heed::detail::grammar {

/// The keywords that restrict values of one type, with that type.
inline const std::map<std::string, std::string>& typed_keywords() {
  static const std::map<std::string, std::string> keywords{
      {"properties", "object"}, {"required", "object"},         {"additionalProperties", "object"},
      {"items", "array"},       {"prefixItems", "array"},       {"minItems", "array"},
      {"maxItems", "array"},    {"pattern", "string"},          {"format", "string"},
      {"minLength", "string"},  {"maxLength", "string"},        {"minimum", "number"},
      {"maximum", "number"},    {"exclusiveMinimum", "number"}, {"exclusiveMaximum", "number"}};
  return keywords;
}

/// Fails on any keyword that could restrict a value and would not be obeyed.
inline void require_known_keywords(const Setting& schema, bool is_root) {
  static const std::set<std::string> notes{"$schema", "$defs",    "definitions", "$comment", "title",    "description",
                                           "default", "examples", "deprecated",  "readOnly", "writeOnly"};
  static const std::set<std::string> alone{"$ref", "anyOf", "allOf", "oneOf", "enum", "const"};
  schema.require_that(schema.json().is_object(), "a schema");
  std::string leader;
  for (const std::string& keyword : alone) {
    if (schema.json().contains(keyword)) leader = keyword;
  }
  for (const auto& item : schema.json().items()) {
    const std::string& keyword = item.key();
    if (notes.contains(keyword) || (keyword == "$id" && is_root)) continue;
    if (keyword == "uniqueItems" && item.value() == false) continue;
    if (!alone.contains(keyword) && keyword != "type" && !typed_keywords().contains(keyword))
      schema[keyword].not_implemented();
    if (item.value().is_null() && keyword != "const") schema[keyword].not_implemented();
    const bool narrows_list = keyword == "type" && (leader == "enum" || leader == "const");
    if (!leader.empty() && keyword != leader && !narrows_list)
      schema[keyword].not_implemented(to_text(" beside ", leader).c_str());
  }
}

/// Those of `type`. Without it, those that other keywords speak of, or else all.
inline std::set<std::string> types_of(const Setting& schema) {
  static const std::set<std::string> all{"null", "boolean", "string", "integer", "number", "array", "object"};
  const Setting given = schema["type"];
  std::set<std::string> types;
  if (!given.is_set()) {
    for (const auto& [keyword, type] : typed_keywords()) {
      if (schema.json().contains(keyword)) types.insert(type);
    }
    return types.empty() ? all : types;
  }
  for (const Setting& type : given.json().is_array() ? given.items() : std::vector{given}) {
    type.require_that(all.contains(type.text()) && types.insert(type.text()).second,
                      "a type of JSON Schema, named once");
  }
  return types;
}

inline std::string pattern_of_format(const Setting& format) {
  const std::string leap_year = R"(([12]\d(0[48]|[2468][048]|[13579][26])|1200|1600|2000|2400|2800))";
  const std::string day = R"(((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31))";
  const std::string date = R"(([12]\d{3}-)" + day + '|' + leap_year + "-02-29)";
  const std::string time = R"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d))";
  const std::map<std::string, std::string> patterns{
      {"date", date},
      {"time", time},
      {"date-time", date + 'T' + time},
      {"uuid", "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"},
      {"email", R"(\w{1,20}([.+-]\w{1,20}){0,2}@([a-z0-9]{1,20}(-[a-z0-9]{1,20})?\.){1,3}[a-z]{2,12})"}};
  if (!patterns.contains(format.text())) format.not_implemented();
  return '^' + patterns.at(format.text()) + '$';
}

}  // namespace heed::detail::grammar
