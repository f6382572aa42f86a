#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {
Tensor<float> leaf() { return tensor({1, 2}).requires_grad_(); }
}  // namespace

TEST_CASE("gradients add up over uses and over calls") {
  Tensor<float> x = leaf();
  const Tensor<float> y = x * x;
  sum(y + y * x + x).backward();
  CHECK(equal(x.grad(), tensor({6, 17})));
  (x * 1).backward(tensor({10, 20}));
  CHECK(equal(x.grad(), tensor({16, 37})));
  x.zero_grad();
  CHECK_FALSE(x.grad().defined());
  CHECK_ERROR("only leaves keep their gradients, got the result of mul", y.grad());
}

TEST_CASE("leaves never share a gradient, with each other or with the caller") {
  const Tensor<float> a = leaf();
  const Tensor<float> b = leaf();
  const Tensor<float> seed = tensor({1, 1});
  (a + b).backward(seed);
  a.grad() *= 5;
  CHECK(equal(b.grad(), tensor({1, 1})));
  CHECK(equal(seed, tensor({1, 1})));
}

TEST_CASE("no_grad, detach and frozen leaves stay out of the graph") {
  Tensor<float> x = leaf();
  {
    const auto guard = no_grad();
    CHECK_FALSE((x * 2).requires_grad());
    x -= 1;
  }
  sum(x.detach() * x).backward();
  CHECK(equal(x.grad(), tensor({0, 1})));
  CHECK_ERROR("a change in place is not recorded", x += 1);
  CHECK_ERROR("a change in place is not recorded", zeros({2}).copy_(x));
  CHECK_ERROR("detach the tensor first", x.to<double>());
  CHECK_ERROR("must have one element, got shape [2]", (x * 2).backward());
  x.requires_grad_(false);
  CHECK_ERROR("not computed from any that requires a gradient", sum(x).backward());
}

TEST_CASE("backward refuses a saved tensor that changed in place, even one that needs no gradient") {
  Tensor<float> w = leaf();
  Tensor<float> x = tensor({3, 4});
  const Tensor<float> shared = w + 1;
  const Tensor<float> y = sum(w * x + shared);
  x[0].fill_(0);
  CHECK_ERROR("backward of mul: a tensor of shape [2] was changed in place", y.backward());
  w.zero_grad();
  sum(shared).backward();  // The failed pass left nothing behind.
  CHECK(equal(w.grad(), tensor({1, 1})));
}

TEST_CASE("a graph runs once unless it is retained") {
  const Tensor<float> x = leaf();
  const Tensor<float> y = sum(x * x);
  y.backward({.retain_graph = true});
  y.backward();
  CHECK(equal(x.grad(), tensor({4, 8})));
  CHECK_ERROR("an earlier backward freed this graph", y.backward());
}

TEST_CASE("backward frees what the graph saved") {
  const auto token = std::make_shared<int>();
  const Tensor<float> x = leaf();
  const Tensor<float> y = custom_op<float>(
      "keep", {x}, [&] { return sum(x); }, [token](const Tensor<float>&) { return std::vector{ones({2})}; });
  CHECK(token.use_count() == 2);
  y.backward();
  CHECK(token.use_count() == 1);
}

TEST_CASE("a chain of 300,000 ops overflows the stack neither in backward nor when it dies") {
  for (const bool run : {true, false}) {
    const Tensor<float> x = ones({}).requires_grad_();
    Tensor<float> y = x;
    for (int link = 0; link < 300'000; ++link) y = abs(y);
    if (run) y.backward();
    CHECK(x.grad().defined() == run);
  }
}

TEST_CASE("recomputing keeps nothing from forward, and reaches all that the function captures") {
  Tensor<double> x = tensor<double>({-1, 0.5, 2});
  const Tensor<double> w = tensor<double>({3, 1, 2});
  const auto nested = [&] {
    const Tensor<double> outside = x * w;
    return recompute([=] { return dropout(recompute([=] { return sin(outside) * w; }), 0.3) + outside; }) * outside;
  };
  CHECK(gradcheck(nested, {x, w}));

  const auto token = std::make_shared<int>();
  const Tensor<double> y = recompute([&] {
    return custom_op<double>(
        "keep", {x}, [&] { return sum(x); }, [token](const Tensor<double>&) { return std::vector{ones<double>({3})}; });
  });
  CHECK(token.use_count() == 1);
  x.mutable_data()[0] = 7;
  CHECK_ERROR("something that it reads has changed since forward", y.backward());
}

TEST_CASE("a hook hears of each gradient once it is complete, and before earlier layers have theirs") {
  const Tensor<float> early = tensor({2.0}).requires_grad_();
  const Tensor<float> tied = tensor({3.0}).requires_grad_();
  const Tensor<float> late = tensor({5.0}).requires_grad_();
  const std::vector parameters{early, tied, late, tensor({7.0}).requires_grad_()};
  std::vector<std::pair<std::size_t, float>> heard;
  const Tensor<float> middle = recompute([&] { return square(early) * tied; });
  backward_with_hook(sum(middle * late * tied), parameters, [&](std::size_t i) {
    heard.emplace_back(i, parameters[i].grad().defined() ? parameters[i].grad().item() : 0);
    CHECK(early.grad().defined() == (i < 2));
  });
  CHECK(heard == std::vector<std::pair<std::size_t, float>>{{3, 0}, {2, 36}, {1, 120}, {0, 180}});
}

TEST_CASE("users add an op in a few lines, and gradcheck judges it") {
  Tensor<double> x = tensor<double>({-1, 0.5, 2});
  const auto softplus = [&](double fault) {
    return custom_op<double>(
        "softplus", {x}, [&] { return log(1 + exp(x)); },
        [x, fault](const Tensor<double>& grad) { return std::vector{grad * sigmoid(x) * fault}; });
  };
  CHECK(gradcheck([&] { return softplus(1); }, {x}));
  CHECK(gradcheck([&] { return softplus(1.001); }, {x}).mismatch.starts_with("input 0, element 0: backward gives"));
  CHECK_FALSE(gradcheck([&] { return x.detach() * 2; }, {x}));

  const Tensor<double> y = sum(softplus(1));
  x.mutable_data()[0] = 0;
  CHECK_ERROR("backward of softplus: a tensor of shape [3] was changed", y.backward());
  const auto misshapen = [](const Tensor<double>&) { return std::vector{ones<double>({})}; };
  CHECK_ERROR("input 0 has shape [3], got a gradient of []",
              custom_op<double>("bad", {x}, [&] { return sum(x); }, misshapen).backward());
}
