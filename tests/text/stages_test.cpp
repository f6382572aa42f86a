#include "text/stages.hpp"

#include <algorithm>
#include <ctime>
#include <random>

using namespace heed;
using namespace heed::testing;

namespace {

/// Checks the lists that the expected encoding has.
void check_lists(const Encoding& encoding, const Json& expected) {
  const Json lists = {{"ids", encoding.ids},
                      {"type_ids", encoding.type_ids},
                      {"offsets", encoding.offsets},
                      {"words", encoding.words},
                      {"sequence", encoding.sequence}};
  for (const auto& list : lists.items()) {
    CAPTURE(list.key());
    if (expected.contains(list.key())) CHECK(list.value().dump() == expected[list.key()].dump());
  }
}

std::string random_text(std::mt19937& random, const Texts& alphabet, std::size_t longest) {
  std::string text;
  for (auto length = random() % longest; length > 0; --length) text += alphabet[random() % alphabet.size()];
  return text;
}

}  // namespace

TEST_CASE("stages: ids, offsets, words and decoded text are those of Python's tokenizers") {
  const Texts texts = stages()["texts"];
  for (const auto& entry : stages()["cases"].items()) {
    CAPTURE(entry.key());
    const Tokenizer tokenizer = tiny(entry.key());
    for (std::size_t i = 0; i < texts.size(); ++i) {
      CAPTURE(texts[i]);
      const Json& expected = entry.value()["results"][i];
      const Encoding encoding = tokenizer.prepare(texts[i], {.match_special_tokens = true, .offsets = true});
      check_lists(encoding, expected);
      for (int pass = 0; pass < 2; ++pass) {  // the second finds its words in the cache
        CHECK(tokenizer.prepare(texts[i], {.match_special_tokens = true}).ids == encoding.ids);
      }
      CHECK(tokenizer.decode(encoding.ids, {.skip_special_tokens = false}) ==
            expected["decoded"][0].get<std::string>());
      CHECK(tokenizer.decode(encoding.ids, {.skip_unknown_token = true}) == expected["decoded"][1].get<std::string>());
    }
  }
}

TEST_CASE("stages: pairs, truncation and overflow are those of Python's tokenizers") {
  const Texts pair = stages()["pair"];
  for (const auto& entry : stages()["cases"].items()) {
    for (const Json& expected : entry.value().value("pairs", Json::array())) {
      CAPTURE(entry.key());
      CAPTURE(expected["max_length"]);
      const Json& windows = expected["windows"];
      const Encoding encoding =
          tiny(entry.key())
              .prepare_pair(pair[0], pair[1],
                            {.max_length = expected["max_length"],
                             .truncation = expected["truncation"] == "only_second" ? Truncation::only_second
                                                                                   : Truncation::longest_first,
                             .stride = expected["stride"],
                             .overflow = windows.size() > 1,
                             .offsets = true});
      check_lists(encoding, windows[0]);
      REQUIRE(encoding.overflow.size() == windows.size() - 1);
      for (std::size_t i = 1; i < windows.size(); ++i) check_lists(encoding.overflow[i - 1], windows[i]);
    }
  }
}

TEST_CASE("stages: the scanners cut as their patterns do, at any length") {
  const Texts alphabet = {"a",      "s", "re", "ll", "'",  "'", " ", " ",  "\n",
                          "\u3000", "7", "٣",  "é",  "東", "!", "¿", "🙂", "\x01"};
  const std::pair<void (*)(std::string_view, detail::Range, std::vector<detail::Range>&), const char*> scanners[] = {
      {detail::scan::cut_like_gpt2, R"('(?:[stmd]|re|ve|ll)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+)"},
      {detail::scan::cut_visible<detail::scan::at_white_space>, R"(\S+)"},
      {detail::scan::cut_visible<detail::scan::at_punctuation>, R"(\p{P}|[^\s\p{P}]+)"}};
  std::mt19937 random(3);
  for (const auto& [scan, pattern] : scanners) {
    const detail::Regex regex(pattern);
    for (int round = 0; round < 1000; ++round) {
      const std::string part = random_text(random, alphabet, 120) + alphabet[random() % alphabet.size()];
      const std::string text = to_text("' ", part, "s");  // what lies around the part must not matter
      std::vector<detail::Range> places;
      scan(text, {2, 2 + part.size()}, places);
      Texts words, matches;
      for (const detail::Range place : places) words.emplace_back(place.of(text));
      regex.split(part, [&](std::string_view match) { matches.emplace_back(match); }, [](std::string_view) {});
      CAPTURE(text);
      REQUIRE(words == matches);
    }
  }
}

TEST_CASE("stages: the cache of words changes no id, also once it is full") {
  const Tokenizer tokenizer = tiny("gpt2");
  std::mt19937 random(4);
  std::string text;
  for (int word = 0; word < 90'000; ++word)
    text.append(" ").append(random_text(random, {"t", "h", "e", "a", "c", "é"}, 26));
  CHECK(tokenizer.encode(text) == tokenizer.prepare(text, {.offsets = true}).ids);
  const Ids two_zeros = tokenizer.encode({"\0\0", 2});
  CHECK(tokenizer.encode({"\0", 1}).size() + 1 == two_zeros.size());
}

TEST_CASE("stages: a word of 100,000 characters takes neither quadratic time nor the stack") {
  for (const char* name : {"bert", "roberta", "llama2", "llama3", "albert", "NFC"}) {
    const Tokenizer tokenizer = tiny(name);
    for (const char* unit : {"th", "\n", " ", "\u0301\u0323", "東", "🇪", "'s", " <new>"}) {
      const auto seconds_for = [&](std::size_t length) {
        std::string text;
        for (std::size_t done = 0; done < length; done += detail::count_characters(unit)) text += unit;
        const std::clock_t start = std::clock();
        tokenizer.decode(tokenizer.prepare(text, {.match_special_tokens = true, .offsets = true}).ids);
        return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
      };
      CAPTURE(name);
      CAPTURE(unit);
      CHECK(seconds_for(100'000) < 60 * seconds_for(5'000) + 0.05);  // quadratic time would give 400 times
    }
  }
}

TEST_CASE("stages: uncased WordPiece drops an accent and keeps its letter") {
  CHECK(tiny("bert").normalize("Gospić") == "gospic");
  CHECK(tiny("bert").encode("Gospić") == tiny("bert").encode("gospic"));
}

TEST_CASE("stages: WordPiece gives one unknown token for a word with an unknown part, or of over 100 characters") {
  const Tokenizer bert = tiny("bert");
  CHECK(spelled(bert, bert.encode("the☃ the")) == "[unk]|the");
  CHECK(bert.encode(std::string(100, 'a')).size() > 1);
  CHECK(spelled(bert, bert.encode(std::string(101, 'a'))) == "[unk]");
}

TEST_CASE("stages: Metaspace's scheme decides which stretches get a space") {
  const auto with_scheme = [](const char* scheme) {
    const Tokenizer tokenizer = tiny("mistral", "/pre_tokenizer/pretokenizers/0/prepend_scheme", scheme);
    return spelled(tokenizer, tokenizer.encode("w[start]y", {.match_special_tokens = true}));
  };
  CHECK(with_scheme("first") == "▁|w|[start]|y");
  CHECK(with_scheme("always") == "▁|w|[start]|▁|y");
  CHECK(with_scheme("never") == "w|[start]|y");
}

TEST_CASE("stages: Unigram breaks a tie as tokenizers does") {
  // The scores are t5-small's, for which tokenizers 0.23 gives this order.
  const Json vocab =
      Json::parse(R"([["▁", -2.0122928619384766], ["-", -5.129043102264404], ["---", -12.130167007446289]])");
  const Tokenizer dashes = Tokenizer::from_json({{"model", {{"vocab", vocab}}}}, "dashes");
  CHECK(spelled(dashes, dashes.encode("▁----------")) == "▁|---|---|-|---");
}

TEST_CASE("stages: Precompiled leaves decomposed Hangul apart, as tokenizers does and SentencePiece does not") {
  CHECK(tiny("t5").normalize("\u1112\u1161\u11AB e\u0301") == "\u1112\u1161\u11AB é");  // the table has a rule for both
}

TEST_CASE("stages: offsets stay true when Precompiled deletes the first character") {
  const Encoding encoding = tiny("t5").prepare("\x1Cthe", {.add_special_tokens = false, .offsets = true});
  CHECK(encoding.offsets.front().first == 1);
  CHECK(encoding.offsets.back().second == 4);
}

TEST_CASE("stages: a typed special token stays text by default, and other added tokens always match") {
  for (const char* name : {"bert", "gpt2", "llama2", "t5"}) {
    CAPTURE(name);
    const Tokenizer tokenizer = tiny(name);
    const Index end = tokenizer.id("[end]");
    CHECK(std::ranges::count(tokenizer.encode("a [end]"), end) == 0);
    CHECK(tokenizer.encode("a [end]", {.match_special_tokens = true}).back() == end);
  }
  const Tokenizer whole_words = tiny("Whitespace");
  CHECK(spelled(whole_words, whole_words.encode("a <new>")) == "a|<new>");
  CHECK(std::ranges::count(whole_words.encode("a<new>"), whole_words.id("<new>")) == 0);
}

TEST_CASE("stages: a file's own truncation and padding are ignored") {
  const std::string text(300, '!');
  CHECK(tiny("bert", "/truncation", {{"max_length", 128}, {"strategy", "LongestFirst"}}).prepare(text).ids.size() ==
        302);
  CHECK(tiny("bert", "/padding", {{"strategy", {{"Fixed", 128}}}}).prepare("!").ids.size() == 3);
  CHECK(tiny("bert").prepare(text, {.max_length = 256}).ids.size() == 256);
}

TEST_CASE("stages: files without a model type load") {
  for (const char* name : {"bert", "gpt2", "t5"}) {
    CHECK(tiny(name, "/model/type", nullptr).encode("the cats") == tiny(name).encode("the cats"));
  }
}
