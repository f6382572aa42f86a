#include "support/checkpoints.hpp"
#include "support/errors.hpp"

using namespace heed;
using namespace heed::testing;

TEST_CASE("prefix cache: it continues as the model does afresh, and computes only what is new") {
  using Prompt = std::vector<Index>;
  for (const char* name : {"gpt2.CausalLM", "llama.CausalLM", "mistral.CausalLM"}) {
    const Pretrained model = TinyCheckpoint(name).load();
    PrefixCache cache(model);
    const auto check = [&](const Prompt& prompt, Index reused, Index beams = 1, Index branches = 1) {
      INFO(name, ", a prompt of ", prompt.size());
      const GenerateOptions options{.max_new_tokens = 4, .beams = beams};
      const Generated expected = model.generate({prompt}, options)[0];
      const std::vector<Generated> found = cache.generate(prompt, options, branches);
      CHECK(std::ssize(found) == branches);
      CHECK(found.back().tokens == expected.tokens);
      CHECK(found.back().score == doctest::Approx(expected.score).epsilon(1e-4));
      CHECK(cache.reused() == reused);
      return expected.tokens;
    };
    Prompt dialogue{5, 9, 3};
    for (const Index id : check(dialogue, 0)) dialogue.push_back(id);
    dialogue.push_back(8);
    check(dialogue, 6);  // The last of the four new tokens was never read.
    check(dialogue, 7, 3);
    check({5, 9, 4, 4}, 2, 1, 3);
    check({5, 9, 4, 4}, 3);
    check({7}, 0, 2, 2);

    const Tensor<float> expected = model({tensor<Index>({7, 11, 6}).unsqueeze(0)})[0][2];
    CHECK(difference(cache.next_logits(Prompt{7, 11, 6}), expected, 1e-4) == "");
    CHECK_ERROR("out of range", cache.next_logits(Prompt{7, 11, 99}));
    CHECK(difference(cache.next_logits(Prompt{7, 11, 6}), expected, 1e-4) == "");
    CHECK(cache.reused() == 0);  // What an error may have left half changed is not used.
  }
}

TEST_CASE("prefix cache: it keeps to the model's positions, and needs a causal model") {
  const Pretrained model = TinyCheckpoint("gpt2.CausalLM").load();
  PrefixCache cache(model);
  CHECK(cache.generate(std::vector<Index>(22, 5), {})[0].tokens.size() == 3);
  CHECK_ERROR("a prompt may have 24 tokens, got 25", cache.generate(std::vector<Index>(25, 5), {}));
  CHECK_ERROR("must have a token", cache.next_logits({}));
  const Pretrained encoder = TinyCheckpoint("bert.MaskedLM").load();
  CHECK_ERROR("needs a causal language model", PrefixCache(encoder));
}
