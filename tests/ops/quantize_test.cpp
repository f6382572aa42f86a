#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

constexpr WeightFormat small_formats[] = {WeightFormat::bf16, WeightFormat::int8, WeightFormat::int4};

/// Whole numbers from -`peak` to `peak` - 1, with -`peak` in each group of 32, which makes the group's scale 1.
Tensor<float> whole_groups(Index rows, Index columns, Index peak) {
  Tensor<float> values = randint(-peak, peak, {rows, columns}).to<float>();
  values.slice(1, 0, columns, 32).fill_(-peak);
  return values;
}

/// Inputs whose scale is 1 on any CPU: each group has -127, and no pair adds up to more.
Tensor<float> whole_inputs(Index rows, Index columns) {
  Tensor<float> values = randint(-63, 64, {rows, columns}).to<float>();
  values.slice(1, 0, columns, 32).fill_(-127);
  values.slice(1, 1, columns, 32).fill_(127);
  return values;
}

}  // namespace

TEST_CASE("products with small weights are exact where nothing is rounded, at any size") {
  manual_seed(0);
  const Threads threads(3);
  for (Index round = 0; round < 36; ++round) {
    const WeightFormat format = small_formats[round % 3];
    const auto [count, rows, columns] =
        std::array{randint(0, round < 18 ? 8 : 110, {}).item(), randint(1, round % 4 == 0 ? 700 : 80, {}).item(),
                   randint(1, 200, {}).item()};
    INFO(static_cast<int>(format), " ", count, " ", rows, " ", columns);
    const Tensor<float> weight = whole_groups(rows, columns, format == WeightFormat::int4 ? 8 : 128);
    const Tensor<float> x = whole_inputs(count, columns);
    const Tensor<float> bias = whole_groups(1, rows, 9)[0];
    const Tail<float> tail{.activation = Activation::relu, .residual = whole_groups(count, rows, 9)};
    const Tensor<float> small = quantize(weight, format);
    REQUIRE(equal(linear(x, small, bias, tail), linear(x, weight, bias, tail)));
    const Tensor<Index> ids = randint(0, rows, {2, 3});
    REQUIRE(equal(embedding(ids, small), embedding(ids, weight)));
    REQUIRE(equal(small, weight));
  }
}

TEST_CASE("the largest digits and inputs do not overflow") {
  for (const WeightFormat format : small_formats) {
    Tensor<float> weight = full({3, 64}, format == WeightFormat::int4 ? 7 : 127);
    weight.slice(1, 0, 64, 32).fill_(format == WeightFormat::int4 ? -8 : -128);
    const auto pairs = [](const Tensor<float>& each) { return each.unsqueeze(1).expand({-1, 32, 2}).flatten(1); };
    const Tensor<float> x = pairs(tensor({{127, 0}, {0, -127}, {127, -127}, {0, 0}}));
    CHECK(equal(linear(x, quantize(weight, format)), linear(x, weight)));
    const Tensor<float> large = pairs(tensor({{127, 127}, {-127, -127}}));  // Some CPUs take these at half the scale.
    CHECK_CLOSE(linear(large, quantize(weight, format)), linear(large, weight), 0.008);
  }
}

TEST_CASE("several linears of one input equal one after another, in any mix of formats") {
  manual_seed(0);
  const Threads threads(3);
  const auto format = [] { return static_cast<WeightFormat>(randint(0, 4, {}).item()); };
  for (Index round = 0; round < 32; ++round) {
    const Index count = std::array{0, 1, 2, 5, 16, 23, 70, 3}[to_size(round / 4)];
    const auto weight = [&](Index rows) {
      return quantize(whole_groups(rows, 300, 8), round % 2 == 0 ? static_cast<WeightFormat>(round / 2 % 4) : format());
    };
    const Tensor<float> x = whole_inputs(count, 300).requires_grad_();
    const Projection<float> all[]{{weight(250), whole_groups(1, 250, 9)[0], {.activation = Activation::relu}},
                                  {weight(7)},
                                  {weight(130), {}, {.residual = whole_groups(count, 130, 9)}}};
    const auto together = linears(x, all);
    for (std::size_t i = 0; i < together.size(); ++i) {
      INFO(round, " ", i);
      const Tensor<float> alone = linear(x, all[i].weight, all[i].bias, all[i].tail);
      REQUIRE(equal(together[i], alone));
      sum(alone).backward();
      const Tensor<float> expected = take_gradients<float>({x});
      sum(together[i]).backward();
      REQUIRE(equal(take_gradients<float>({x}), expected));
    }
  }
  CHECK_ERROR("needs a weight [out, in], got [2, 3] and [4, 5]",
              linears<float>(ones({2, 3}), {{ones({4, 3})}, {ones({4, 5})}}));
}

TEST_CASE("rounding errors are those of the format, and NaN is not lost") {
  manual_seed(0);
  const Tensor<float> weight = randn({64, 256}) * 0.02;
  for (const auto& [format, limit] :
       {std::pair(WeightFormat::bf16, 0.002), {WeightFormat::int8, 0.0055}, {WeightFormat::int4, 0.085}}) {
    CHECK(std::sqrt(mean(square(quantize(weight, format) - weight)).item()) < 0.02 * limit);
    CHECK(all(quantize(zeros({2, 40}), format) == 0));
    Tensor<float> spoilt = ones({2, 40});
    spoilt[1][5].fill_(std::nan(""));
    CHECK(equal(isnan(linear(spoilt, quantize(ones({1, 40}), format))), tensor<bool>({{false}, {true}})));
    CHECK(equal(isnan(linear(ones({1, 40}), quantize(spoilt, format))), tensor<bool>({{false, true}})));
  }
}

TEST_CASE("a small weight is a constant that gradients pass by") {
  manual_seed(0);
  Tensor<float> small = quantize(randn({5, 40}), WeightFormat::int4);
  const Tensor<float> x = randn({3, 40}).requires_grad_();
  sum(linear(x, small)).backward();
  CHECK_CLOSE(x.grad(), sum(small, 0, true).expand({3, 40}), 1e-5);
  CHECK_ERROR("a quantised tensor cannot learn", small.requires_grad_());
  CHECK_ERROR("cannot change one that is quantised", small.fill_(0));
  CHECK_ERROR("expected a matrix, got shape [3]", quantize(ones({3}), WeightFormat::int8));
}
