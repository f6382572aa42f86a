#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

TEST_CASE("the fused loss of each label is the plain one, with right gradients, over several chunks too") {
  manual_seed(0);
  const Tensor<double> x = randn<double>({2, 3, 4}).requires_grad_();
  const Tensor<double> weight = randn<double>({5, 4}).requires_grad_();
  const Tensor<double> bias = randn<double>({5}).requires_grad_();
  const Tensor<Index> labels = tensor<Index>({{1, ignored_label, 4}, {0, 2, ignored_label}});
  const auto fused = [&] { return linear_cross_entropy_per_label(x, weight, bias, labels, {.label_smoothing = 0.1}); };
  CHECK_CLOSE(fused(), cross_entropy_per_label(linear(x, weight, bias), labels, {.label_smoothing = 0.1}), 1e-12);
  CHECK(gradcheck(fused, {x, weight, bias}));

  const Tensor<double> rows = randn<double>({300, 2}).requires_grad_();
  const Tensor<double> wide = randn<double>({2100, 2}).requires_grad_();
  const Tensor<Index> many = randint(0, 2100, {300});
  const Tensor<double> shares = randn<double>({300});
  linear_cross_entropy_per_label(rows, wide, {}, many).backward(shares);
  const Tensor<double> chunked = take_gradients<double>({rows, wide});
  cross_entropy_per_label(linear(rows, wide), many).backward(shares);
  CHECK_CLOSE(chunked, take_gradients<double>({rows, wide}), 1e-10);
}

TEST_CASE("softplus and the binary cross-entropy hold at the extremes and at zero") {
  const Tensor<float> values = softplus(tensor({-30.0, 0.0, 200.0}));
  CHECK(values.at({0}) / 9.357623e-14 == doctest::Approx(1));
  CHECK_CLOSE(values, tensor({0.0, 0.693147, 200.0}), 1e-6);
  const Tensor<double> logits = tensor<double>({-3, 0, 0.5, 40}).requires_grad_();
  const Tensor<double> targets = tensor<double>({0, 1, 0.25, 0});
  CHECK(binary_cross_entropy_with_logits(logits, targets).item() ==
        doctest::Approx((0.048587 + 0.693147 + 0.849077 + 40) / 4));
  CHECK(gradcheck([&] { return binary_cross_entropy_with_logits(logits, targets).sum; }, {logits}));
  CHECK_ERROR("the shapes must agree, got [4] and [4, 1]",
              binary_cross_entropy_with_logits(logits, targets.unsqueeze(1)));
}

TEST_CASE("the distillation loss is zero at the teacher, and moves the student alone") {
  const Tensor<double> student = randn<double>({3, 4}).requires_grad_();
  const Tensor<double> teacher = randn<double>({3, 4}).requires_grad_();
  CHECK(distillation_loss(teacher + 1, teacher, 2).item() == doctest::Approx(0));
  CHECK(gradcheck([&] { return distillation_loss(student, teacher, 2).sum; }, {student}));
  distillation_loss(student, teacher, 2).backward();
  CHECK(!teacher.grad().defined());
}

TEST_CASE("a penalty adds to a loss's mean, and a loss prints as its mean") {
  const Tensor<float> penalty = ones({1}).requires_grad_();
  const Loss<float> loss = l1_loss(tensor({1, 4}), zeros({2})) + 0.5 * penalty;
  CHECK(to_text(loss) == "3");
  loss.backward();
  CHECK(penalty.grad().item() == 0.5);
  CHECK_ERROR("a penalty must have one element, got shape [2]", loss + ones({2}));
}
