#include "heed/text/token_batch.hpp"

#include "text/stages.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

template <class T>
Ids flat(const Tensor<T>& values) {
  return {values.data(), values.data() + values.numel()};
}

}  // namespace

TEST_CASE("prepare: options choose which lists are filled") {
  const Tokenizer bert = tiny("bert");
  const Encoding plain = bert.prepare("the a");
  CHECK(spelled(bert, plain.ids) == "[start]|the|a|[end]");
  CHECK(plain.sequence == Ids{-1, 0, 0, -1});
  CHECK((plain.offsets.empty() && plain.words.empty() && plain.overflow.empty()));
  CHECK(bert.prepare_pair("the", "a", {.add_special_tokens = false}).type_ids == Ids{0, 1});
  CHECK(bert.find("the") == plain.ids[1]);
  CHECK(!bert.find("absent"));
}

TEST_CASE("prepare: windows overlap by the stride and reach the end") {
  const Tokenizer bert = tiny("bert");
  const Encoding encoding = bert.prepare("a c d e f g", {.max_length = 5, .stride = 1, .overflow = true});
  CHECK(spelled(bert, encoding.ids) == "[start]|a|c|d|[end]");
  REQUIRE(encoding.overflow.size() == 2);
  CHECK(spelled(bert, encoding.overflow[0].ids) == "[start]|d|e|f|[end]");
  CHECK(spelled(bert, encoding.overflow[1].ids) == "[start]|f|g|[end]");
  const Encoding pair = bert.prepare_pair("a b c", "d e", {.max_length = 6, .truncation = Truncation::only_first});
  CHECK(spelled(bert, pair.ids) == "[start]|a|[end]|d|e|[end]");
}

TEST_CASE("prepare: a limit that cannot be met is an error") {
  const Tokenizer bert = tiny("bert");
  CHECK_ERROR("max_length must be 0 or hold the 2 special tokens, got 1", bert.prepare("a", {.max_length = 1}));
  CHECK_ERROR("got -3", bert.prepare("a", {.max_length = -3}));
  CHECK_ERROR("below the 2 tokens of a window, got 2",
              bert.prepare("a b c", {.max_length = 4, .stride = 2, .overflow = true}));
  const PrepareOptions only_second{.max_length = 4, .truncation = Truncation::only_second};
  CHECK_ERROR("only_second needs a pair", bert.prepare("a b c", only_second));
  CHECK_ERROR("more than the 3 tokens that exceed max_length, got 1", bert.prepare_pair("a b c", "d", only_second));
}

TEST_CASE("prepare: a batch gives what its texts give alone") {
  const Tokenizer t5 = tiny("t5");
  Texts texts;
  for (int i = 0; i < 2000; ++i) texts.push_back(to_text("the ", i, " cats don't trust el gato"));
  const Texts others(texts.rbegin(), texts.rend());
  const PrepareOptions options{.max_length = 20, .offsets = true};
  const auto ids = t5.encode_batch(texts);
  const auto singles = t5.prepare_batch(texts, options);
  const auto pairs = t5.prepare_pair_batch(texts, others, options);
  for (std::size_t i = 0; i < texts.size(); i += 37) {
    CHECK(ids[i] == t5.encode(texts[i]));
    CHECK(singles[i] == t5.prepare(texts[i], options));
    CHECK(pairs[i] == t5.prepare_pair(texts[i], others[i], options));
  }
  CHECK(t5.prepare_batch({}).empty());
  CHECK_ERROR("as many first texts as second, got 2000 and 0", t5.prepare_pair_batch(texts, {}));
  texts.back() = "\xFF";
  CHECK_ERROR("prepare: the text must be UTF-8", t5.prepare_batch(texts));
}

TEST_CASE("pad: rows are filled on either side, and padding is known by position") {
  const std::vector<Encoding> encodings = {{.ids = {7, 9, 8}, .type_ids = {0, 1, 1}}, {.ids = {9}}};
  const TokenBatch right = pad(encodings, {.pad_id = 9});
  CHECK(right.ids.shape() == Shape{2, 3});
  CHECK(flat(right.ids) == Ids{7, 9, 8, 9, 9, 9});
  CHECK(flat(right.type_ids) == Ids{0, 1, 1, 0, 0, 0});
  CHECK(flat(right.padding.mask()) == Ids{1, 1, 1, 1, 0, 0});
  const TokenBatch left = pad(encodings, {.left = true});
  CHECK(flat(left.ids) == Ids{7, 9, 8, 0, 0, 9});
  CHECK(flat(left.padding.mask()) == Ids{1, 1, 1, 0, 0, 1});
  CHECK(pad({}).ids.shape() == Shape{0, 0});
  CHECK_ERROR("must have as many type_ids or none, got 2",
              pad(std::vector<Encoding>{{.ids = {1}, .type_ids = {0, 0}}}));
}
