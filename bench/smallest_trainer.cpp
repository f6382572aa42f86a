// The smallest program that trains a Transformer. `compare.py build` times its compilation beside a LibTorch twin.

#include <heed/heed.hpp>

int main() {
  heed::nn::Transformer<float> model({.d_model = 32, .heads = 4});
  heed::optim::AdamW optimizer(heed::nn::parameters(model));
  const auto x = heed::randn({2, 5, 32});
  heed::mse_loss(model(x, x), x).backward();
  optimizer.step();
}
