#include "heed/io.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

struct Tied {
  nn::Embedding<float> embed{5, 4};
  nn::Sequential<float> body{nn::Linear<float>{4, 4}, nn::ReLU{}, nn::Dropout{0.5},
                             [](const Tensor<float>& x) { return x * 2; }};
  nn::Linear<float> head{4, 5, {.bias = false}};

  Tied() { head.weight = embed.weight; }

  static void members(auto& self, auto&& visit) {
    visit("embed", self.embed);
    visit("body", self.body);
    visit("head", self.head);
  }

  Tensor<float> operator()() const { return head(body(embed(arange(5)))); }
};

}  // namespace

TEST_CASE("a summary lists each tensor once, with its ties") {
  Tied model;
  nn::freeze(model.body);
  CHECK(nn::summary(model) ==
        "embed.weight   [5, 4]                      20  = head.weight\n"
        "body.0.weight  [4, 4]                      16  frozen\n"
        "body.0.bias    [4]                          4  frozen\n"
        "total                                      40\n"
        "trainable                                  20\n");
  CHECK_ERROR("parameters<double>(model)", nn::parameters(nn::Linear<double>(1, 1)));
  static_assert(!std::is_copy_constructible_v<Tied> && !std::is_copy_constructible_v<nn::Transformer<float>>);
}

TEST_CASE("a model of billions of weights is built and counted without allocating them") {
  const Index before = detail::Arena::global().reserved_bytes();
  const nn::TransformerEncoder<float> model(
      {.d_model = 4096, .heads = 32, .encoder_layers = 40, .dim_feedforward = 16384});
  CHECK(nn::parameter_count(model) == 8'055'201'792);
  CHECK(detail::Arena::global().reserved_bytes() == before);
}

TEST_CASE("eval turns dropout off at any depth, and freezing stops gradients") {
  Tied model;
  CHECK_FALSE(equal(model(), model()));
  nn::eval(model);
  CHECK(equal(model(), model()));
  const Tensor<float>& inner = model.body.layers[0].as<nn::Linear<float>>().weight;
  for (const bool frozen : {true, false}) {
    nn::freeze(model.body, frozen);
    sum(model()).backward();
    CHECK(inner.grad().defined() == !frozen);
  }
  CHECK_ERROR("holds another type", model.body.layers[1].as<nn::Dropout>());
}

TEST_CASE("a tied weight stays one tensor, updated once, after loading and after cloning") {
  Tied original;
  nn::eval(original);
  const TemporaryFolder folder;
  save(original, folder / "tied.safetensors");
  Tied loaded;
  nn::eval(loaded);
  load(loaded, folder / "tied.safetensors");
  Tied cloned = nn::clone(original);
  const Tensor<float> before = original.embed.weight.detach().clone();
  for (Tied* model : {&loaded, &cloned}) {
    CHECK(equal((*model)(), original()));
    CHECK(model->head.weight.is_same(model->embed.weight));
    optim::SGD optimizer(nn::parameters(*model), {.lr = 0.5});
    sum((*model)()).backward();
    optimizer.step();
    CHECK_CLOSE(model->head.weight, before - 0.5 * model->embed.weight.grad(), 1e-6);
  }
  CHECK(equal(original.embed.weight, before));
  CHECK_ERROR("the original has no weight of shape [3, 4]", nn::clone(original.head, {4, 3}));
}

TEST_CASE("layers start with the deviations that they promise") {
  manual_seed(0);
  CHECK(amax(abs(nn::Linear<float>(100, 100).weight)).item() == doctest::Approx(0.1).epsilon(1e-3));
  CHECK(std::sqrt(var(nn::Embedding<float>(100, 100, {.init_std = 3}).weight).item()) ==
        doctest::Approx(3).epsilon(0.02));
  const nn::TransformerEncoder<float> encoder({.d_model = 8, .heads = 2, .encoder_layers = 2});
  CHECK_FALSE(equal(encoder.layers[0].self_attention.query.weight, encoder.layers[1].self_attention.query.weight));
  CHECK_ERROR("the heads must divide the width 10, got 4", nn::MultiheadAttention<float>(10, 4));
}

TEST_CASE("positions are learned or sinusoidal, and have a limit") {
  const nn::PositionalEmbedding<float> fixed(8, 4, {.sinusoidal = true});
  CHECK_CLOSE(fixed(zeros({1, 1, 4}), 3).flatten(), tensor({std::sin(3), std::cos(3), std::sin(0.03), std::cos(0.03)}),
              1e-6);
  CHECK_FALSE(fixed.table.weight.requires_grad());
  const nn::PositionalEmbedding<float> learned(8, 4, {.scale = 2});
  CHECK(equal(learned(zeros({2, 3, 4}))[1], learned.table.weight.slice(0, 0, 3) * 2));
  CHECK_ERROR("there are 8 positions, got a length of 9", learned(zeros({1, 9, 4})));
}
