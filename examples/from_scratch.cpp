// Builds attention and a Transformer block from plain tensor ops, and checks that the library's fused layer gives the
// same results and the same gradients.

#include "common/program.hpp"
#include "heed/heed.hpp"

namespace {

namespace nn = heed::nn;
using Tensor = heed::Tensor<float>;

Tensor project(const Tensor& x, const nn::Linear<float>& layer) {
  return matmul(x, layer.weight.transpose(0, 1)) + layer.bias;
}

/// Gives each token mean 0 and variance 1, then a learned scale and shift.
Tensor normalize(const Tensor& x, const nn::LayerNorm<float>& layer) {
  const Tensor centered = x - mean(x, -1, true);
  return centered / sqrt(mean(square(centered), -1, true) + layer.eps) * layer.weight + layer.bias;
}

/// Each token takes a weighted mean of the values of itself and those before it. x is [batch, length, width].
Tensor causal_attention(const Tensor& x, const nn::MultiheadAttention<float>& layer) {
  const heed::Index length = x.size(1);
  const auto heads = [&](const nn::Linear<float>& linear) {
    return project(x, linear).reshape({x.size(0), length, layer.heads, -1});
  };
  const Tensor queries = heads(layer.query);
  const Tensor scores = einsum("bqhd,bkhd->bhqk", queries, heads(layer.key)) / std::sqrt(queries.size(-1));
  const auto earlier = tril(heed::ones<bool>({length, length}));
  const Tensor weights = softmax(where(earlier, scores, -INFINITY));
  return project(einsum("bhqk,bkhd->bqhd", weights, heads(layer.value)).flatten(2), layer.out);
}

/// Attention mixes the tokens, the feed-forward works on each alone, and both add to the stream.
Tensor block(Tensor x, nn::TransformerEncoderLayer<float>& layer) {
  const auto& feed_forward = layer.feed_forward.as<nn::FeedForward<float>>();
  x = x + causal_attention(normalize(x, layer.self_attention_norm), layer.self_attention);
  return x + project(relu(project(normalize(x, layer.feed_forward_norm), feed_forward.up)), feed_forward.down);
}

/// A result, followed by the gradient of its squares for each parameter.
Tensor with_gradients(const Tensor& result, const std::vector<Tensor>& parameters) {
  mean(square(result)).backward();
  std::vector<Tensor> parts{result.detach().flatten()};
  for (Tensor parameter : parameters) {
    parts.push_back(parameter.grad().flatten());
    parameter.zero_grad();
  }
  return cat(parts);
}

void compare() {
  nn::TransformerEncoderLayer<float> layer(
      {.d_model = 64, .heads = 4, .dim_feedforward = 256, .dropout = 0, .norm_first = true});
  std::cout << nn::summary(layer);
  const Tensor x = heed::randn({2, 10, 64});
  const Tensor by_hand = with_gradients(block(x, layer), nn::parameters(layer));
  const Tensor fused = with_gradients(layer(x, {.causal = true}), nn::parameters(layer));
  const float difference = amax(abs(by_hand - fused)).item();
  std::cout << "Largest difference among " << fused.numel() << " results and gradients: " << difference << '\n';
  heed::require(difference < 1e-4, "the two blocks disagree");
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Checks a Transformer block made of plain ops against the library's.");
  app.add_option_function<std::uint64_t>("--seed", heed::manual_seed, "Seed of the weights and the input");
  examples::add_threads_flag(app);
  return examples::run(app, argc, argv, [] { compare(); });
}
