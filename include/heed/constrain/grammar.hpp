#pragma once

#include <span>

#include "heed/constrain/automaton.hpp"
#include "heed/constrain/schema_reader.hpp"
#include "heed/core/function_ref.hpp"

namespace heed {

/// A set of texts. It never changes, so copies are cheap and threads can share one.
class Grammar {
 public:
  /// One of the texts.
  static Grammar choices(std::span<const std::string> texts) {
    return Grammar("Grammar::choices", [&](Rules& rules) {
      rules.spend(std::ssize(texts));
      std::vector<RuleId> options;
      for (const std::string& text : texts) {
        detail::require_utf8(text, "a choice");
        options.push_back(rules.literal(text));
      }
      return rules.choice(options);
    });
  }

  /// The texts that match the pattern from end to end. A construct that is not implemented is an error.
  static Grammar regex(std::string_view pattern) {
    return Grammar("Grammar::regex", [&](Rules& rules) {
      return detail::grammar::RegexParser::parse(rules, pattern, detail::grammar::in_utf8, /*searches=*/false);
    });
  }

  /// JSON on one line that is valid by the schema. A keyword that is not implemented is an error.
  static Grammar json_schema(const Json& schema) {
    return Grammar("Grammar::json_schema",
                   [&](Rules& rules) { return detail::grammar::SchemaReader::read(rules, schema); });
  }

  /// Whether the text is one of the set.
  bool matches(std::string_view text) const {
    detail::grammar::Automaton automaton(rules_);
    return automaton.distance(automaton.after(automaton.start(root_), text)) == 0;
  }

 private:
  friend class Constraint;
  using Rules = detail::grammar::Rules;
  using RuleId = detail::grammar::RuleId;

  Grammar(const char* operation, FunctionRef<RuleId(Rules&)> build) {
    try {
      Rules rules;
      root_ = build(rules);
      require(root_ != Rules::nothing, "some text must fit, got a grammar that none does");
      root_after_space_ = rules.pair(rules.literal(" "), root_);
      rules_ = std::make_shared<const std::vector<detail::grammar::Rule>>(rules.all());
    } catch (const Error& error) {
      fail(operation, ": ", error.what());
    }
  }

  std::shared_ptr<const std::vector<detail::grammar::Rule>> rules_;
  RuleId root_ = Rules::nothing;
  RuleId root_after_space_ = Rules::nothing;
};

}  // namespace heed
