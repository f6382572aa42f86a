// Puts a layer of your own into the stock block: a mixture of experts, in place of each feed-forward of a small GPT.
// The model learns to continue rows that count in steps, such as 3 10 17 24.

#include "common/program.hpp"
#include "heed/heed.hpp"
#include "heed/models.hpp"

namespace {

namespace nn = heed::nn;
using heed::Index;
using Tensor = heed::Tensor<float>;

constexpr Index vocabulary = 32, length = 12, width = 48, expert_count = 4, experts_per_token = 2;

/// A router sends each token to a few experts, and weighs their results.
struct Mixture {
  nn::Linear<float> router{width, expert_count};
  std::vector<nn::FeedForward<float>> experts;
  Tensor load;       ///< Each expert's share of the latest tokens.
  Tensor imbalance;  ///< 1 if the shares are equal, and more if not. Left alone, a router comes to favour a few.

  Mixture() {
    while (std::ssize(experts) < expert_count) experts.emplace_back(width, 2 * width);
  }

  static void members(auto& self, auto&& visit) {
    visit("router", self.router);
    visit("experts", self.experts);
  }

  /// The block gives it the real tokens alone, as [tokens, width], and adds the residual itself.
  Tensor operator()(const Tensor& x) {
    const Tensor probabilities = softmax(router(x));
    const auto [weights, chosen] = topk(probabilities, experts_per_token);  // [tokens, experts_per_token]
    load = mean(one_hot(chosen, expert_count), {0, 1});
    imbalance = expert_count * sum(load * mean(probabilities, 0));

    Tensor y = zeros_like(x);
    for (Index number = 0; const nn::FeedForward<float>& expert : experts) {
      const auto is_chosen = chosen == number++;
      const auto rows = nonzero(is_chosen).select(1, 0);
      const Tensor weight = index_select(sum(where(is_chosen, weights, 0), 1, true), 0, rows);
      y = index_add(y, 0, rows, expert(index_select(x, 0, rows)) * weight);
    }
    return y;
  }
};

/// [rows, length + 1]: each row has a start and a step of its own, and wraps around.
heed::Tensor<Index> counting_rows(Index rows) {
  return (heed::randint(0, vocabulary, {rows, 1}) + heed::randint(1, 8, {rows, 1}) * heed::arange(length + 1)) %
         vocabulary;
}

void train() {
  heed::models::GPT<float> model(
      {.vocabulary = vocabulary, .max_length = length, .d_model = width, .heads = 4, .layers = 2});
  for (nn::Block<float>& block : model.body.layers) block.feed_forward = Mixture();
  heed::optim::AdamW optimizer(nn::parameters(model), {.lr = 3e-3});

  for (int step = 0; step <= 600; ++step) {
    const auto rows = counting_rows(64);
    heed::Loss<float> loss = model.loss(rows.slice(1, 0, -1), rows.slice(1, 1));
    const Mixture& first = model.body.layers[0].feed_forward.as<Mixture>();
    if (step % 100 == 0) std::cout << "step " << step << "  loss " << loss << "  load " << first.load << '\n';
    for (const nn::Block<float>& block : model.body.layers)
      loss = loss + 0.01 * block.feed_forward.as<Mixture>().imbalance;
    loss.backward();
    optimizer.step();
    optimizer.zero_grad();
  }
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Trains a small GPT whose feed-forwards are mixtures of experts.");
  app.add_option_function<std::uint64_t>("--seed", heed::manual_seed, "Seed of the weights and the rows");
  examples::add_threads_flag(app);
  return examples::run(app, argc, argv, [] { train(); });
}
