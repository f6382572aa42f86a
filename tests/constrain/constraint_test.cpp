#include <random>

#include "heed/constrain.hpp"
#include "text/stages.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

constexpr Index constrained_end = 3;

/// The tokens that may follow, of a head that is wider than the vocabulary.
Ids allowed_ids(const LogitsProcessor& process, const Tokenizer& tokenizer, const Ids& tokens, Index prompt_length) {
  std::vector<float> scores(to_size(tokenizer.size() + 5));
  process({0, tokens, prompt_length}, scores);
  Ids allowed;
  for (Index id = 0; id < std::ssize(scores); ++id) {
    if (scores[to_size(id)] == 0) allowed.push_back(id);
  }
  return allowed;
}

/// The text that a model adds if it picks at random.
std::string random_constrained_text(const Constraint& constraint, const Tokenizer& tokenizer, Ids tokens, Index room,
                                    std::mt19937& bits) {
  const LogitsProcessor process = constraint.processor({.max_new_tokens = room, .end_ids = {constrained_end}});
  const Ids prompt = tokens;
  while (std::ssize(tokens) - std::ssize(prompt) < room) {
    const Ids allowed = allowed_ids(process, tokenizer, tokens, std::ssize(prompt));
    REQUIRE((allowed[0] >= constrained_end && allowed.back() < tokenizer.size()));
    tokens.push_back(allowed[bits() % allowed.size()]);
    if (tokens.back() == constrained_end) break;
  }
  return tokenizer.decode(tokens).substr(tokenizer.decode(prompt).size());
}

}  // namespace

TEST_CASE("constraint: random choices end in a match within the room, with every kind of tokenizer") {
  std::mt19937 bits(1);
  const std::string pattern = R"((the| cat|東京) [^a]{2,}á+\.)";
  const detail::Regex reference("\\A" + pattern + "\\z");
  for (const char* name : {"gpt2", "gpt2 with a prefix", "llama2", "mistral", "t5", "never"}) {
    const Tokenizer tokenizer = tiny(name);
    const Constraint constraint(Grammar::regex(pattern), tokenizer);
    for (Index round = 0; round < 30; ++round) {
      const Ids prompt = round % 2 == 0 ? Ids{2} : tokenizer.encode("el gato");
      const std::string text = random_constrained_text(constraint, tokenizer, prompt, 9 + round / 2, bits);
      CHECK_MESSAGE(reference.replace(text, "#") == "#", name, ": ", text);
    }
  }
}

TEST_CASE("constraint: characters that are split over tokens come out whole") {
  std::mt19937 bits(2);
  for (const char* name : {"gpt2", "mistral"}) {
    const Tokenizer tokenizer = tiny(name);
    const Constraint constraint(Grammar::regex("[😀-😃]{2}"), tokenizer);
    const std::string text = random_constrained_text(constraint, tokenizer, tokenizer.encode("the"), 8, bits);
    CHECK(detail::Regex("[😀-😃]").replace(text, "#") == "##");
  }
}

TEST_CASE("constraint: JSON is closed in time") {
  std::mt19937 bits(3);
  const Tokenizer tokenizer = tiny("gpt2");
  const Json schema = Json::parse(R"({"required": ["s", "n", "any"],
    "properties": {"s": {"type": "string"}, "n": {"type": "integer", "minimum": 10, "maximum": 20}}})");
  const Constraint constraint(Grammar::json_schema(schema), tokenizer);
  for (Index room = 24; room < 64; ++room) {
    const Json value = Json::parse(random_constrained_text(constraint, tokenizer, {2}, room, bits));
    CHECK((value.at("s").is_string() && value.at("n") >= 10 && value.at("n") <= 20 && value.contains("any")));
  }
}

TEST_CASE("constraint: the room counts tokens, and too little of it is an error") {
  const Tokenizer tokenizer = tiny("gpt2");
  const Constraint constraint(Grammar::choices(Texts{" cat", " cat cat", "[end]"}), tokenizer);
  const auto allowed = [&](GenerateOptions options, const Ids& tokens, std::optional<Index> max_length = {}) {
    options.end_ids = {constrained_end};
    return spelled(tokenizer, allowed_ids(constraint.processor(options, max_length), tokenizer, tokens, 1));
  };
  const Index cat = tokenizer.id("Ġcat");
  CHECK(allowed({.max_new_tokens = 1}, {2}) == "Ġcat");
  CHECK(allowed({}, {2}, 2) == "Ġcat");
  CHECK(allowed({.max_new_tokens = 2}, {2, cat}) == "[end]|Ġcat");
  CHECK(allowed({.max_new_tokens = 2, .forced_last_id = constrained_end}, {2, cat}) == "[end]");
  CHECK(allowed({}, {2}).starts_with("[|"));  // A special token's spelling is text.
  CHECK(allowed({.max_new_tokens = 2, .forced_first_id = 2}, {2, 2}) == "Ġcat");
  CHECK_ERROR("needs 1 new tokens, got room for 0", allowed({}, {2}, 1));
  CHECK_ERROR("needs an end mark", constraint.processor({}));

  std::vector<float> none(to_size(tokenizer.size()), -std::numeric_limits<float>::infinity());
  CHECK_ERROR("other rules", constraint.processor({.end_ids = {3}})({0, Ids{2}, 1}, none));
  const Tokenizer letters = tiny("bert");
  const Constraint unwritable(Grammar::regex("ж"), letters);
  CHECK_ERROR("must be able to write", allowed_ids(unwritable.processor({.end_ids = {3}}), letters, {2}, 1));
}
