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
    const Tensor<float> x = whole_groups(count, columns, 127);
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
    const Tensor<float> x = tensor({{127}, {-127}, {0}}).expand({3, 64});
    CHECK(equal(linear(x, quantize(weight, format)), linear(x, weight)));
  }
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
