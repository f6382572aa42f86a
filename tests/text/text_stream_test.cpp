#include "heed/text/text_stream.hpp"

#include <random>

#include "text/stages.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

Texts pieces_of(TextStream stream, const Ids& ids) {
  Texts pieces;
  for (const Index id : ids) pieces.push_back(stream.push(id));
  pieces.push_back(stream.finish());
  return pieces;
}

}  // namespace

TEST_CASE("text stream: the pieces are what the ids add to the prompt's text") {
  std::mt19937 random(6);
  for (const char* name : {"bert", "gpt2", "gpt2 with a prefix", "llama2", "t5", "NFC"}) {
    const Tokenizer tokenizer = tiny(name);
    for (int round = 0; round < 200; ++round) {
      const DecodeOptions options{.skip_special_tokens = round % 2 == 0};
      const Ids prompt = round % 3 == 0 ? Ids{} : tokenizer.prepare(round % 3 == 1 ? "" : "the cat\n🙂").ids;
      Ids ids(random() % 12);
      for (Index& id : ids) id = static_cast<Index>(random() % to_size(tokenizer.size() + 5));

      std::string text = tokenizer.decode(prompt, options);
      for (const std::string& piece : pieces_of(TextStream(tokenizer, prompt, options), ids)) {
        CHECK(detail::valid_utf8_length(piece) == piece.size());
        text += piece;
      }
      ids.insert(ids.begin(), prompt.begin(), prompt.end());
      CAPTURE(spelled(tokenizer, prompt));
      CHECK(text == tokenizer.decode(ids, options));
    }
  }
}

TEST_CASE("text stream: an emoji of several tokens comes once, whole, with its last byte") {
  for (const char* name : {"gpt2", "llama2"}) {
    const Tokenizer tokenizer = tiny(name);
    Ids ids = tokenizer.encode("🦊");
    ids.erase(ids.begin(), ids.end() - 4);
    CHECK(pieces_of(TextStream(tokenizer), ids) == Texts{"", "", "", "🦊", ""});
    CHECK(pieces_of(TextStream(tokenizer, Ids{ids[0], ids[1]}), {ids[2], ids[3]}) == Texts{"", "🦊", ""});
    CHECK(pieces_of(TextStream(tokenizer), {ids[0]}) == Texts{"", "\uFFFD"});
  }
}

TEST_CASE("text stream: a word gets its space only after a prompt") {
  const Tokenizer t5 = tiny("t5");
  const Ids the = {t5.id("▁the")};
  CHECK(pieces_of(TextStream(t5), the) == Texts{"the", ""});
  CHECK(pieces_of(TextStream(t5, the), the) == Texts{" the", ""});
}

TEST_CASE("text stream: an id beyond the vocabulary, as a padded head may give, adds nothing") {
  CHECK(pieces_of(TextStream(tiny("gpt2")), {50'300, -1}) == Texts{"", "", ""});
}
