#include "heed/io.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

struct Translator {
  nn::Embedding<float> embed;
  nn::Transformer<float> body;
  nn::Linear<float> head;

  Translator(Index words, const nn::TransformerOptions& options)
      : embed(words, options.d_model), body(options), head(options.d_model, words) {}

  static void members(auto& self, auto&& visit) {
    visit("embed", self.embed);
    visit("body", self.body);
    visit("head", self.head);
  }

  Tensor<float> hidden(const Tensor<Index>& source, const Tensor<Index>& target) const {
    return body(embed(source), embed(target),
                {.source_padding = Padding::from_ids(source, 0), .target_padding = Padding::from_ids(target, 0)});
  }

  Loss<float> loss(const Tensor<Index>& source, const Tensor<Index>& target, const Tensor<Index>& labels) const {
    return linear_cross_entropy(hidden(source, target), head.weight, head.bias, labels, {.label_smoothing = 0.1});
  }
};

constexpr nn::TransformerOptions narrow_stack{
    .d_model = 12, .heads = 3, .encoder_layers = 2, .decoder_layers = 2, .dim_feedforward = 20, .dropout = 0};

}  // namespace

TEST_CASE("outputs, gradients and ten AdamW losses match torch.nn.Transformer") {
  for (const bool norm_first : {false, true}) {
    const SafetensorsReader file(
        fixture(norm_first ? "torch/pre_norm_gelu.safetensors" : "torch/post_norm_relu.safetensors"));
    nn::TransformerOptions options = narrow_stack;
    options.norm_first = norm_first;
    options.activation = norm_first ? Activation::gelu : Activation::relu;
    const Translator model(11, options);
    const auto weights = nn::named_parameters(model);
    detail::assign_weights(weights, detail::read_weights(file, "weight.", weights));
    const auto source = file.read<Index>("source");
    const auto target = file.read<Index>("target");
    CHECK_CLOSE(model.hidden(source, target), file.read("hidden"), 1e-5);

    optim::AdamW optimizer(nn::parameters(model), {.lr = 1e-2, .weight_decay = 0.1});
    for (Index step = 0; step < 10; ++step) {
      const Loss<float> loss = model.loss(source, target, file.read<Index>("labels"));
      CHECK_CLOSE(loss.mean(), file.read("losses")[step], 2e-5);
      loss.backward();
      for (const auto& weight : weights) {
        if (step == 0) CHECK_CLOSE(weight.tensor.grad(), file.read("grad." + weight.name), 1e-5);
      }
      optimizer.step();
      optimizer.zero_grad();
    }
  }
}

TEST_CASE("a seed gives the same bits on any number of threads") {
  const auto train = [](Index count, Precision precision) {
    const Threads threads(count);
    const auto guard = autocast(precision);
    manual_seed(3);
    const Translator model(
        300, {.d_model = 72, .heads = 3, .encoder_layers = 1, .decoder_layers = 1, .dim_feedforward = 200});
    optim::AdamW optimizer(nn::parameters(model));
    for (int step = 0; step < 2; ++step) {
      model.loss(randint(0, 8, {24, 21}), randint(0, 8, {24, 19}), randint(0, 300, {24, 19})).backward();
      optim::clip_grad_norm(nn::parameters(model), 0.1);
      optimizer.step();
    }
    return take_gradients(nn::parameters(model));
  };
  for (const Precision precision : {Precision::fp32, Precision::bf16}) {
    const Tensor<float> alone = train(1, precision);
    for (const Index threads : {2, 5}) CHECK(same_bits(train(threads, precision), alone));
  }
}

TEST_CASE("a decoder layer passes a gradient check, with padding, a bias and dropout") {
  manual_seed(0);
  const nn::TransformerDecoderLayer<double> layer({.d_model = 4, .heads = 2, .dim_feedforward = 3, .dropout = 0.2});
  std::vector<Tensor<double>> inputs{randn<double>({2, 3, 4}), randn<double>({2, 2, 4}), randn<double>({3, 3})};
  const nn::DecoderInputs<double> masks{
      .padding = Padding::keeping(tensor<bool>({{true, false, true}, {true, true, true}})),
      .memory_padding = Padding::from_lengths({2, 0}, 2),
      .bias = inputs[2]};
  for (const Tensor<double>& parameter : nn::parameters<double>(layer)) inputs.push_back(parameter);
  const GradcheckResult result = gradcheck([&] { return layer(inputs[0], inputs[1], masks); }, inputs);
  CHECK_MESSAGE(result, result.mismatch);
}

TEST_CASE("padding anywhere equals a mask on the same keys, and the weights are those that were used") {
  manual_seed(1);
  const nn::MultiheadAttention<float> attention(8, 2);
  const Tensor<float> x = randn({2, 5, 8});
  const Tensor<bool> real = tensor<bool>({{false, true, true, false, true}, {true, true, true, true, false}});
  const Tensor<float> bias = randn({1, 2, 5, 5});
  const nn::Masks<float> masks{.padding = Padding::keeping(real), .causal = true, .bias = bias};
  const auto at_real = [&](const Tensor<float>& y) { return where(real.unsqueeze(-1), y, 0); };
  const Tensor<float> y = attention(where(real.unsqueeze(-1), x, NAN), masks);
  CHECK_CLOSE(y, at_real(attention(x, {.causal = true, .allowed = real.reshape({2, 1, 1, 5}), .bias = bias})), 1e-5);
  const Tensor<float> mixed =
      einsum("bhqk,bkhd->bqhd", attention.weights(x, masks), attention.value(x).reshape({2, 5, 2, 4}));
  CHECK_CLOSE(y, at_real(attention.out(mixed.flatten(2))), 1e-5);
}

TEST_CASE("decoding in pieces with a cache equals decoding at once") {
  manual_seed(2);
  const nn::TransformerDecoder<float> decoder(narrow_stack);
  const Tensor<float> x = randn({2, 30, 12});
  const Tensor<float> memory = randn({2, 4, 12});
  const Padding memory_padding = Padding::from_lengths({4, 2}, 4);
  nn::KeyValueCache<float> cache;
  CHECK_ERROR("decode under no_grad", decoder(x, memory, {.cache = &cache}));
  const auto guard = no_grad();
  std::vector<Tensor<float>> pieces;
  for (const Tensor<float>& piece : x.split(4, 1))
    pieces.push_back(decoder(piece, memory, {.memory_padding = memory_padding, .cache = &cache}));
  CHECK_CLOSE(cat(pieces, 1), decoder(x, memory, {.memory_padding = memory_padding}), 1e-5);
  CHECK(cache.length() == 30);
  CHECK_ERROR("it holds 2 rows, got a batch of 1", decoder(x.slice(0, 1), memory, {.cache = &cache}));
}

TEST_CASE("a block takes a user's own feed-forward, which sees only real tokens") {
  nn::TransformerEncoderLayer<float> layer(narrow_stack);
  Shape seen;
  layer.feed_forward =
      nn::Sequential<float>{nn::Linear<float>{12, 12}, [&](const Tensor<float>& x) { return seen = x.shape(), x; }};
  sum(layer(randn({2, 5, 12}), {.padding = Padding::from_lengths({5, 2}, 5)})).backward();
  CHECK(seen == Shape{7, 12});
  CHECK(nn::named_parameters(layer.feed_forward)[0].name == "0.weight");
  CHECK(nn::parameters(layer.feed_forward)[0].grad().defined());
}

TEST_CASE("a Transformer takes empty batches, and refuses inputs that do not fit") {
  const nn::Transformer<float> model(narrow_stack);
  for (const Shape& shape : {Shape{0, 3, 12}, Shape{2, 0, 12}}) {
    const Tensor<float> y = model(zeros(shape), zeros(shape));
    CHECK(y.shape() == shape);
    sum(y).backward();
    CHECK(all(take_gradients(nn::parameters(model)) == 0));
  }
  CHECK_ERROR("Transformer: expected [batch, length, width], got shape [3, 12]",
              model(zeros({3, 12}), zeros({1, 3, 12})));
  CHECK_ERROR("one batch size, got 1 and 2", model(zeros({2, 3, 12}), zeros({1, 3, 12})));
  CHECK_ERROR("needs a weight [out, in], got [3, 8] and [12, 12]", model(zeros({1, 3, 8}), zeros({1, 3, 12})));
}

TEST_CASE("a call that fails between two layers leaves the cache as it was") {
  nn::TransformerEncoder<float> body({.d_model = 8, .heads = 2, .encoder_layers = 3, .dropout = 0});
  bool refuses = false;
  body.layers[1].feed_forward = [&](const Tensor<float>& tokens) {
    require(!refuses, "refused");
    return tokens;
  };
  const auto guard = no_grad();
  const Tensor<float> x = randn({2, 30, 8});
  nn::KeyValueCache<float> cache;
  std::vector<Tensor<float>> pieces;
  for (const Tensor<float>& piece : x.split(10, 1)) {
    refuses = true;
    CHECK_ERROR("refused", body(piece, {.causal = true, .cache = &cache}));
    refuses = false;
    pieces.push_back(body(piece, {.causal = true, .cache = &cache}));
  }
  CHECK_CLOSE(cat(pieces, 1), body(x, {.causal = true}), 1e-5);
}
