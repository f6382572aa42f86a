#include <heed/heed.hpp>
#include <heed/text.hpp>

heed::Tensor<float> gram_matrix(const heed::Tensor<float>& x);

// Tensors and graphs that one file made are used and freed by the other.
int main() {
  const heed::Tensor<float> x = heed::ones({70, 90}).requires_grad_();
  sum(gram_matrix(x) + matmul(x, x.transpose(0, 1))).backward();
  const bool tokenizes = heed::train_character_tokenizer(std::vector<std::string>{"abc"}).size() == 3;
  return all(x.grad() == 280) && tokenizes ? 0 : 1;
}
