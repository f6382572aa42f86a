#include "heed/io.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

template <template <class> class Kind, class Options>
void check_against_torch(const char* name, Options options) {
  INFO(name);
  const SafetensorsReader file(fixture("torch/optimizers.safetensors"));
  const Tensor<float> a = file.read("start")[0].clone().requires_grad_();
  const Tensor<float> b = file.read("start")[1].clone().requires_grad_();
  options.lr = 0.1;
  Kind<float> optimizer({a}, options);
  options.lr = 0.02;
  optimizer.add_group({b}, options);
  for (int step = 0; step < 5; ++step) {
    sum(sin(a * b)).backward();
    optimizer.step();
    optimizer.zero_grad();
  }
  CHECK_CLOSE(stack({a, b}), file.read(name), 2e-6);
}

Tensor<float> with_gradient(const Tensor<float>& gradient) {
  Tensor<float> parameter = ones_like(gradient).requires_grad_();
  parameter.backward(gradient);
  return parameter;
}

}  // namespace

TEST_CASE("optimisers match PyTorch's, with two groups") {
  check_against_torch<optim::SGD>("sgd", optim::SGDOptions{});
  check_against_torch<optim::SGD>("momentum", optim::SGDOptions{.momentum = 0.9, .weight_decay = 0.1});
  check_against_torch<optim::SGD>("nesterov", optim::SGDOptions{.momentum = 0.9, .nesterov = true});
  check_against_torch<optim::Adam>("adam",
                                   optim::AdamOptions{.beta1 = 0.8, .beta2 = 0.9, .eps = 1e-3, .weight_decay = 0.1});
  check_against_torch<optim::AdamW>("adamw", optim::AdamOptions{});
}

TEST_CASE("a parameter without a gradient costs nothing, and one named twice is updated once") {
  const Tensor<float> idle = ones({2}).requires_grad_();
  const Tensor<float> busy = with_gradient(ones({2}));
  optim::SGD<float> optimizer({idle, busy, busy}, {.lr = 0.25, .momentum = 0.5});
  optimizer.step();
  CHECK(all(idle == 1));
  CHECK(optimizer.slots()[0].buffers.empty());
  CHECK(all(busy == 0.75));
  CHECK_ERROR("is in two groups", optimizer.add_group({busy}, {}));
  CHECK_ERROR("only leaves", optimizer.add_group({busy * 2}, {}));
  CHECK_ERROR("not negative, got -1", optimizer.set_lr(-1));
  CHECK_ERROR("a beta must be at least 0 and below 1, got 1", optim::Adam<float>({idle}, {.beta2 = 1}));
}

TEST_CASE("schedules warm up and then decay") {
  const optim::DecayOptions options{.warmup_steps = 2, .total_steps = 6, .final_factor = 0.2};
  const auto factors = [](const optim::Schedule& schedule) { return detail::generated<double>({8}, schedule); };
  CHECK_CLOSE(factors(optim::linear_decay(options)), tensor<double>({0.5, 1, 1, 0.8, 0.6, 0.4, 0.2, 0.2}), 1e-12);
  CHECK_CLOSE(factors(optim::cosine_decay(options)), tensor<double>({0.5, 1, 1, 0.88284, 0.6, 0.31716, 0.2, 0.2}),
              1e-5);
  CHECK_ERROR("got 0 and 5", optim::linear_decay({.warmup_steps = 5}));

  const Tensor<float> parameter = with_gradient(ones({1}));
  optim::SGD<float> optimizer({parameter}, {.lr = 0.5});
  optimizer.schedule = optim::linear_decay(options);
  optimizer.step();
  CHECK(parameter.item() == 0.75);
  CHECK(optimizer.lr() == 0.5);
}

TEST_CASE("clipping survives huge gradients and reports infinite ones") {
  const std::vector huge{with_gradient(full({100}, 1e20))};
  CHECK(optim::clip_grad_norm(huge, 1) == doctest::Approx(1e21));
  CHECK_CLOSE(huge[0].grad(), full({100}, 0.1), 1e-6);
  CHECK(optim::clip_grad_norm(huge, 2) == doctest::Approx(1));
  CHECK_CLOSE(huge[0].grad(), full({100}, 0.1), 1e-6);

  const std::vector broken{with_gradient(tensor({1, INFINITY}))};
  optim::SGD optimizer(broken);
  CHECK_ERROR("the gradients must be finite, got a norm of inf", optim::clip_grad_norm(broken, 1), optimizer.step());
  CHECK(all(broken[0] == 1));
}
