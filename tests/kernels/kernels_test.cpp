// Each fast kernel against a plain loop, on seeded random sizes that cross its blocks' edges.

#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

Index some(Index low, Index high) { return randint(low, high + 1, {}).item(); }

template <class T>
Tensor<T> plain_product(const Tensor<T>& a, const Tensor<T>& b) {
  const std::vector<T> left = a.to_vector();
  const std::vector<T> right = b.transpose(0, 1).to_vector();
  return detail::generated<T>({a.size(0), b.size(1)}, [&, depth = a.size(1), columns = b.size(1)](Index i) {
    const T* row = left.data() + i / columns * depth;
    return std::inner_product(row, row + depth, right.data() + i % columns * depth, 0.0);
  });
}

/// Either row-major or column-major, inside a wider matrix.
template <class T>
Tensor<T> some_matrix(Index rows, Index columns) {
  const auto whole_numbers = [](Index down, Index across) {
    return randint(-8, 9, {down, across + some(0, 3)}).to<T>().slice(1, 0, across);
  };
  return some(0, 1) == 0 ? whole_numbers(rows, columns) : whole_numbers(columns, rows).transpose(0, 1);
}

}  // namespace

// Small whole numbers are exact in every format, so any difference is a fault.
TEST_CASE_TEMPLATE("products equal the plain loop", T, float, double) {
  manual_seed(1);
  const Threads threads(3);
  const std::vector<Shape> limits{{8, 20, 70}, {110, 70, 140}, {14, 1300, 70}, {8, 20, 2500}};
  for (Index round = 0; round < 48; ++round) {
    const Shape& most = limits[to_size(round / 2) % limits.size()];
    const auto precision = autocast(round % 2 == 0 ? Precision::fp32 : Precision::bf16);
    const Index depth = some(1, most[1]);
    const Tensor<T> a = some_matrix<T>(some(1, most[0]), depth);
    const Tensor<T> b = some_matrix<T>(depth, some(1, most[2]));
    INFO(a.shape(), a.strides(), b.shape(), b.strides());
    REQUIRE(equal(matmul(a, b), plain_product(a, b)));
  }
}

TEST_CASE_TEMPLATE("a few rows times a weight equal the plain loop", T, float, double) {
  manual_seed(6);
  const Threads threads(3);
  for (Index rows = 1; rows <= 34; ++rows) {
    const Index depth = some(150, 500);
    const Tensor<T> x = randint(-8, 9, {rows, depth}).to<T>();
    const Tensor<T> weight = randint(-8, 9, {some(129, 260), depth}).to<T>();
    const Tensor<T> bias = randint(-8, 9, {weight.size(0)}).template to<T>();
    INFO(x.shape(), weight.shape());
    REQUIRE(equal(linear(x, weight, bias), plain_product(x, weight.transpose(0, 1)) + bias));
  }
}

TEST_CASE("bf16 products round their factors where the CPU gains by it") {
  const Tensor<float> x = full({1, 1}, 1 + 1.0 / 1024);
  const auto precision = autocast(Precision::bf16);
  CHECK(matmul(x, ones({1, 1})).item() == (build_info().find("bf16") == std::string::npos ? x.item() : 1));
}

TEST_CASE("float functions are accurate over their whole range") {
  const Tensor<float> x = cat({linspace(-100, 100, 4001), linspace(-3, 3, 4001), tensor({-1e30, 1e30, 1e-30})});
  const auto check = [&](const char* name, auto function) {
    INFO(name);
    Tensor<float> narrow = x.clone().requires_grad_();
    Tensor<double> wide = x.to<double>().requires_grad_();
    sum(function(narrow)).backward();
    sum(function(wide)).backward();
    CHECK_CLOSE(function(narrow.detach()), function(wide.detach()).template to<float>(), 1e-6);
    CHECK_CLOSE(narrow.grad(), wide.grad().to<float>(), 4e-6);
  };
  check("gelu", [](const auto& v) { return gelu(v); });
  check("gelu_tanh", [](const auto& v) { return gelu_tanh(v); });
  check("silu", [](const auto& v) { return silu(v); });
  check("sigmoid", [](const auto& v) { return sigmoid(v); });
  check("tanh", [](const auto& v) { return tanh(v); });
  check("exp", [](const auto& v) { return exp(clamp(v, -200, 80)); });
  CHECK(equal(sqrt(tensor({0, 4, INFINITY})), tensor({0, 2, INFINITY})));
  CHECK(equal(exp(tensor({-INFINITY, 0, 200})), tensor({0, 1, INFINITY})));
  for (const Tensor<float>& y :
       {relu(x * NAN), gelu(x * NAN), sigmoid(x * NAN), tanh(x * NAN), exp(x * NAN), softmax(x * NAN)})
    CHECK(all(isnan(y)));
}

TEST_CASE("strided copies, broadcasts and reductions equal indexing one element at a time") {
  manual_seed(2);
  for (Index round = 0; round < 24; ++round) {
    Shape shape{some(1, 4), some(1, 24), some(1, 24)};
    shape[round % 3] = round < 6 ? some(130, 200) : shape[round % 3];
    const std::vector<Index> order = RandomKey{}.split(round).permutation(3);
    const Tensor<float> x =
        randint(-99, 99, shape).to<float>().permute({order[0], order[1], order[2]}).slice(1, 0, 999, 1 + round % 2);
    const Tensor<float> row = randint(-99, 99, {x.size(0), 1, x.size(2)}).to<float>();
    const Index dim = some(0, 2);
    Tensor<float> sums = zeros(x.shape().with(dim, 1));
    Tensor<float> peaks = full(sums.shape(), -1000);
    std::vector<float> values;
    std::vector<float> totals;
    for (Index i = 0; i < x.numel(); ++i) {
      const Shape at{i / x.shape().numel(1), i / x.size(2) % x.size(1), i % x.size(2)};
      totals.push_back(values.emplace_back(x.at(at)) + row.at(at.with(1, 0)));
      const Shape kept = at.with(dim, 0);
      const Index place = (kept[0] * sums.size(1) + kept[1]) * sums.size(2) + kept[2];
      sums.mutable_data()[place] += values.back();
      peaks.mutable_data()[place] = std::max(peaks.data()[place], values.back());
    }
    INFO(x.shape(), x.strides(), dim);
    CHECK(x.to_vector() == values);
    CHECK((x + row).to_vector() == totals);
    CHECK(scattered(x).to_vector() == values);
    CHECK(equal(sum(x, dim, true), sums));
    CHECK(equal(amax(x, dim, true), peaks));
    CHECK(equal(gather(x, dim, argmax(x, dim, true)), peaks));
  }
}

// One running sum would be off by 1e-2. What is left depends on the registers' width.
TEST_CASE("long sums keep their accuracy") {
  CHECK(sum(full({3'000'001}, 0.1)).item() == doctest::Approx(300'000.1).epsilon(1e-5));
  CHECK_CLOSE(sum(full({300'001, 3}, 0.1), 0), full({3}, 30'000.1), 2e-6);
  CHECK(equal(sum(ones<Index>({3, 5000}), 0), full<Index>({5000}, 3)));
}

TEST_CASE("top-k equals a stable sort") {
  manual_seed(3);
  for (Index round = 0; round < 20; ++round) {
    const std::vector<Index> values = randint(0, 50, {some(1, 900)}).to_vector();
    std::vector<Index> order = arange(std::ssize(values)).to_vector();
    std::ranges::sort(order, {}, [&](Index i) { return std::pair(-values[to_size(i)], i); });
    order.resize(std::min(order.size(), to_size(some(1, round % 2 == 0 ? 30 : 900))));
    CHECK(topk(tensor(values).to<float>(), std::ssize(order)).indices.to_vector() == order);
    CHECK(argmax(tensor(values)).item() == order[0]);
  }
}

TEST_CASE("layer norm and scattered rows equal plain ops on many rows") {
  manual_seed(4);
  const std::vector<Tensor<float>> leaves{randn({40, 100}).requires_grad_(), randn({100}).requires_grad_(),
                                          randn({100}).requires_grad_()};
  const Tensor<Index> ids = randint(0, 40, {500});
  const Tensor<float> weights = randn({500, 100});
  const Tensor<float> fused = layer_norm(embedding(ids, leaves[0]), leaves[1], leaves[2]);
  sum(fused * weights).backward();
  const Tensor<float> gradients = take_gradients(leaves);
  const Tensor<float> x = matmul((ids.unsqueeze(1) == arange(40)).to<float>(), leaves[0]);
  const Tensor<float> plain =
      (x - mean(x, 1, true)) * rsqrt(var(x, 1, {.correction = 0, .keepdim = true}) + 1e-5) * leaves[1] + leaves[2];
  sum(plain * weights).backward();
  CHECK_CLOSE(fused, plain, 1e-5);
  CHECK_CLOSE(gradients, take_gradients(leaves), 1e-4);
}

TEST_CASE("dropout keeps the right share, with no pattern across rows, columns or calls") {
  manual_seed(5);
  const Tensor<float> first = dropout(ones({400, 500}), 0.25);
  CHECK(all((first == 0) | (first == 1 / 0.75)));
  CHECK(mean(first).item() == doctest::Approx(1).epsilon(0.003));
  const Tensor<float> noise = first - 1;  // Its variance is 1/3.
  CHECK(var(mean(noise, 0)).item() * 400 * 3 == doctest::Approx(1).epsilon(0.1));
  CHECK(var(mean(noise, 1)).item() * 500 * 3 == doctest::Approx(1).epsilon(0.1));
  for (const Index dim : {0, 1}) {
    for (const Index lag : {1, 2, 16})
      CHECK(std::abs(mean(noise.slice(dim, lag) * noise.slice(dim, 0, -lag)).item()) < 0.003);
  }
  CHECK(std::abs(mean(noise * (dropout(ones({400, 500}), 0.25) - 1)).item()) < 0.003);
  CHECK(equal(dropout(first, 1), zeros_like(first)));
  CHECK_ERROR("from 0 to 1, got 1.5", dropout(first, 1.5));
}
