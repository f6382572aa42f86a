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
