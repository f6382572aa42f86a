#include "heed/text/training.hpp"
#include "support/checkpoints.hpp"
#include "support/errors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

/// Its 11 tokens are fewer than the head's 13, and the third is the end mark.
TextModel tiny_letter_writer(const std::string& name) {
  const std::vector<std::string> letters{"abcdefgh"};
  return {TinyCheckpoint(name).load(), train_character_tokenizer(letters, {.special_tokens = {"[0]", "[1]", "[2]"}})};
}

}  // namespace

TEST_CASE("generate_text: a constraint holds in batches, with beams and samples, up to the model's last position") {
  const detail::Regex reference("\\Aa[b-g]{2,}ha\\z");
  const std::vector<std::string> prompts{"b", "hgfe", "abcdefghabc"};
  for (const char* name : {"gpt2.CausalLM", "llama.CausalLM", "t5.Seq2SeqLM"}) {
    const TextModel writer = tiny_letter_writer(name);
    const TextOptions text{.constraint = Constraint(Grammar::regex("a[b-g]{2,}ha"), writer.tokenizer)};
    for (GenerateOptions options : std::vector<GenerateOptions>{{.max_new_tokens = 5},
                                                                {.max_new_tokens = 9, .beams = 4},
                                                                {.max_new_tokens = 40, .temperature = 9},
                                                                {.max_new_tokens = 7, .temperature = 1, .top_k = 2}}) {
      options.end_ids = {2};
      for (const std::string& result : generate_text(writer, prompts, options, text))
        CHECK_MESSAGE(reference.replace(result, "#") == "#", name, ": ", result);
    }
  }
  const TextModel gpt2 = tiny_letter_writer("gpt2.CausalLM");
  PrefixCache cache(gpt2.model);
  const TextOptions text{.constraint = Constraint(Grammar::regex("[b-g]*aha"), gpt2.tokenizer)};
  const auto branches =
      generate_text(cache, gpt2.tokenizer, std::vector<Index>(22, 5), {.end_ids = {2}, .temperature = 9}, text, 3);
  CHECK(branches == std::vector<std::string>(3, "aha"));
}

TEST_CASE("generate_text: a constraint that cannot be kept is an error, and never a text that does not fit") {
  const TextModel writer = tiny_letter_writer("llama.CausalLM");
  const std::vector<std::string> prompts{"b"};
  const Constraint constraint(Grammar::regex("aaaa"), writer.tokenizer);
  const auto write = [&](GenerateOptions options, std::vector<std::string> stop = {}) {
    options.end_ids = {2};
    return generate_text(writer, prompts, options, {.stop = std::move(stop), .constraint = constraint});
  };
  CHECK_ERROR("needs 4 new tokens, got room for 3", write({.max_new_tokens = 3}));
  CHECK_ERROR("must fit the grammar", write({.max_new_tokens = 0}));
  CHECK_ERROR("other rules", write({.no_repeat_ngram = 2}));
  CHECK_ERROR("must fit the grammar", write({.beams = 2, .no_repeat_ngram = 2}));
  CHECK_ERROR("must fit the grammar", write({.should_stop = [](const Continuation&) { return true; }}));
  CHECK_ERROR("a stop string", write({}, {"a"}));
}
