#include "heed/text/training.hpp"

#include <map>
#include <string>

#include "text/stages.hpp"

using namespace heed;
using namespace heed::testing;

TEST_CASE("training: WordPiece and a BPE with marks give the model inputs of Python's tokenizers") {
  const Texts corpus = {read_file(fixture("text/corpus.txt"))};
  const std::map<std::string, Tokenizer> trained = {
      {"word_piece", train_word_piece_tokenizer(corpus, {.vocabulary_size = 130})},
      {"bpe_marked",
       train_bpe_tokenizer(corpus, {.vocabulary_size = 280, .start_token = "[start]", .end_token = "[end]"})}};
  const Json expected = read_json(fixture("text/trained.json"));
  for (const auto& entry : trained) {
    const Tokenizer& tokenizer = entry.second;
    CHECK(tokenizer.json_text() == read_file(fixture("text/" + entry.first + ".json")));
    for (const Json& example : expected[entry.first]) {
      const auto texts = example["texts"].get<Texts>();
      CAPTURE(texts[0]);
      const PrepareOptions options{.match_special_tokens = true};
      const Encoding input = texts.size() == 1 ? tokenizer.prepare(texts[0], options)
                                               : tokenizer.prepare_pair(texts[0], texts[1], options);
      CHECK(input.ids == example["ids"].get<Ids>());
      CHECK(input.type_ids == example["type_ids"].get<Ids>());
      CHECK(tokenizer.decode(input.ids, {.skip_unknown_token = true}) == example["decoded"].get<std::string>());
    }
  }
}

TEST_CASE("training: WordPiece joins the most frequent pairs, and marks what continues a word") {
  const Texts texts = {"Hug hug pug, mugs"};
  const auto pieces = [&](Index size, const char* text) {
    const Tokenizer tokenizer = train_word_piece_tokenizer(texts, {.vocabulary_size = size});
    CHECK(tokenizer.size() <= size);
    return spelled(tokenizer, tokenizer.encode(text));
  };
  // There are 5 special tokens, 7 characters, and 3 of those again within a word.
  CHECK(pieces(15, "hugs sug") == "h|##u|##g|##s|s|##u|##g");
  CHECK(pieces(16, "hugs sug") == "h|##ug|##s|s|##ug");
  CHECK(pieces(17, "HÚGS, up") == "hug|##s|,|[UNK]");
  CHECK(pieces(8, "hug pug") == "h|##u|##g|[UNK]");
  CHECK(pieces(1000, "mugs") == "mugs");

  const Tokenizer cased = train_word_piece_tokenizer(texts, {.lowercase = false});
  CHECK(spelled(cased, cased.prepare_pair("Hug", "hug").ids) == "[CLS]|Hug|[SEP]|hug|[SEP]");
  CHECK(train_word_piece_tokenizer(Texts{std::string(101, 'a')}).size() == 5);
}

TEST_CASE("training: a BPE may have either mark alone") {
  const Tokenizer t5 = train_bpe_tokenizer({}, {.end_token = "[end]"});
  CHECK(spelled(t5, t5.prepare_pair("a", "b").ids) == "a|[end]|b|[end]");
  const Tokenizer llama = train_bpe_tokenizer({}, {.start_token = "[start]"});
  CHECK(spelled(llama, llama.prepare("a").ids) == "[start]|a");
  CHECK(spelled(llama, llama.encode("a")) == "a");
}

TEST_CASE("training: a mark must be a special token") {
  CHECK_ERROR("train_bpe_tokenizer: end_token must be one of special_tokens, but \"</s>\" is not",
              train_bpe_tokenizer({}, {.end_token = "</s>"}));
  CHECK_ERROR("must be one of special_tokens, but \"[CLS]\" is not",
              train_word_piece_tokenizer({}, {.special_tokens = {"[UNK]", "[SEP]"}}));
  CHECK_ERROR("must hold the 5 fixed tokens, got 4", train_word_piece_tokenizer({}, {.vocabulary_size = 4}));
}
