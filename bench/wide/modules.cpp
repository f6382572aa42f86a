// Times each layer in evaluation and with its backward, and what is done to a whole model.

#include "cases.hpp"
#include "heed/data/batches.hpp"
#include "heed/heed.hpp"
#include "heed/io.hpp"

namespace {

namespace nn = heed::nn;
using heed::Index;
using Tensor = heed::Tensor<float>;

struct Size {
  const char* name;
  Index batch, length, width, heads;

  nn::TransformerOptions options() const { return {width, heads, 2, 2, 3 * width + 5}; }
  /// Rows lose more of their ends, down to half.
  heed::Padding padding() const {
    std::vector<Index> lengths(heed::to_size(batch));
    for (Index row = 0; Index & each : lengths) each = length - row++ * length / (2 * batch);
    return heed::Padding::from_lengths(lengths, length);
  }
};

/// `call(layer, x)` runs the layer that `make()` gives on [batch, length, width].
template <class Make, class Call>
void add_layer(const std::string& name, const Size& size, Make make, Call call) {
  for (const bool learns : {false, true}) {
    bench::add_case(name + (learns ? "+backward/" : "/") + size.name, [=]() -> bench::Work {
      const auto layer = std::make_shared<decltype(make())>(make());
      nn::train(*layer, learns);
      std::vector leaves = nn::parameters(*layer);
      const Tensor x = leaves.emplace_back(heed::randn({size.batch, size.length, size.width}).requires_grad_());
      if (!learns)
        return [=] {
          const auto guard = heed::no_grad();
          call(*layer, x);
        };
      return [=, gradient = heed::randn(call(*layer, x).shape())]() mutable {
        call(*layer, x).backward(gradient);
        for (Tensor& leaf : leaves) leaf.zero_grad();
      };
    });
  }
}

void add_layers(const Size& s) {
  const auto plain = [](const auto& layer, const Tensor& x) { return layer(x); };
  const auto output = [](const auto& layer, const Tensor& x) { return layer(x).output; };
  const auto ids = heed::randint(0, 5003, {s.batch, s.length});
  const auto attention = [=] { return nn::MultiheadAttention<float>(s.width, s.heads); };
  const heed::Padding padding = s.padding();
  add_layer("Linear", s, [=] { return nn::Linear<float>(s.width, 2 * s.width + 1); }, plain);
  add_layer("LayerNorm", s, [=] { return nn::LayerNorm<float>(s.width); }, plain);
  add_layer("RMSNorm", s, [=] { return nn::RMSNorm<float>(s.width); }, plain);
  add_layer(
      "Embedding", s, [=] { return nn::Embedding<float>(5003, s.width); },
      [=](const auto& layer, const Tensor&) { return layer(ids); });
  add_layer("PositionalEmbedding", s, [=] { return nn::PositionalEmbedding<float>(s.length, s.width); }, plain);
  add_layer("FeedForward", s, [=] { return nn::FeedForward<float>(s.width, 3 * s.width + 5); }, plain);
  add_layer(
      "Sequential", s,
      [=] {
        return nn::Sequential<float>{nn::Linear<float>(s.width, 50), nn::GELU(), nn::Dropout(0.1),
                                     nn::Linear<float>(50, 3)};
      },
      plain);
  add_layer("MultiheadAttention", s, attention, plain);
  add_layer("MultiheadAttention-weights", s, attention,
            [](const auto& layer, const Tensor& x) { return layer.weights(x); });
  add_layer("TransformerEncoder", s, [=] { return nn::TransformerEncoder<float>(s.options()); }, plain);
  add_layer(
      "TransformerEncoder-padded", s, [=] { return nn::TransformerEncoder<float>(s.options()); },
      [=](const auto& layer, const Tensor& x) { return layer(x, {.padding = padding}); });
  add_layer(
      "Transformer", s, [=] { return nn::Transformer<float>(s.options()); },
      [](const auto& layer, const Tensor& x) { return layer(x, x); });
  add_layer("GRU", s, [=] { return nn::GRU<float>(s.width, s.width + 3); }, output);
  add_layer("LSTM", s, [=] { return nn::LSTM<float>(s.width, s.width + 3); }, output);
  add_layer("LSTM-bidirectional", s, [=] { return nn::LSTM<float>(s.width, s.width + 3, {2, true}); }, output);
}

/// `prepare(model)` gets a Transformer whose weights all have gradients.
void add_upkeep(const std::string& name, const Size& size,
                std::function<bench::Work(nn::Transformer<float>&)> prepare) {
  bench::add_case(name + '/' + size.name, [=] {
    const auto model = std::make_shared<nn::Transformer<float>>(size.options());
    for (const Tensor& weight : nn::parameters(*model)) sum(square(weight)).backward();
    return [model, work = prepare(*model)] { work(); };
  });
}

template <class Optimizer>
bench::Work steps_of(Optimizer optimizer) {
  return [shared = std::make_shared<Optimizer>(std::move(optimizer))] { shared->step(); };
}

void add_upkeep(const Size& s) {
  namespace optim = heed::optim;
  const heed::Path file = bench::inputs / "weights.safetensors";
  add_upkeep("initialise", s, [=](auto&) {
    return
        [=] { nn::for_each_tensor(nn::Transformer<float>(s.options()), [](auto&, auto& weight) { weight.data(); }); };
  });
  add_upkeep("clone", s, [=](auto& model) { return [&, s] { nn::clone(model, {s.options()}); }; });
  add_upkeep("save", s, [=](auto& model) { return [&, file] { heed::save(model, file); }; });
  add_upkeep("load", s, [=](auto& model) { return heed::save(model, file), [&, file] { heed::load(model, file); }; });
  add_upkeep("SGD", s, [](auto& model) { return steps_of(optim::SGD(nn::parameters(model), {.momentum = 0.9})); });
  add_upkeep("Adam", s, [](auto& model) { return steps_of(optim::Adam(nn::parameters(model))); });
  add_upkeep("AdamW", s, [](auto& model) { return steps_of(optim::AdamW(nn::parameters(model))); });
  add_upkeep("clip_grad_norm", s,
             [](auto& model) { return [all = nn::parameters(model)] { optim::clip_grad_norm(all, 1); }; });
  bench::add_case(std::string("tensor_batches/") + s.name, [=] {
    return [batches = tensor_batches({s.batch, true}, heed::randn({1000, s.width}), heed::arange(1000))]() mutable {
      for (const auto& batch : batches) benchmark::DoNotOptimize(batch);
    };
  });
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_cases(argc, argv, "Times modules.", [] {
    for (const Size& size : {Size{"small", 1, 11, 42, 3}, Size{"large", 13, 157, 330, 6}})
      add_layers(size), add_upkeep(size);
  });
}
