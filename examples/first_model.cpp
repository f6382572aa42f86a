// Teaches a Transformer to spot repeats: is each digit the same as the first of its row?
#include <heed/heed.hpp>
#include <iostream>
namespace nn = heed::nn;

struct Spotter {
  nn::Embedding<float> embed{10, 32};
  nn::PositionalEmbedding<float> position{8, 32};
  nn::TransformerEncoder<float> body{{.d_model = 32, .heads = 2, .encoder_layers = 2, .dim_feedforward = 64}};
  nn::Linear<float> head{32, 2};

  static void members(auto& self, auto&& visit) {
    visit("embed", self.embed), visit("position", self.position), visit("body", self.body), visit("head", self.head);
  }
};

int main() {
  Spotter model;
  heed::optim::AdamW optimizer(nn::parameters(model), {.lr = 3e-3});
  for (int step = 0; step <= 400; ++step) {
    const auto digits = heed::randint(0, 10, {64, 8});
    const auto labels = (digits == digits.slice(1, 0, 1)).to<heed::Index>();
    const auto loss = heed::cross_entropy(model.head(model.body(model.position(model.embed(digits)))), labels);
    loss.backward();
    optimizer.step();
    optimizer.zero_grad();
    if (step % 100 == 0) std::cout << "step " << step << "  loss " << loss.item() << '\n';
  }
}
