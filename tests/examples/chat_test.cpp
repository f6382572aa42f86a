#include "../../examples/chat/calculator.hpp"
#include "../../examples/chat/memory.hpp"
#include "../../examples/chat/passages.hpp"
#include "../../examples/chat/tool_prompts.hpp"
#include "heed/constrain/grammar.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

using namespace heed;
using namespace heed::testing;

TEST_CASE("chat: the calculator is exact") {
  const auto value = [](const std::string& text) {
    return chat::Calculator::written(chat::Calculator::evaluate(text));
  };
  const Grammar calls = Grammar::json_schema(chat::calculator_tool().schema);
  for (const auto& [expression, expected] :
       std::map<std::string, std::string>{{"525.6 * 315 / 3942", "42"},
                                          {"0.1 + 0.2 - 0.3", "0"},
                                          {"010 - 08.50", "1.5"},
                                          {"1 - 2 - 3 * (4 + -5)", "2"},
                                          {"8/4/2", "1"},
                                          {"-2^2", "-4"},
                                          {"2^3^2", "512"},
                                          {"(-2)^-3", "-0.125"},
                                          {"2^64 + 1", "18446744073709551617"},
                                          {"-2/3", "-2/3 = -0.6666666666..."},
                                          {"1/7000", "1/7000 = 0.0001428571428..."}}) {
    CHECK(value(expression) == expected);
    CHECK(calls.matches(Json{{"expression", expression}}.dump()));
  }
  for (const char* expression : {"", "1 +", "(1", "1)", "1.", "two", "1 2"}) {
    CHECK_ERROR("calculator: expected", value(expression));
    CHECK(!calls.matches(Json{{"expression", expression}}.dump()));
  }
  CHECK(chat::calculator_tool().call({{"expression", "6 * 7"}}) == "6 * 7 = 42");
  CHECK(chat::calculator_tool().call({{"expression", "-7"}}).empty());
  CHECK_ERROR("must not be 0", value("1 / (2 - 2)"));
  CHECK_ERROR("must not be 0", value("0^-1"));
  CHECK_ERROR("an exponent must be a whole number", value("2^0.5"));
  CHECK_ERROR("an exponent must be a whole number", value("9^9^9"));
  CHECK_ERROR("at most 4096 bits", value("9^4000"));
  CHECK_ERROR("at most 64 deep", value(std::string(100'000, '(')));
}

TEST_CASE("chat: nothing that is shown can steer a terminal") {
  CHECK(chat::printable("a\x1B]0;b\x07\r\b\x7F\u009B2J\x9B\té\n") == "a]0;b2J\uFFFD\té\n");
  CHECK(chat::printable("a" + detail::to_utf8(0x202E) + "b") == "ab");
  CHECK(chat::shortened("aé", 2) == "a...");
}

TEST_CASE("chat: memory keeps each fact, after a torn write and beside another chat") {
  const TemporaryFolder folder;
  chat::Memory first(folder / "facts"), second(folder / "facts");
  first.add("one");
  second.add("two");
  folder.with("facts", read_file(folder / "facts") + "torn \xC3");
  first.add("three");
  CHECK(chat::Memory(folder / "facts").facts() == std::vector<std::string>{"one", "two", "torn \uFFFD", "three"});
  CHECK(chat::Memory::fact_in("Remember that I swim.") == "I swim.");
  CHECK(!chat::Memory::fact_in("Remember me?"));
  CHECK_ERROR("cannot write", chat::Memory(folder / "absent" / "facts"));
}

TEST_CASE("chat: passages are paragraphs of bounded length, and know their lines") {
  const TemporaryFolder folder;
  CHECK_ERROR("must be text", chat::read_passages(folder.path()));
  std::string sentences, unbroken;
  for (int i = 0; i < 50; ++i) sentences += "A short sentence.\n", unbroken += "東京東京東京";
  folder.with("a.md", "\n# Title\r\n\r\nFirst.\r\n\n\n" + sentences + "\n# Last");
  folder.with("b.txt", unbroken);
  folder.with(".hidden.txt", "No.");
  folder.with("c.bin", "\xFF");
  std::filesystem::create_symlink(folder / "b.txt", folder / "link.txt");
  std::string sources;
  const std::vector<chat::Passage> passages = chat::read_passages(folder.path());
  for (const chat::Passage& passage : passages) sources += passage.source + ' ';
  REQUIRE(sources == "a.md:2 a.md:7 a.md:40 a.md:58 b.txt:1 b.txt:1 ");
  CHECK(passages[0].text == "# Title\n\nFirst.");
  CHECK(passages[4].text + passages[5].text == unbroken);
  folder.with("d.txt", "\xFF");
  CHECK_ERROR("d.txt: the text must be UTF-8", chat::read_passages(folder.path()));
}

TEST_CASE("chat: words decide which tools are offered") {
  const chat::Tool weather{"getWeather", "Tells the forecast for a city.", {}, {}};
  CHECK(chat::names("How is the weather?", weather));
  CHECK(!chat::names("Is the forecast good?", weather));
  CHECK(chat::hints_at("Is the forecast good?", weather));
  CHECK(!chat::hints_at("Tell me a joke for the road.", weather));
  CHECK(chat::hints_at("Halve 6.", chat::calculator_tool()));
}
