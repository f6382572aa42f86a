#include <algorithm>
#include <future>
#include <map>
#include <string>
#include <vector>

#include "heed/text/training.hpp"
#include "text/stages.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

Path stored(const std::string& name) { return fixture("text/" + name + ".json"); }

/// The stored BPE tokenizer, with the value at a JSON pointer changed.
Tokenizer edited(const std::string& pointer, const Json& value) {
  Json description = read_json(stored("bpe"));
  description[Json::json_pointer(pointer)] = value;
  return Tokenizer::from_json(description, "edited.json");
}

}  // namespace

TEST_CASE("tokenizer: training writes the stored files, which give the ids of Python's tokenizers") {
  const Texts corpus = {read_file(fixture("text/corpus.txt"))};
  const std::map<std::string, Tokenizer> trained = {
      {"word", train_word_tokenizer(corpus, {.lowercase = true, .strip_punctuation = true})},
      {"character", train_character_tokenizer(corpus, {.special_tokens = {"[unk]"}, .unknown_token = "[unk]"})},
      {"bpe", train_bpe_tokenizer(corpus, {.vocabulary_size = 330})},
      {"bpe_prefix", train_bpe_tokenizer(corpus, {.vocabulary_size = 300, .add_prefix_space = true})}};
  const Json expected = read_json(stored("expected"));
  const TemporaryFolder folder;
  for (const auto& entry : trained) {
    const std::string& name = entry.first;
    CAPTURE(name);
    entry.second.save(folder / name);
    CHECK(read_file(folder / name) == read_file(stored(name)));
    const Tokenizer loaded = Tokenizer::load(stored(name));
    for (const Json& example : expected[name]) {
      const std::string text = example["text"];
      CAPTURE(text);
      CHECK(loaded.encode(text, {.match_special_tokens = true}) == example["ids"].get<Ids>());
    }
  }
}

TEST_CASE("tokenizer: words go by frequency, then by code point") {
  const Tokenizer words = train_word_tokenizer(Texts{"d c  b\tc", "a d\nc"}, {.vocabulary_size = 7});
  CHECK(words.size() == 7);
  CHECK(words.id("[end]") == 3);
  CHECK(words.token(4) == "c");
  CHECK(words.encode("c d a b C") == Ids{4, 5, 6, 1, 1});
  CHECK(words.decode(Ids{2, 4, 1, 5, 3, 0}) == "c [unk] d");
  CHECK(words.decode(Ids{2, 4}, {.skip_special_tokens = false}) == "[start] c");
  CHECK(words.decode(Ids{-1, 4, 7}) == "c");
  CHECK_ERROR("id: the token must be in the vocabulary, got \"b\"", words.id("b"));
  CHECK_ERROR("token: the id must be in [0, 7), got 7", words.token(7));
}

TEST_CASE("tokenizer: lower case and punctuation follow Python's strings") {
  CHECK(Tokenizer::load(stored("word")).normalize("¿ÉL? ¡Don't! ΔΡΟΜΟΣ Σ İ «a»") == "él dont δρομος σ i\u0307 «a»");
  CHECK(train_word_tokenizer({}).normalize("¿ÉL?") == "¿ÉL?");
}

TEST_CASE("tokenizer: characters are code points") {
  const Tokenizer characters = train_character_tokenizer(Texts{"ñ🙂 a\r\n"});
  CHECK(characters.encode("\n\r añ🙂") == Ids{0, 1, 2, 3, 4, 5});
  CHECK(characters.decode(Ids{5, 3, 0}) == "🙂a\n");
  CHECK_ERROR("all text must be in the vocabulary, got \"é\"", characters.encode("aé"));
}

TEST_CASE("tokenizer: a typed special token is ordinary text unless matching is asked for") {
  const Texts texts = {"stop stop stops [end]"};
  CHECK(train_word_tokenizer(texts).encode("[end]") == Ids{1});
  const Tokenizer bpe = train_bpe_tokenizer(texts, {.special_tokens = {"stop", "stop!", "[end]"}});
  const Ids ids = bpe.encode("stop![end]");
  CHECK(std::ranges::min(ids) >= 3);
  CHECK(bpe.decode(ids) == "stop![end]");
  CHECK(bpe.encode("stop![end]stop", {.match_special_tokens = true}) == Ids{1, 2, 0});

  const Index at = Tokenizer::load(stored("bpe")).id("at");
  const Tokenizer reachable = edited("/added_tokens/-", {{"id", at}, {"content", "at"}, {"special", true}});
  CHECK(reachable.encode("at") == Ids{reachable.id("a"), reachable.id("t")});
}

TEST_CASE("tokenizer: invalid UTF-8 is refused going in and repaired coming out") {
  const Tokenizer bpe = Tokenizer::load(stored("bpe"));
  CHECK_ERROR("encode: the text must be UTF-8, got the byte 0xF1 at offset 2", bpe.encode("ni\xF1o"));
  CHECK_ERROR("normalize: the text must be UTF-8", bpe.normalize("\xED\xA0\x80"));
  CHECK_ERROR("train_bpe_tokenizer: texts[1] must be UTF-8", train_bpe_tokenizer(Texts{"a", "\xC3"}));
  Ids cut_short = train_bpe_tokenizer({}).encode("🙂!");
  cut_short.erase(cut_short.begin() + 3);
  CHECK(bpe.decode(cut_short) == "\uFFFD!");
}

TEST_CASE("tokenizer: bad options are named") {
  CHECK_ERROR("train_bpe_tokenizer: vocabulary_size must hold the 260 fixed tokens, got 100",
              train_bpe_tokenizer({}, {.vocabulary_size = 100}));
  CHECK_ERROR("must hold the 4 fixed tokens, got -1", train_word_tokenizer({}, {.vocabulary_size = -1}));
  CHECK_ERROR("unknown_token must be one of special_tokens", train_word_tokenizer({}, {.unknown_token = "?"}));
  CHECK_ERROR("special tokens must be distinct", train_bpe_tokenizer({}, {.special_tokens = {"<s>", "<s>"}}));
  CHECK_ERROR("must not spell one byte, got \"#\"", train_bpe_tokenizer({}, {.special_tokens = {"#"}}));
}

TEST_CASE("tokenizer: old files have merges as strings and no model type") {
  Json model = read_json(stored("bpe"))["model"];
  model.erase("type");
  for (Json& merge : model["merges"]) merge = merge[0].get<std::string>() + " " + merge[1].get<std::string>();
  const std::string text = read_file(fixture("text/corpus.txt"));
  CHECK(edited("/model", model).encode(text) == Tokenizer::load(stored("bpe")).encode(text));
}

TEST_CASE("tokenizer: a token that no merge leads to is used only with ignore_merges") {
  Json model = read_json(stored("bpe"))["model"];
  model["vocab"]["xyz"] = 330;
  CHECK(edited("/model", model).encode("xyz").size() == 3);
  model["ignore_merges"] = true;
  CHECK(edited("/model", model).encode("xyz") == Ids{330});
}

TEST_CASE("tokenizer: what is not implemented is named") {
  CHECK_ERROR("edited.json: normalizer.type = \"Nmt\" is not implemented", edited("/normalizer/type", "Nmt"));
  for (std::string name : {"pre_tokenizer.type", "decoder.type", "post_processor.type", "model.type", "model.dropout",
                           "model.end_of_word_suffix"}) {
    const std::string message = name + " = \"other\" is not implemented";
    std::ranges::replace(name, '.', '/');
    CHECK_ERROR(message.c_str(), edited("/" + name, "other"));
  }
}

TEST_CASE("tokenizer: a damaged file is an error") {
  const TemporaryFolder folder;
  CHECK_ERROR("cut.json: not valid JSON", Tokenizer::load(folder.with("cut.json", "{\"model\":")));
  CHECK_ERROR("deep.json: JSON must not nest", Tokenizer::load(folder.with("deep.json", std::string(100'000, '['))));
  CHECK_ERROR("the file must be an object, got 3", edited("", 3));
  CHECK_ERROR("model.vocab.a must be unique and below", edited("/model/vocab/a", 1'000'000'000'000));
  CHECK_ERROR("must be unique", edited("/model/vocab/a", 0));
  CHECK_ERROR("must be a whole number, 0 or more, got -1", edited("/model/vocab/a", -1));
  CHECK_ERROR("model.merges[2] must be two tokens, got []", edited("/model/merges/2", Json::array()));
  CHECK_ERROR("model.merges[2] must be two tokens that are in the vocabulary", edited("/model/merges/2", "x y"));
  CHECK_ERROR("added_tokens[0].id must be the token's id", edited("/added_tokens/0/id", 9));
  const auto replacing = [](const char* pattern) {
    return edited("/normalizer", detail::describe_replace(pattern, ""));
  };
  CHECK_ERROR("edited.json: cannot compile the pattern (", replacing("("));
  CHECK_ERROR("a pattern must not match empty text, got x*", replacing("x*").encode("a"));
}

TEST_CASE("tokenizer: threads share one") {
  const Tokenizer bpe = Tokenizer::load(stored("bpe"));
  std::string text = read_file(fixture("text/corpus.txt"));
  for (int doubling = 0; doubling < 6; ++doubling) text += text;
  auto other = std::async(std::launch::async, [&] { return bpe.encode(text); });
  const Ids ids = bpe.encode(text);
  CHECK(other.get() == ids);
}
