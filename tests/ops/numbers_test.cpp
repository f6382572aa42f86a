// Losses, and values at which careless formulas fail.

#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

TEST_CASE("layer norm subtracts the mean before it squares") {
  CHECK_CLOSE(layer_norm(tensor({40000, 40001, 40002, 40003}), ones({4})), tensor({-1.3416, -0.4472, 0.4472, 1.3416}),
              1e-4);
}

TEST_CASE("GELU saturates without NaN") {
  for (const auto function : {gelu_tanh<float>, gelu<float>}) {
    const Tensor<float> x = tensor({12, -14}).requires_grad_();
    const Tensor<float> y = function(x);
    sum(y).backward();
    CHECK(equal(y, tensor({12, 0})));
    CHECK(equal(x.grad(), tensor({1, 0})));
  }
}

TEST_CASE("softmax and its kin survive huge and infinite logits") {
  const Tensor<float> x = tensor({{1e30F, 1e30F, -INFINITY}, {-INFINITY, -INFINITY, -INFINITY}});
  CHECK(equal(softmax(x), tensor({{0.5, 0.5, 0}, {0, 0, 0}})));
  CHECK(equal(logsumexp(x, 1), tensor({1e30, -INFINITY})));
  CHECK(cross_entropy(x[0], zeros<Index>({})).item() == doctest::Approx(std::log(2)));
}

TEST_CASE("with every label ignored, the loss and the gradients are zero") {
  const std::vector<Tensor<float>> x{randn({2, 3}).requires_grad_(), randn({3, 3}).requires_grad_()};
  const Tensor<Index> labels = full<Index>({2}, ignored_label);
  for (const Loss<float>& loss :
       {cross_entropy(linear(x[0], x[1]), labels), linear_cross_entropy(x[0], x[1], {}, labels)}) {
    CHECK(loss.item() == 0);
    CHECK(loss.count == 0);
    loss.backward();
    CHECK(all(take_gradients(x) == 0));
  }
}

TEST_CASE("a label out of range is an error in every form of the loss") {
  const Tensor<float> x = zeros({1, 3});
  const Tensor<Index> label = tensor<Index>({-4});
  const char* message = "a label must be from 0 to 2 or the ignored -1, got -4";
  CHECK_ERROR(message, cross_entropy(x, label, {.ignore_index = -1}));
  CHECK_ERROR(message, cross_entropy_per_label(x, label, {.ignore_index = -1}));
  CHECK_ERROR(message, linear_cross_entropy(x, eye(3), {}, label, {.ignore_index = -1}));
  CHECK_ERROR("got 3", cross_entropy(x, tensor<Index>({3})));
  CHECK_ERROR("mse_loss: the shapes must agree, got [1, 3] and [3]", mse_loss(x, x[0]));
}

TEST_CASE("losses add up by their counts") {
  const Loss<float> both = Loss<float>{full({}, 4), 1} + Loss<float>{full({}, 6), 3};
  CHECK(both.item() == 2.5);
}

TEST_CASE("a label counts as correct only where argmax would pick it") {
  CHECK(cross_entropy(tensor({{1, 1}, {1, 1}, {0, 2}, {3, 2}}), tensor<Index>({0, 1, 1, 1})).correct == 2);
}

TEST_CASE("the fused loss equals the plain one over several chunks, however backward starts") {
  manual_seed(0);
  const std::vector<Tensor<float>> x{randn({700, 4}).requires_grad_(), randn({2100, 4}).requires_grad_(),
                                     randn({2100}).requires_grad_()};
  const Tensor<Index> best = argmax(linear(x[0], x[1], x[2]), 1);
  const Tensor<Index> labels =
      where(heed::rand({700}) < 0.2, ignored_label, where(heed::rand({700}) < 0.5, best, randint(0, 2100, {700})));
  const auto run = [&](const Loss<float>& loss) {
    loss.backward({.retain_graph = true});
    loss.backward({.retain_graph = true});
    (loss.sum * 0.01).backward();
    return take_gradients(x);
  };
  const Loss<float> plain = cross_entropy(linear(x[0], x[1], x[2]), labels, {.label_smoothing = 0.1});
  const Loss<float> fused = linear_cross_entropy(x[0], x[1], x[2], labels, {.label_smoothing = 0.1});
  CHECK_CLOSE(fused.mean(), plain.mean(), 1e-6);
  CHECK(fused.correct == sum(labels == best).item());
  CHECK_CLOSE(run(fused), run(plain), 1e-5);
}

TEST_CASE("exp and tanh of doubles keep their digits, from 0 to the infinities") {
  for (const double x : {0.0, 1e-200, 1e-9, 0.044, 0.045, 0.3, 5.0, 40.0, 700.0}) {
    for (const double value : {x, -x}) {
      CHECK(allclose(exp(full<double>({1}, value)), full<double>({1}, std::exp(value)), {1e-14, 0}));
      CHECK(allclose(tanh(full<double>({1}, value)), full<double>({1}, std::tanh(value)), {1e-14, 0}));
    }
  }
  const double infinity = INFINITY;
  CHECK(equal(exp(tensor<double>({-infinity, -800, 800, infinity})), tensor<double>({0, 0, infinity, infinity})));
  CHECK(all(isnan(exp(tensor<double>({NAN})) + tanh(tensor<double>({NAN})))));
}

TEST_CASE("products with one row or one column equal those with two, at sizes that threads share") {
  const Tensor<float> matrix = randn({301, 709}).requires_grad_();
  const Tensor<float> right = randn({709, 2});
  const Tensor<float> left = randn({2, 301});
  CHECK_CLOSE(matmul(matrix, right.select(1, 1)), matmul(matrix, right).select(1, 1), 1e-4);
  CHECK_CLOSE(matmul(left[1], matrix), matmul(left, matrix)[1], 1e-4);
  const Tensor<float> vector = right.select(1, 0).clone().requires_grad_();
  for (int turn = 0; turn < 2; ++turn) matmul(matrix, vector).backward(left[0]);  // The second adds.
  CHECK_CLOSE(vector.grad(), 2 * matmul(left, matrix)[0], 1e-4);
}

TEST_CASE("long running sums and scatters equal plain loops") {
  const Tensor<Index> x = randint(0, 300, {40, 3, 300});
  const Tensor<Index> sums = cumsum(x, 0);
  const Tensor<Index> counts = scatter_add(zeros_like(x), 2, x, ones_like(x));
  CHECK(equal(sums[-1], sum(x, 0)));
  CHECK(equal(sums.slice(0, 1) - sums.slice(0, 0, -1), x.slice(0, 1)));
  CHECK(equal(counts, sum(one_hot<Index>(x, 300), 2)));
  const Tensor<Index> places = nonzero(x < 9);
  CHECK(places.size(0) == sum(x < 9).item());
  CHECK(all(index_select(x.flatten(), 0, sum(places * tensor<Index>({900, 300, 1}), 1)) < 9));
}
