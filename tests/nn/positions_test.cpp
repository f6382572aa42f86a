#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

TEST_CASE("a window and a bias by distance equal plain attention, across tiles and for single queries") {
  manual_seed(0);
  for (const auto& [queries, keys, window] : std::vector<std::array<Index, 3>>{
           {1, 1, 0}, {1, 77, 0}, {1, 77, 20}, {5, 3, 2}, {40, 300, 0}, {300, 310, 1}, {300, 310, 101}}) {
    INFO(queries, " ", keys, " ", window);
    const std::vector<Tensor<float>> inputs{randn({2, 2, queries, 5}).requires_grad_(),
                                            randn({2, 1, keys, 5}).requires_grad_(),
                                            randn({2, 1, keys, 19}).requires_grad_(), randn({2, 621}).requires_grad_()};
    const AttentionOptions<float> options{.causal = window > 0, .window = window, .distance_bias = inputs[3]};
    const Tensor<float> fused = scaled_dot_product_attention(inputs[0], inputs[1], inputs[2], options);
    sum(sin(fused)).backward();
    const Tensor<float> gradients = take_gradients(inputs);
    const Tensor<float> plain = matmul(attention_weights(inputs[0], inputs[1], options), inputs[2]);
    sum(sin(plain)).backward();
    CHECK_CLOSE(fused, plain, 1e-5);
    CHECK_CLOSE(gradients, take_gradients(inputs), 2e-4);
  }
  const Tensor<float> x = ones({1, 2, 4, 3});
  CHECK_ERROR("positive with a causal mask, got 2", scaled_dot_product_attention(x, x, x, {.window = 2}));
  CHECK_ERROR("distance_bias must be [2, an odd size of at least 7], got [2, 5]",
              scaled_dot_product_attention(x, x, x, {.distance_bias = ones({2, 5})}));
}

TEST_CASE("ALiBi has its paper's slopes, also for heads that are no power of two") {
  CHECK_CLOSE(nn::alibi(4, 1), tensor({{0.25}, {0.0625}, {0.015625}, {0.00390625}}) * tensor({-1, 0, -1}), 1e-7);
  CHECK_CLOSE(nn::alibi(6, 2).select(1, 4).slice(0, 4), tensor({-1, -0.25}), 1e-7);
}

TEST_CASE("a stack with every part passes a gradient check") {
  manual_seed(0);
  nn::TransformerEncoder<double> body({.d_model = 4,
                                       .heads = 2,
                                       .encoder_layers = 2,
                                       .dim_feedforward = 3,
                                       .activation = Activation::tanh,
                                       .rms_norm = true,
                                       .gated = true,
                                       .window = 3});
  body.positions = {.rotary = nn::Rotary(2),
                    .alibi_heads = 2,
                    .bias = nn::RelativePositionBias<double>(2),
                    .disentangled = nn::DisentangledPositions<double>(4, {.max_distance = 2})};
  nn::tie<double>(body.layers[1], body.layers[0]);
  std::vector<Tensor<double>> inputs = nn::parameters<double>(body);
  inputs.push_back(scattered(randn<double>({3, 4, 4})));
  const GradcheckResult result = gradcheck(
      [&] { return body(inputs.back(), {.padding = Padding::from_lengths({4, 0, 1}, 4), .causal = true}); }, inputs);
  CHECK_MESSAGE(result, result.mismatch);
  CHECK(body.layers[1].self_attention.key.weight.is_same(body.layers[0].self_attention.key.weight));
}

TEST_CASE("rotation and the RMS norm pass gradient checks on scattered and empty inputs") {
  for (const Index tokens : {3, 0}) {
    const std::vector<Tensor<double>> inputs{scattered(randn<double>({tokens, 2, 6})), scattered(randn<double>({6}))};
    const Tensor<double> rotation = nn::Rotary(6).rotation<double>(arange(tokens));
    const GradcheckResult result = gradcheck([&] { return rotate(rms_norm(inputs[0], inputs[1]), rotation); }, inputs);
    CHECK_MESSAGE(result, result.mismatch);
  }
  CHECK_CLOSE(nn::RMSNorm<float>(2)(tensor({1, 7})), tensor({0.2, 1.4}), 1e-6);
}

TEST_CASE("relative positions ignore padding, and continue from a cache") {
  manual_seed(0);
  const auto guard = no_grad();
  nn::TransformerEncoder<float> body({.d_model = 8,
                                      .heads = 4,
                                      .encoder_layers = 2,
                                      .dim_feedforward = 8,
                                      .dropout = 0,
                                      .key_heads = 2,
                                      .head_size = 6,
                                      .window = 4});
  body.positions = {.rotary = nn::Rotary(6), .alibi_heads = 4};
  const Tensor<float> x = randn({1, 7, 8});
  const Tensor<float> whole = body(x, {.causal = true});
  nn::KeyValueCache<float> cache;
  const Padding left = Padding::keeping(arange(6).unsqueeze(0) >= 2);
  const Tensor<float> start =
      body(cat({randn({1, 2, 8}), x.slice(1, 0, 4)}, 1), {.padding = left, .causal = true, .cache = &cache});
  const Tensor<float> middle = body(x.slice(1, 4, 6), {.causal = true, .cache = &cache});
  CHECK_CLOSE(cat({start.slice(1, 2), middle, body(x.slice(1, 6), {.causal = true, .cache = &cache})}, 1), whole, 1e-5);
}
