#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

TEST_CASE("tiled attention equals plain ops, across the edges of its blocks") {
  struct Case {
    Index queries, keys, size, value_size;
    bool causal, masked;
  };
  manual_seed(0);
  for (const Case c : {Case{1, 200, 16, 16, true, false},
                       {70, 97, 5, 70, false, true},
                       {270, 270, 8, 3, true, false},
                       {130, 40, 33, 8, true, true},
                       {17, 0, 4, 4, false, false},
                       {3, 3, 1, 1, false, false}}) {
    INFO(c.queries, " queries, ", c.keys, " keys");
    const std::vector<Tensor<float>> x{randn({1, 2, c.queries, c.size}).requires_grad_(),
                                       randn({1, 1, c.keys, c.size}).requires_grad_(),
                                       randn({1, 1, c.keys, c.value_size}).requires_grad_()};
    const AttentionOptions<float> options{.causal = c.causal,
                                          .allowed = c.masked ? heed::rand({c.queries, c.keys}) < 0.3 : Tensor<bool>()};
    const Tensor<float> plain = matmul(attention_weights(x[0], x[1], options), x[2]);
    const Tensor<float> upstream = randn(plain.shape());
    plain.backward(upstream);
    const Tensor<float> expected = take_gradients(x);
    for (const Precision precision : {Precision::fp32, Precision::bf16}) {
      const auto guard = autocast(precision);
      const double tolerance = precision == Precision::fp32 ? 2e-5 : 0.06;
      const Tensor<float> tiled = scaled_dot_product_attention(x[0], x[1], x[2], options);
      tiled.backward(upstream);
      CHECK_CLOSE(tiled, plain, tolerance);
      CHECK_CLOSE(take_gradients(x), expected, tolerance);
    }
  }
}

TEST_CASE_TEMPLATE("single queries equal plain ops, for any group of heads and parts of the keys", T, float, double) {
  struct Case {
    Index group, keys, size, value_size, window;
  };
  manual_seed(2);
  for (const Case c :
       {Case{1, 0, 4, 4, 0}, {2, 1, 3, 5, 0}, {3, 384, 16, 16, 0}, {4, 385, 9, 15, 0}, {7, 900, 8, 33, 801}}) {
    INFO(c.group, " heads on ", c.keys, " keys");
    const std::vector<Tensor<T>> x{(4 * randn<T>({2, 2 * c.group, 1, c.size})).requires_grad_(),
                                   randn<T>({2, 2, c.keys, c.size}).requires_grad_(),
                                   randn<T>({2, 2, c.keys, c.value_size}).requires_grad_()};
    const AttentionOptions<T> options{
        .causal = true, .window = c.window, .distance_bias = randn<T>({2 * c.group, 2 * c.keys + 1})};
    const Tensor<T> weights = attention_weights(x[0], x[1], options).reshape({2, 2, c.group, c.keys});
    const Tensor<T> plain = matmul(weights, x[2]).reshape({2, 2 * c.group, 1, c.value_size});
    sum(square(plain)).backward();
    const Tensor<T> expected = take_gradients(x);
    const auto attend_on = [&](Index count) {
      const Threads threads(count);
      return scaled_dot_product_attention(x[0], x[1], x[2], options);
    };
    const Tensor<T> fast = attend_on(3);
    sum(square(fast)).backward();
    CHECK_CLOSE(fast, plain, 2e-5);
    CHECK_CLOSE(take_gradients(x), expected, 2e-4);
    CHECK(same_bits(fast, attend_on(1)));
  }
}

TEST_CASE("a cache's rows may differ in length by several parts of the keys") {
  manual_seed(3);
  const auto guard = no_grad();
  const nn::MultiheadAttention<float> attention(12, 4, {.key_heads = 2});
  const Tensor<float> x = randn({2, 801, 12});
  nn::AttentionCache<float> cache;
  const auto feed = [&](const nn::MultiheadAttention<float>& layer, const Tensor<float>& piece,
                        const Padding& padding) {
    const auto packed = nn::Packed<float>::of("test", piece, padding);
    return layer.attend(packed, packed, {.causal = true}, {}, &cache);
  };
  feed(attention, x.slice(1, 0, 800), Padding::from_lengths({800, 0}, 800));
  const Tensor<float> last = feed(attention, x.slice(1, 800), {});
  CHECK_CLOSE(last[0], attention(x, {.causal = true})[0][800], 1e-5);
  CHECK_CLOSE(last[1], attention(x.slice(1, 800))[1][0], 1e-5);
  CHECK_ERROR("it holds keys [heads, size] of [2, 3], got [4, 3]", feed({12, 4}, x, {}));
}

TEST_CASE("attention's backward drops the same weights as its forward, in every block") {
  manual_seed(1);
  const Index length = 270;
  const std::vector<Tensor<float>> x{randn({1, 1, length, 4}).requires_grad_(),
                                     randn({1, 1, length, 4}).requires_grad_()};
  const Tensor<float> identity = eye(length).reshape({1, 1, length, length});  // So that the result is the weights.
  const Tensor<float> dropped = scaled_dot_product_attention(x[0], x[1], identity, {.dropout = 0.25});
  const Tensor<float> upstream = randn(dropped.shape());
  dropped.backward(upstream);
  const Tensor<float> gradients = take_gradients(x);
  CHECK(mean((dropped == 0).to<float>()).item() == doctest::Approx(0.25).epsilon(0.005));
  const Tensor<float> plain = where(dropped == 0, 0, attention_weights(x[0], x[1]) / 0.75);
  plain.backward(upstream);
  CHECK_CLOSE(dropped, plain, 1e-5);
  CHECK_CLOSE(gradients, take_gradients(x), 1e-5);
}

TEST_CASE("a query with every key masked gives zeros and finite gradients, also with weights") {
  const Tensor<float> x = randn({1, 1, 2, 4}).requires_grad_();
  const AttentionOptions<float> options{.allowed = tensor<bool>({{false, false}, {true, true}})};
  for (const Tensor<float>& y : {scaled_dot_product_attention(x, x, x, options), attention_weights(x, x, options)}) {
    CHECK(all(y[0][0][0] == 0));
    sum(square(y)).backward();
    CHECK(all(isfinite(x.grad())));
  }
}

TEST_CASE("the mask [true, false] selects the first key in every interface") {
  const Tensor<bool> mask = tensor<bool>({{true, false}});
  const Tensor<float> values = tensor({10, 20}).reshape({1, 1, 2, 1});
  CHECK(scaled_dot_product_attention(ones({1, 1, 1, 1}), values, values, {.allowed = mask}).item() == 10);

  const nn::MultiheadAttention<float> attention(4, 2);
  const Tensor<float> x = randn({1, 1, 4});
  const Tensor<float> memory = randn({1, 2, 4});
  for (const nn::Masks<float>& masks : {nn::Masks<float>{.allowed = mask},
                                        {.memory_padding = Padding::keeping(mask)},
                                        {.bias = log(mask.to<float>())}}) {
    CHECK_CLOSE(attention(x, memory, masks), attention(x, memory.slice(1, 0, 1)), 1e-6);
    CHECK(equal(attention.weights(x, memory, masks).flatten(), tensor({1, 0, 1, 0})));
  }
}

TEST_CASE("two causal queries over five keys see four and five of them") {
  const Tensor<float> keys = zeros({1, 1, 5, 5});
  const Tensor<float> weights =
      scaled_dot_product_attention(zeros({1, 1, 2, 5}), keys, eye(5).expand(keys.shape()), {.causal = true});
  CHECK_CLOSE(weights[0][0], tensor({{0.25F, 0.25F, 0.25F, 0.25F, 0}, {0.2F, 0.2F, 0.2F, 0.2F, 0.2F}}), 1e-6);
}

TEST_CASE("attention refuses shapes that do not fit") {
  const Tensor<float> x = zeros({2, 2, 3, 4});
  CHECK_ERROR("of one batch and size, got [2, 2, 3, 4] and [2, 2, 3, 5]",
              scaled_dot_product_attention(x, zeros({2, 2, 3, 5}), x));
  CHECK_ERROR("a value for each key", scaled_dot_product_attention(x, x, zeros({2, 2, 4, 4})));
  CHECK_ERROR("allowed must have 2 or 4 dimensions",
              scaled_dot_product_attention(x, x, x, {.allowed = ones<bool>({2, 3, 3})}));
  CHECK_ERROR("a length must be from 0 to 3, got 4", Padding::from_lengths({4}, 3));
  CHECK_ERROR("a padding of [1, 3] does not fit shape [2, 2, 3, 4]", Padding::none(1, 3).pack(x));
}
