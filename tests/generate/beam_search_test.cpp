#include <set>

#include "heed/generate.hpp"
#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

using Tokens = std::vector<Index>;

std::vector<Tokens> one_each(const Tokens& tokens) {
  std::vector<Tokens> prompts(tokens.size());
  std::transform(tokens.begin(), tokens.end(), prompts.begin(), [](Index token) { return Tokens{token}; });
  return prompts;
}

struct LanguageModel {
  nn::Embedding<float> embed{4, 8};
  nn::PositionalEmbedding<float> position{16, 8};
  nn::TransformerEncoder<float> body{
      {.d_model = 8, .heads = 2, .encoder_layers = 2, .dim_feedforward = 16, .dropout = 0}};
  nn::Linear<float> head{8, 4, {.init_std = 0.5}};

  /// Without a cache.
  Tensor<float> next_log_probabilities(const Tokens& tokens) const {
    return log_softmax(head(body(position(embed(tensor(tokens).unsqueeze(0))), {.causal = true}))[0][-1]);
  }

  /// `prompts` is padded on the left with -1.
  std::vector<Generated> continue_from(const Tensor<Index>& prompts, const GenerateOptions& options) const {
    const auto guard = no_grad();
    nn::KeyValueCache<float> cache;
    const Tensor<Index> known = prompts.slice(1, 0, -1);
    const Padding padding = Padding::from_ids(known, -1);
    body(position(embed(maximum(known, 0)), padding.positions()),
         {.padding = padding, .causal = true, .cache = &cache});
    const auto step = [&](const Tensor<Index>& last) {
      return head(body(position(embed(last), tensor(cache.lengths()).unsqueeze(1)), {.causal = true, .cache = &cache}));
    };
    return generate(step, cache, one_each(prompts.select(1, -1).to_vector()), options);
  }
};

/// The best sum of log-probabilities among all continuations that end in token 0 or have `room` tokens.
double best_by_trying_all(const LanguageModel& model, Tokens tokens, Index room) {
  const Tensor<float> next = model.next_log_probabilities(tokens);
  double best = room == 1 ? amax(next).item() : next.at({0});
  for (tokens.push_back(1); room > 1 && tokens.back() < 4; ++tokens.back()) {
    best = std::max(best, next.at({tokens.back()}) + best_by_trying_all(model, tokens, room - 1));
  }
  return best;
}

/// A model whose next token depends on the last alone, with these probabilities.
std::vector<Generated> walk(const Tensor<float>& probabilities, const Tokens& starts, const GenerateOptions& options) {
  nn::KeyValueCache<float> cache;
  return generate([&](const Tensor<Index>& last) { return embedding(last, log(probabilities)); }, cache,
                  one_each(starts), options);
}

}  // namespace

TEST_CASE("greedy decoding with a cache equals taking the argmax of the whole model") {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    manual_seed(seed);
    const LanguageModel model;
    Tokens tokens{1, 2};
    for (Index next = 0; tokens.size() < 14 && (next = argmax(model.next_log_probabilities(tokens)).item()) != 0;)
      tokens.push_back(next);
    CHECK(model.continue_from(tensor<Index>({{1, 2}}), {.max_new_tokens = 12, .end_ids = {0}})[0].tokens ==
          Tokens(tokens.begin() + 2, tokens.end()));
  }
}

TEST_CASE("a search wide enough finds the best of all continuations") {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    manual_seed(seed);
    const LanguageModel model;
    const auto found = model.continue_from(tensor<Index>({{3, 1}}),
                                           {.max_new_tokens = 3, .end_ids = {0}, .beams = 40, .length_penalty = 0});
    CHECK(found[0].score == doctest::Approx(best_by_trying_all(model, {3, 1}, 3)).epsilon(1e-5));
  }
}

TEST_CASE("a prompt padded on the left has positions 0 and 1, and continues as it does alone") {
  CHECK(
      equal(Padding::from_ids(tensor<Index>({{-1, -1, -1, 2, 3}}), -1).positions(), tensor<Index>({{0, 0, 0, 0, 1}})));
  for (const Index beams : {1, 2, 3}) {
    manual_seed(static_cast<std::uint64_t>(beams));
    const LanguageModel model;
    const GenerateOptions options{.max_new_tokens = 10, .end_ids = {0}, .beams = beams};
    const auto together =
        model.continue_from(tensor<Index>({{1, 1, 2, 3, 1}, {-1, -1, -1, 2, 3}, {-1, -1, -1, -1, 2}}), options);
    const Generated alone = model.continue_from(tensor<Index>({{2, 3}}), options)[0];
    CHECK(together[1].tokens == alone.tokens);
    CHECK(together[1].score == doctest::Approx(alone.score));
  }
}

TEST_CASE("log-probabilities of -1, -2 and -3 for the end mark score -2") {
  // Token 4 takes the rest of each row's probability, and is suppressed.
  Tensor<float> probabilities = zeros({5, 5});
  for (const Index token : {0, 1, 2}) {
    probabilities[token][token + 1].fill_(std::exp(-1 - token));
    probabilities[token][4].fill_(1 - std::exp(-1 - token));
  }
  const Generated result = walk(probabilities, {0}, {.end_ids = {3}, .suppressed_ids = {4}, .beams = 2})[0];
  CHECK(result.tokens == Tokens{1, 2});
  CHECK(result.score == doctest::Approx(-2));
}

TEST_CASE("sampling follows the probabilities, sharpened by the temperature and cut to the top k") {
  manual_seed(0);
  const auto shares = [](GenerateOptions options) {
    options.max_new_tokens = 1;
    Tensor<float> counts = zeros({3});
    for (const Generated& one : walk(tensor({{0.5F, 0.2F, 0.3F}}), Tokens(10'000, 0), options))
      ++counts.mutable_data()[one.tokens.at(0)];
    return counts / 10'000;
  };
  CHECK_CLOSE(shares({.temperature = 1}), tensor({0.5, 0.2, 0.3}), 0.012);
  CHECK_CLOSE(shares({.temperature = 0.5, .top_k = 2}), tensor({25.0 / 34, 0, 9.0 / 34}), 0.012);
  CHECK(equal(shares({.temperature = 0}), tensor({1, 0, 0})));
  CHECK_ERROR("positive with one beam", shares({.beams = 2, .temperature = 1}));
}

TEST_CASE("beams find what greedy decoding misses, and any end mark stops a sequence") {
  const Tensor<float> probabilities = tensor({{0, 0.6F, 0.4F, 0, 0}, {0, 0.3F, 0.3F, 0.4F, 0}, {0, 0, 0, 0, 1}});
  CHECK(walk(probabilities, {0}, {.end_ids = {3, 4}})[0].tokens == Tokens{1});
  CHECK(walk(probabilities, {0}, {.end_ids = {3, 4}, .beams = 2, .length_penalty = 0})[0].tokens == Tokens{2});
  CHECK(walk(probabilities, {}, {}).empty());
  CHECK_ERROR("beams must be from 1 to 1024, got 0", walk(probabilities, {0}, {.beams = 0}));
  CHECK_ERROR("the model gave NaN", walk(-probabilities, {0}, {}));
}

TEST_CASE("top-p keeps the fewest tokens that reach it, and always one") {
  manual_seed(0);
  for (const auto& [top_p, kept] : {std::pair(0.75, 2U), {0.8, 3U}, {1.0, 4U}, {0.0, 1U}}) {
    std::set<Index> seen;
    for (const Generated& one : walk(tensor({{0.5, 0.25, 0.125, 0.125}}), Tokens(200, 0),
                                     {.max_new_tokens = 1, .temperature = 1, .top_p = top_p}))
      seen.insert(one.tokens.at(0));
    CHECK(seen.size() == kept);
  }
  std::set<Index> seen;
  for (const Generated& one :
       walk(full({1, 200}, 0.005), Tokens(2000, 0), {.max_new_tokens = 1, .temperature = 1, .top_p = 0.5}))
    seen.insert(one.tokens.at(0));
  CHECK(seen.size() == 100);
}

TEST_CASE("a repetition penalty of 2 halves 4 and doubles -4, once, before the user's processors") {
  std::vector<float> seen;
  const LogitsProcessor forbid_best = [&](const Continuation&, std::span<float> scores) {
    seen.assign(scores.begin(), scores.end());
    scores[2] = -std::numeric_limits<float>::infinity();
  };
  nn::KeyValueCache<float> cache;
  const auto results = generate([](const Tensor<Index>&) { return tensor({{4, -4, 3}}); }, cache, {{0, 1, 1}},
                                {.max_new_tokens = 1, .repetition_penalty = 2, .processors = {forbid_best}});
  CHECK(seen == std::vector<float>{2, -8, 3});
  CHECK(results[0].tokens == Tokens{0});
}

TEST_CASE("tokens are streamed, and a sequence stops when it is told to") {
  const Tensor<float> cycle = tensor({{0.1F, 0.8F, 0.1F}, {0.1F, 0.1F, 0.8F}, {0.8F, 0.1F, 0.1F}});
  for (const Index beams : {1, 2}) {
    std::vector<Tokens> streamed(2);
    const auto results =
        walk(cycle, {0, 1},
             {.max_new_tokens = 5,
              .beams = beams,
              .should_stop = [](const Continuation& sequence) { return sequence.tokens.back() == 0; },
              .on_token = [&](Index index, Index token) { streamed[to_size(index)].push_back(token); }});
    CHECK(streamed == std::vector<Tokens>{{1, 2, 0}, {2, 0}});
    CHECK(results[1].tokens == streamed[1]);
  }
  CHECK_ERROR("index 9 is out of range for size 3", walk(cycle, {0}, {.suppressed_ids = {9}}));
}

TEST_CASE("rules leave alone logits that the model keeps") {
  nn::KeyValueCache<float> cache;
  const Tensor<float> kept = tensor({{3, 2, 1}});
  const auto results = generate([&](const Tensor<Index>&) { return kept.detach(); }, cache, {{0}},
                                {.max_new_tokens = 1, .suppressed_ids = {0}});
  CHECK(results[0].tokens == Tokens{1});
  CHECK(results[0].score == doctest::Approx(-std::log(1 + std::exp(-1.0))));
  CHECK(equal(kept, tensor({{3, 2, 1}})));
}
