#include "heed/constrain/grammar.hpp"

#include <random>

#include "support/errors.hpp"

using namespace heed;

namespace {

/// Patterns and texts over a few characters of each length in UTF-8.
struct RandomPatterns {
  std::mt19937 bits{7};

  std::string any(const std::vector<std::string>& options) { return options[bits() % options.size()]; }

  std::string pattern(int depth) {
    std::string all;
    for (auto parts = 1 + bits() % 3; parts > 0; --parts) {
      all += depth > 0 && bits() % 3 == 0
                 ? any({"(", "(?:"}) + pattern(depth - 1) + any({")", "|)", '|' + pattern(depth - 1) + ')'})
                 : any({"a", "b", "é", "🙂", ".", "\\d", "\\S", "\\s", "[ab]", "[^a]", "[b-東]", "[^é-東1]", "\\x61",
                        "[a-]"});
      all += any({"", "", "", "*", "+", "?", "{2}", "{0,2}", "{2,}", "*?"});
    }
    return all;
  }

  std::string text() {
    std::string all;
    for (auto length = bits() % 6; length > 0; --length) all += any({"a", "a", "b", "1", "é", "東", "🙂", "\n", " "});
    return all;
  }
};

Grammar schema_grammar(const char* schema) { return Grammar::json_schema(Json::parse(schema)); }

/// Checks texts with `|` between them.
void check_texts(const Grammar& grammar, const std::string& fitting, const std::string& others) {
  for (const bool expected : {true, false}) {
    std::istringstream texts(expected ? fitting : others);
    for (std::string text; std::getline(texts, text, '|');) CHECK_MESSAGE(grammar.matches(text) == expected, text);
  }
}

}  // namespace

TEST_CASE("grammar: random patterns match what they do in PCRE2") {
  RandomPatterns random;
  int matched = 0;
  for (int round = 0; round < 200; ++round) {
    const std::string pattern = random.pattern(2);
    const Grammar grammar = Grammar::regex(pattern);
    const detail::Regex reference("\\A#(?:" + pattern + ")\\z");  // It must not match empty text.
    for (int trial = 0; trial < 30; ++trial) {
      const std::string text = random.text();
      const bool expected = reference.replace('#' + text, "").empty();
      CHECK_MESSAGE(grammar.matches(text) == expected, pattern, " on ", text);
      matched += expected ? 1 : 0;
    }
  }
  CHECK(matched > 300);
}

TEST_CASE("grammar: only whole characters match, and classes keep to what all engines agree on") {
  check_texts(Grammar::regex("."), "a|\u0080|\u07FF|\u0800|\uD7FF|\uE000|\U00010000|\U0010FFFF",
              "\n|\x80|\xC0\x80|\xE0\x80\x80|\xED\xA0\x80|\xF4\x90\x80\x80|\xF0\x9F\x99");
  check_texts(Grammar::regex(R"(^[^\d]\W\S$|^x)"), "a-é|x", "٣-a|aéa|a-\u00A0|a-\x1C");
  check_texts(Grammar::regex(R"((?P<a>\u00e9)(?<b>\.)\{)"), "é.{", "éa{");
  check_texts(Grammar::choices(std::vector<std::string>{"a.", "a.b", ""}), "a.||a.b", "a|ab");
}

TEST_CASE("grammar: a construct that is not implemented is an error that names it") {
  CHECK_ERROR("Grammar::regex: looking around is not implemented, got (?=b) at offset 1", Grammar::regex("a(?=b)"));
  for (const auto& [pattern, message] : std::map<std::string, std::string>{{"(a)\\1", "backreference"},
                                                                           {"\\bx", "got \\b"},
                                                                           {"\\p{L}", "got \\p"},
                                                                           {"(?i)a", "flags"},
                                                                           {"a++", "possessive"},
                                                                           {"a**", "must follow"},
                                                                           {"a^", "anchor"},
                                                                           {"(a$)", "anchor"},
                                                                           {"a{2,1}", "{n,m}"},
                                                                           {"a{,2}", "{n,m}"},
                                                                           {"(a", "closed"},
                                                                           {"a)", "close a group"},
                                                                           {"[a", "must not end"},
                                                                           {"a\\", "must not end"},
                                                                           {"[b-a]", "range"},
                                                                           {"[\\d-z]", "range"},
                                                                           {"[[:alpha:]]", "POSIX"},
                                                                           {"[]a]", "escaped"},
                                                                           {"\\x4", "2 hex"},
                                                                           {"\\ud800", "surrogate"},
                                                                           {"(?<a", "name"},
                                                                           {"\xFF", "UTF-8"},
                                                                           {"[^\\s\\S]", "none does"}}) {
    CHECK_ERROR(message.c_str(), Grammar::regex(pattern));
  }
  CHECK_ERROR("none does", Grammar::choices({}));
}

TEST_CASE("grammar: sizes are bounded, and a large count costs nothing until it is reached") {
  CHECK_ERROR("nest at most 64 deep", Grammar::regex(std::string(100'000, '(')));
  CHECK_ERROR("at most 60000 bytes", Grammar::regex("((a{999}){999}){4000000000}"));
  CHECK_ERROR("at most 500000 rules", Grammar::regex(std::string(500'001, 'a')));
  CHECK_ERROR("too ambiguous", Grammar::regex("((a?){9999}){9999}").matches("a"));
  check_texts(Grammar::regex("[ab]*a[ab]{40}c{0,4000000000}"), "ba" + std::string(40, 'b') + "cc",
              std::string(50, 'b'));
  Json chain = {{"$ref", "#/$defs/0"}};
  for (int i = 0; i < 200; ++i) chain["$defs"][std::to_string(i)]["$ref"] = to_text("#/$defs/", i + 1);
  CHECK_ERROR("schemas must nest at most 128 deep", Grammar::json_schema(chain));
}

TEST_CASE("grammar: numbers keep to random bounds") {
  std::mt19937 bits(3);
  const auto random_number = [&] {
    return static_cast<double>(static_cast<int>(bits() % 4001) - 2000) / (bits() % 2 == 0 ? 1 : 100);
  };
  for (int round = 0; round < 24; ++round) {
    const double one = random_number(), other = random_number();
    const double low = std::min(one, other), high = std::max(one, other) + 2;
    const bool whole = round % 2 == 0;
    const Grammar grammar =
        Grammar::json_schema({{"type", whole ? "integer" : "number"}, {"exclusiveMinimum", low}, {"maximum", high}});
    std::vector<double> values{
        low, high, low + 0.01, high + 0.01, std::floor(low), std::floor(low) + 1, std::ceil(high)};
    while (values.size() < 30) values.push_back(random_number());
    for (const double value : values) {
      const std::string text = to_text(value + 0.0);
      const double read = std::stod(text);
      CHECK_MESSAGE(grammar.matches(text) == (low < read && read <= high && (!whole || read == std::trunc(read))), text,
                    " in ", low, " to ", high);
    }
  }
  check_texts(schema_grammar(R"({"type": "number"})"), "0|-0.5|1.250|999999999999999",
              "01|1.|.5|-|+1|1e999|1000000000000000");
}

TEST_CASE("grammar: strings, lists and unions") {
  check_texts(schema_grammar(R"({"type": "string", "minLength": 1, "maxLength": 2})"), R"("🙂é"| "\"\n"|"\u0001")",
              "\"\"|\"abc\"|\"\n\"|\"\\\"|\"\\ud800\"");
  check_texts(schema_grammar(R"({"pattern": "^a\"\\d"})"), R"("a\"1"|"a\"1 and")", R"("a"1"|"ba\"1")");
  check_texts(schema_grammar(R"({"format": "date"})"), R"("2024-02-29"|"1999-12-31")", R"("1900-02-29"|"2023-04-31")");
  check_texts(schema_grammar(R"({"type": ["integer", "null"], "enum": [1, 1.5, "1", null]})"), "1|null", "1.5|\"1\"");
  check_texts(schema_grammar(R"({"anyOf": [{"const": null}, {"allOf": [{"type": "boolean"}]}, false]})"), "null|true",
              "1");
  check_texts(schema_grammar("{}"), R"({"a": [1, {"b":null}], "c":""}|[]|-1)", "{1:2}|[1,]|[1|nul");
}

TEST_CASE("grammar: arrays and objects") {
  check_texts(schema_grammar(R"({"items": {"const": 1}, "minItems": 2, "maxItems": 3})"), "[1,1]|[1, 1, 1]",
              "[]|[1]|[1,1,1,1]");
  check_texts(schema_grammar(R"({"prefixItems": [{"const": 1}, {"const": 2}], "items": false, "minItems": 1})"),
              "[1]|[1,2]", "[]|[2]|[1,2,2]");
  check_texts(schema_grammar(R"({"properties": {"a": {"const": 1}, "b": {"const": 2}, "c": false}})"),
              R"({}|{"a":1}|{"b":2}|{"a": 1, "b": 2})", R"({,"b":2}|{"a":1,}|{"a":2}|{"c":1}|{"a":1,"a":1})");
  check_texts(
      schema_grammar(
          R"({"properties": {"a": true, "b": true}, "required": ["z", "b"], "additionalProperties": {"const": 0}})"),
      R"({"z":0,"b":[]}|{"z":0,"b":1,"a":2})", R"({"z":1,"b":1}|{"b":1})");
  const Grammar tree = schema_grammar(R"({"$ref": "#/$defs/t", "$defs": {"t": {"items": {"$ref": "#/$defs/t"}}}})");
  check_texts(tree, "[[],[[]]]|" + std::string(16, '[') + std::string(16, ']'),
              "[1]|" + std::string(17, '[') + std::string(17, ']'));
}

TEST_CASE("grammar: a keyword that would not be obeyed is an error that says where it is") {
  for (const auto& [schema, message] : std::map<std::string, std::string>{
           {R"({"properties": {"n": {"multipleOf": 3}}})",
            "json_schema: properties.n.multipleOf = 3 is not implemented"},
           {R"({"uniqueItems": true})", "uniqueItems = true"},
           {R"({"oneOf": [{}, {}]})", "oneOf = [{},{}] is not implemented but for one schema"},
           {R"({"enum": [1, 5], "minimum": 2})", "minimum = 2 is not implemented beside enum"},
           {R"({"anyOf": [{}], "type": "null"})", "beside anyOf"},
           {R"({"pattern": "a", "maxLength": 2})", "maxLength = 2 is not implemented beside a pattern"},
           {R"({"pattern": "\\b"})", "this escape is not implemented"},
           {R"({"format": "ipv6"})", "format = \"ipv6\""},
           {R"({"items": [{}]})", "items must be a schema"},
           {R"({"type": "text"})", "type must be a type"},
           {R"({"minLength": -1})", "minLength must be a whole number"},
           {R"({"$ref": "other.json"})", "$ref = \"other.json\""},
           {R"({"$ref": "#/nowhere"})", "$ref must be the path"},
           {R"({"$ref": "#"})", "must not lead back"},
           {R"({"required": ["a"], "properties": {"a": {"$ref": "#"}}})", "none does"},
           {R"({"type": "integer", "minimum": 0.1, "maximum": 0.9})", "none does"},
           {"3", "got number"}}) {
    CHECK_ERROR(message.c_str(), schema_grammar(schema.c_str()));
  }
}
