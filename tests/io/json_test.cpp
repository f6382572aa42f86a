#include "heed/io/json.hpp"

#include <string>

#include "support/errors.hpp"
#include "support/files.hpp"

using namespace heed;

TEST_CASE("json: a file is read, with or without a byte order mark") {
  const testing::TemporaryFolder folder;
  const Json expected = {{"a", {1, 2.5, nullptr}}, {"b", {{"a", "ñ"}}}};
  const std::string text = R"({"a": [1, 2.5, null], "b": {"a": "\u00f1"}})";
  CHECK(read_json(folder.with("plain.json", text)) == expected);
  CHECK(read_json(folder.with("marked.json", "\uFEFF" + text)) == expected);
}

TEST_CASE("json: damage is an error that names the source") {
  CHECK_ERROR("config: not valid JSON: parse error at line 2", parse_json("{\n\"a\": ", "config"));
  for (const char* text : {"", "{} {}", "[1e999]", "\"\xFF\""}) {
    CHECK_ERROR("config: not valid JSON", parse_json(text, "config"));
  }
  CHECK_ERROR("a zero byte at offset 2", parse_json(std::string_view("{}\0}", 4), "config"));
  CHECK_ERROR("config: JSON keys must be distinct, got \"a\" twice",
              parse_json(R"({"a": {"b": 1}, "a": 2})", "config"));
  CHECK_ERROR("absent.json: cannot read", read_json(testing::fixture("absent.json")));
}

TEST_CASE("json: nesting is limited") {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  CHECK(parse_json(nested(max_json_depth), "config").is_array());
  CHECK_ERROR("config: JSON must not nest deeper than 64 levels", parse_json(nested(max_json_depth + 1), "config"));
  CHECK_ERROR("nest deeper", parse_json(nested(1'000'000), "config"));
}
