#include <heed/heed.hpp>
#include <heed/text.hpp>

heed::Tensor<float> gram_matrix(const heed::Tensor<float>& x);

// Trains a layer to give orthonormal rows. Tensors and graphs that one file made are used and freed by the other.
int main() {
  const heed::Tokenizer tokenizer = heed::train_character_tokenizer(std::vector<std::string>{"abc"});
  const heed::Tensor<heed::Index> ids = heed::tensor(tokenizer.encode("cab"));
  heed::nn::Embedding<float> model(tokenizer.size(), 90, {.init_std = 0.2});
  heed::optim::SGD optimizer(heed::nn::parameters(model), {.lr = 0.1});
  const heed::Tensor<float> identity = (ids == ids.unsqueeze(1)).to<float>();
  const auto loss = [&] {
    const heed::Tensor<float> rows = model(ids);
    return heed::mse_loss(gram_matrix(rows) + matmul(rows, rows.transpose(0, 1)), 2 * identity);
  };
  const float first = loss().item();
  for (int step = 0; step < 100; ++step) {
    loss().backward();
    optimizer.step();
    optimizer.zero_grad();
  }
  return first > 1 && loss().item() < 1e-4 ? 0 : 1;
}
