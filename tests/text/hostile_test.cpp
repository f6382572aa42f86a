#include <random>

#include "text/stages.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

const std::string charsmap = "/normalizer/normalizers/0/precompiled_charsmap";

/// The JSON pointers of a value and of all within it. Of a long list or object it takes the first few items.
void collect_pointers(const Json& value, const Json::json_pointer& pointer, Texts& pointers) {
  pointers.push_back(pointer.to_string());
  if (!value.is_structured()) return;
  for (int count = 0; const auto& item : value.items()) {
    if (value.size() < 10 || ++count < 3) collect_pointers(item.value(), pointer / item.key(), pointers);
  }
}

/// Whether the changed tokenizer works. The only other outcome that passes is a `heed::Error`.
bool works_with(const std::string& name, const std::string& pointer, const Json& value) {
  try {
    const Tokenizer tokenizer = tiny(name, pointer, value);
    const Texts texts = stages()["texts"];
    const PrepareOptions options{.match_special_tokens = true, .offsets = true};
    tokenizer.decode(tokenizer.prepare(texts[1], options).ids);
    tokenizer.decode(tokenizer.prepare_pair(texts[2], texts[3], options).ids);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

TEST_CASE("hostile files: errors name the value") {
  CHECK_ERROR("t5: model.unk_id must be an id of the vocabulary, got 9999", tiny("t5", "/model/unk_id", 9999));
  CHECK_ERROR("model.vocab[5] must be a token and its score", tiny("t5", "/model/vocab/5", "a"));
  CHECK_ERROR("model.vocab[5][1] must be a number, got \"low\"", tiny("t5", "/model/vocab/5/1", "low"));
  CHECK_ERROR("post_processor.special_tokens.[end].ids[0] must be an id of the vocabulary",
              tiny("t5", "/post_processor/special_tokens/[end]/ids/0", 1LL << 40));
  CHECK_ERROR("post_processor.single[0].Sequence.id must be A",
              tiny("t5", "/post_processor/single/0/Sequence/id", "B"));
  CHECK_ERROR("post_processor.sep[1] must be a whole number", tiny("roberta", "/post_processor/sep/1", UINT64_MAX));
  CHECK_ERROR("decoder.decoders[0].replacement must be one character",
              tiny("t5", "/decoder/decoders/0/replacement", ""));
  CHECK_ERROR("normalizer.type must be a string, got null", tiny("t5", "/normalizer", Json::object()));
  CHECK_ERROR("\"Fuse\" is not implemented after ByteLevel",
              tiny("gpt2", "/pre_tokenizer/pretokenizers/1/type", "Fuse"));
  CHECK_ERROR("is not implemented after Fuse", tiny("llama2", "/decoder/decoders/3/type", "Replace"));
}

TEST_CASE("hostile files: a damaged charsmap is an error") {
  CHECK_ERROR("precompiled_charsmap must be base64", tiny("t5", charsmap, "a b"));
  CHECK_ERROR("must be a trie of the size that it states", tiny("t5", charsmap, ""));
  CHECK_ERROR("must be a trie of the size that it states", tiny("t5", charsmap, "/P///wAAAAA="));
  CHECK_ERROR("the trie must stay within its 1 units", tiny("t5", charsmap, "BAAAAP////8="));

  const std::string sound = tiny_file("t5")[Json::json_pointer(charsmap)];
  std::mt19937 random(5);
  int refused = 0;
  for (int round = 0; round < 200; ++round) {
    std::string damaged = sound;
    for (int change = 0; change < 20; ++change) damaged[random() % damaged.size()] = "AB/g"[random() % 4];
    refused += works_with("t5", charsmap, damaged) ? 0 : 1;
  }
  CHECK(refused > 0);
  CHECK(refused < 200);
}

TEST_CASE("hostile files: any value of the wrong kind gives an error or a tokenizer that works") {
  const Json values[] = {nullptr, -1, 1LL << 62, "", "\xFF", Json::array(), Json::object()};
  for (const char* name : {"bert", "roberta", "llama2", "deberta"}) {
    Texts pointers;
    collect_pointers(tiny_file(name), Json::json_pointer(), pointers);
    std::size_t refused = 0;
    for (const std::string& pointer : pointers) {
      CAPTURE(pointer);
      for (const Json& value : values) refused += works_with(name, pointer, value) ? 0 : 1;
    }
    CHECK(refused > pointers.size() * std::size(values) / 2);
  }
}
