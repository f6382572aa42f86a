#pragma once

// From a JSON schema to rules. Every text of them is valid; not every valid text is one of them.

#include <optional>
#include <set>

#include "heed/constrain/numbers.hpp"
#include "heed/constrain/regex_parser.hpp"
#include "heed/constrain/schema_keywords.hpp"
#include "heed/core/scoped.hpp"

namespace heed {

/// How deep the arrays and objects of a generated value may nest. It is what ends a recursive schema.
inline constexpr Index max_value_depth = 16;
/// How many schemas may lie within each other, counting those that `$ref` leads to.
inline constexpr Index max_schema_depth = 128;

namespace detail::grammar {

class SchemaReader {
 public:
  /// A space may come before the value, as it does after a prompt such as "JSON:".
  static RuleId read(Rules& rules, const Json& schema) {
    require(schema.is_object() || schema.is_boolean(), "a schema must be an object, true or false, got ",
            schema.type_name());
    SchemaReader reader(rules, schema);
    return rules.pair(reader.space_, reader.value(reader.root_, 0));
  }

 private:
  SchemaReader(Rules& rules, const Json& schema) : rules_(rules), root_(schema) {}

  /// An absent schema allows anything.
  RuleId value(const Setting& schema, Index depth) {
    rules_.spend(1);
    const Json* identity = schema.is_set() ? &schema.json() : nullptr;
    const auto [place, is_new] = known_.try_emplace({identity, depth});
    std::optional<RuleId>& rule = place->second;
    if (rule) return *rule;
    require(is_new, "a $ref must not lead back to itself but through an array or an object");
    const Scoped nested(nesting_, nesting_ + 1);
    require(nesting_ <= max_schema_depth, "schemas must nest at most ", max_schema_depth, " deep");
    if (schema.json().is_boolean() && !schema.json().get<bool>()) return rule.emplace(Rules::nothing);
    const bool is_free = !schema.is_set() || schema.json().is_boolean();
    return rule.emplace(described(is_free ? Setting(anything_) : schema, depth));
  }

  RuleId described(const Setting& schema, Index depth) {
    rules_.spend(std::ssize(schema.json()));
    require_known_keywords(schema, &schema.json() == &root_.json());
    if (schema["$ref"].is_set()) return value(target_of(schema["$ref"]), depth);
    if (schema.json().contains("const")) return listed({schema["const"]}, schema);
    if (schema["enum"].is_set()) return listed(schema["enum"].items(), schema);
    std::vector<RuleId> options;
    for (const char* keyword : {"anyOf", "allOf", "oneOf"}) {
      if (!schema[keyword].is_set()) continue;
      const std::vector<Setting> items = schema[keyword].items();
      if (keyword != std::string_view("anyOf") && items.size() != 1)
        schema[keyword].not_implemented(" but for one schema");
      for (const Setting& item : items) options.push_back(value(item, depth));
      return rules_.choice(options);
    }
    for (const std::string& type : types_of(schema)) options.push_back(of_type(type, schema, depth));
    return rules_.choice(options);
  }

  Setting target_of(const Setting& reference) const {
    const std::string& path = reference.text();
    if (!path.starts_with('#') || path.find('%') != std::string::npos) reference.not_implemented();
    const Json* target = nullptr;
    try {
      target = &root_.json().at(Json::json_pointer(path.substr(1)));
    } catch (const Json::exception&) {
      target = nullptr;
    }
    reference.require_that(target != nullptr && !target->is_null(), "the path of a schema within this one");
    return root_.inner(*target);
  }

  RuleId listed(const std::vector<Setting>& values, const Setting& schema) {
    const std::set<std::string> types = types_of(schema);
    std::vector<RuleId> options;
    for (const Setting& item : values) {
      rules_.spend(1);
      const Json& json = item.json();
      const bool is_whole = json.is_number() && std::trunc(json.get<double>()) == json.get<double>();
      if (types.contains(json.type_name()) || (is_whole && types.contains("integer"))) options.push_back(exactly(json));
    }
    return rules_.choice(options);
  }

  RuleId exactly(const Json& json) { return rules_.literal(json.dump(-1, ' ', false, Json::error_handler_t::replace)); }

  RuleId of_type(const std::string& type, const Setting& schema, Index depth) {
    if (type == "null") return rules_.literal("null");
    if (type == "boolean") return rules_.choice({rules_.literal("true"), rules_.literal("false")});
    if (type == "string") return string(schema);
    if (type == "integer" || type == "number") return numbers_.within(range_of(schema), type == "integer");
    if (depth == max_value_depth) return Rules::nothing;
    return type == "array" ? enclosed("[", items(schema, depth + 1), "]")
                           : enclosed("{", members(schema, depth + 1), "}");
  }

  RuleId enclosed(const char* opening, RuleId inner, const char* closing) {
    return rules_.sequence({rules_.literal(opening), inner, rules_.literal(closing)});
  }

  static Index count_or(const Setting& count, Index fallback) { return count.is_set() ? count.count() : fallback; }

  static NumberRange range_of(const Setting& schema) {
    const NumberRange all;
    const auto bound = [&](const char* name, const char* exclusive, double absent) {
      return std::pair(schema[name].is_set() ? schema[name].number() : absent,
                       schema[exclusive].is_set() ? std::nextafter(schema[exclusive].number(), -absent) : absent);
    };
    const auto [minimum, above] = bound("minimum", "exclusiveMinimum", all.low);
    const auto [maximum, below] = bound("maximum", "exclusiveMaximum", all.high);
    return {std::max(minimum, above), std::min(maximum, below)};
  }

  RuleId string(const Setting& schema) {
    const Setting shape = schema[schema["pattern"].is_set() ? "pattern" : "format"];
    if (!shape.is_set()) {
      const Index fewest = count_or(schema["minLength"], 0), most = count_or(schema["maxLength"], unbounded);
      return enclosed("\"", rules_.repeat(character_, fewest, most), "\"");
    }
    for (const char* keyword : {"minLength", "maxLength", "format"}) {
      if (schema[keyword].is_set() && &schema[keyword].json() != &shape.json())
        schema[keyword].not_implemented(" beside a pattern or a format");
    }
    const std::string pattern = schema["pattern"].is_set() ? shape.text() : pattern_of_format(shape);
    if (const auto known = patterns_.find(pattern); known != patterns_.end()) return known->second;
    try {
      return patterns_[pattern] = enclosed("\"", RegexParser::parse(rules_, pattern, in_json_string, true), "\"");
    } catch (const Error& error) {
      shape.not_implemented(to_text(": ", error.what()).c_str());
    }
  }

  RuleId items(const Setting& schema, Index depth) {
    const Index fewest = count_or(schema["minItems"], 0), most = count_or(schema["maxItems"], unbounded);
    if (fewest > most) return Rules::nothing;
    if (most == 0) return Rules::empty;
    std::vector<Setting> first =
        schema["prefixItems"].is_set() ? schema["prefixItems"].items() : std::vector<Setting>();
    if (first.empty()) first.push_back(schema["items"]);
    const Index count = std::min(std::ssize(first), most);
    RuleId rest = rules_.repeat(rules_.pair(comma_, value(schema["items"], depth)), std::max<Index>(fewest - count, 0),
                                most == unbounded ? most : most - count);
    for (Index i = count - 1; i >= 0; --i) {
      rest = rules_.sequence({i == 0 ? Rules::empty : comma_, value(first[to_size(i)], depth), rest});
      if (i >= fewest) rest = rules_.optional(rest);
    }
    return rest;
  }

  /// The required ones come in the order of that list, and then any others of `properties` in that of their names.
  RuleId members(const Setting& schema, Index depth) {
    const Setting properties = schema["properties"].is_set() ? schema["properties"] : Setting(anything_);
    properties.require_that(properties.json().is_object(), "an object");
    const auto member = [&](const std::string& name) {
      const Setting own = properties.json().contains(name) ? properties[name] : schema["additionalProperties"];
      return rules_.sequence({exactly(name), colon_, value(own, depth)});
    };
    std::set<std::string> named;
    std::vector<RuleId> required, optional;
    for (const Setting& name : schema["required"].is_set() ? schema["required"].items() : std::vector<Setting>()) {
      rules_.spend(1);
      if (named.insert(name.text()).second)
        required.push_back(rules_.pair(required.empty() ? Rules::empty : comma_, member(name.text())));
    }
    if (named.empty() && !schema["properties"].is_set()) {
      const RuleId any =
          rules_.sequence({string(Setting(anything_)), colon_, value(schema["additionalProperties"], depth)});
      return rules_.optional(rules_.pair(any, rules_.repeat(rules_.pair(comma_, any), 0, unbounded)));
    }
    for (const auto& property : properties.json().items()) {
      if (!named.contains(property.key())) optional.push_back(member(property.key()));
    }
    RuleId rest = Rules::empty;
    std::vector<RuleId> openings{Rules::empty};
    for (std::size_t i = optional.size(); i-- > 0;) {
      openings.push_back(rules_.pair(optional[i], rest));
      rest = rules_.pair(rules_.optional(rules_.pair(comma_, optional[i])), rest);
    }
    return required.empty() ? rules_.choice(openings) : rules_.pair(rules_.sequence(required), rest);
  }

  Rules& rules_;
  Setting root_;
  Json anything_ = Json::object();
  NumberRules numbers_{rules_};
  RuleId space_ = rules_.optional(rules_.literal(" "));
  RuleId comma_ = rules_.pair(rules_.literal(","), space_);
  RuleId colon_ = rules_.pair(rules_.literal(":"), space_);
  RuleId character_ = in_json_string(rules_, {{0, last_code}});
  std::map<std::pair<const Json*, Index>, std::optional<RuleId>> known_;  // Without a rule while it is being read.
  std::map<std::string, RuleId> patterns_;
  Index nesting_ = 0;
};

}  // namespace detail::grammar
}  // namespace heed
