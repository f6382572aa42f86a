// Times forward, backward and one AdamW step of the workloads in peers/workloads.py, through the public layers.

#include "heed/data.hpp"
#include "heed/heed.hpp"
#include "heed/models.hpp"
#include "program.hpp"

namespace {

namespace nn = heed::nn;
using heed::Index;
using Step = std::function<void()>;

template <class Model, class Objective>
Step training_step(std::shared_ptr<Model> model, Objective objective) {
  auto optimizer =
      std::make_shared<heed::optim::AdamW<float>>(nn::parameters(*model), heed::optim::AdamOptions{.lr = 1e-4});
  return [=] {
    objective(*model).backward();
    optimizer->step();
    optimizer->zero_grad();
  };
}

struct Translator {
  Index vocabulary;
  nn::TransformerOptions options;
  nn::Embedding<float> source{vocabulary, options.d_model, {.init_std = 0.02}};
  nn::Embedding<float> target{vocabulary, options.d_model, {.init_std = 0.02}};
  nn::PositionalEmbedding<float> source_position{32, options.d_model, {.init_std = 0.02}};
  nn::PositionalEmbedding<float> target_position{32, options.d_model, {.init_std = 0.02}};
  nn::Transformer<float> body{options};
  nn::Linear<float> head{options.d_model, vocabulary};

  static void members(auto& self, auto&& visit) {
    visit("source", self.source);
    visit("target", self.target);
    visit("source_position", self.source_position);
    visit("target_position", self.target_position);
    visit("body", self.body);
    visit("head", self.head);
  }

  heed::Loss<float> loss(const heed::PairBatch& batch) const {
    const auto hidden = body(source_position(source(batch.source)), target_position(target(batch.target)),
                             {.source_padding = batch.source_padding, .target_padding = batch.target_padding});
    return heed::linear_cross_entropy(hidden, head.weight, head.bias, batch.labels);
  }
};

/// The batch is padded anew in each step, as it is in training.
Step translate(Index vocabulary, Index width, Index heads, Index layers, std::size_t batch,
               const std::vector<Index>& lengths) {
  std::vector<heed::IdPair> pairs(batch);
  for (std::size_t row = 0; row < batch; ++row) {
    const auto sentence = [&](Index length) { return heed::randint(1, vocabulary, {length}).to_vector(); };
    pairs[row] = {sentence(lengths[row % lengths.size()]), sentence(lengths[(row + 1) % lengths.size()] + 1)};
  }
  const nn::TransformerOptions options{.d_model = width,
                                       .heads = heads,
                                       .encoder_layers = layers,
                                       .decoder_layers = layers,
                                       .activation_dropout = 0,
                                       .final_norm = false};
  return training_step(std::make_shared<Translator>(Translator{vocabulary, options}),
                       [pairs](const Translator& model) { return model.loss(heed::make_pair_batch(pairs)); });
}

/// Every `stride`-th position of full-length rows is scored.
template <class Model>
Step language_model(Model built, const heed::Shape& shape, Index stride = 1) {
  const Index vocabulary = built.tokens.weight.size(0);
  const auto ids = heed::randint(0, vocabulary, shape);
  auto labels = heed::full<Index>(shape, heed::ignored_label);
  auto scored = labels.flatten().slice(0, 0, shape.numel(), stride);
  scored.copy_(heed::randint(0, vocabulary, scored.shape()));
  return training_step(std::make_shared<Model>(std::move(built)),
                       [=](const Model& model) { return model.loss(ids, labels); });
}

Step gpt(const heed::models::LanguageModelOptions& options, Index batch) {
  return language_model(heed::models::GPT<float>(options), {batch, options.max_length});
}

Step bert_mlm() {
  return language_model(
      heed::models::BERT<float>(
          {.vocabulary = 30'522, .max_length = 128, .d_model = 128, .heads = 4, .layers = 2, .dropout = 0.1}),
      {16, 128}, 7);
}

const std::vector<Index> sentence_lengths{3, 4, 4, 5, 5, 6, 6, 6, 7, 7, 7, 8, 9, 10, 11, 14};

std::vector<std::pair<std::string, std::function<Step()>>> workloads{
    {"translate-small", [] { return translate(10'000, 128, 4, 2, 32, sentence_lengths); }},
    {"translate-wide", [] { return translate(15'000, 256, 8, 1, 64, sentence_lengths); }},
    {"gpt-tiny", [] { return gpt({.vocabulary = 65, .max_length = 64, .d_model = 128, .heads = 4, .layers = 4}, 12); }},
    {"gpt-small",
     [] {
       return gpt({.vocabulary = 65, .max_length = 256, .d_model = 384, .heads = 6, .layers = 6, .dropout = 0.2}, 8);
     }},
    {"gpt-long",
     [] { return gpt({.vocabulary = 256, .max_length = 4096, .d_model = 256, .heads = 4, .layers = 2}, 1); }},
    {"gpt2", [] { return gpt({.vocabulary = 50'257, .max_length = 64}, 4); }},
    {"bert-mlm", bert_mlm},
    {"gru", [] { return language_model(heed::models::GRULanguageModel<float>({67}), {64, 100}); }},
    {"translate-small-unpadded", [] { return translate(10'000, 128, 4, 2, 32, {7}); }},
    {"translate-wide-unpadded", [] { return translate(15'000, 256, 8, 1, 64, {7}); }},
};

/// Only one model lives at a time, and it lives through all the repetitions of its case.
void time_case(benchmark::State& state, const std::string& name, const std::function<Step()>& make,
               heed::Precision precision) {
  static std::string current;
  static Step step;
  const auto guard = heed::autocast(precision);
  if (std::exchange(current, name) != name) {
    step = nullptr;
    heed::manual_seed(0);
    step = make();
    for (int warmup = 0; warmup < 2; ++warmup) step();
  }
  while (state.KeepRunning()) step();
}

}  // namespace

int main(int argc, char** argv) {
  const auto add_flags = [](CLI::App& app) {
    const auto add_custom = [](const std::array<Index, 4>& sizes) {
      workloads.emplace_back("custom", [sizes] {
        return gpt({.vocabulary = 256, .max_length = sizes[3], .d_model = sizes[0], .heads = sizes[1], .layers = 2},
                   sizes[2]);
      });
    };
    app.add_option_function<std::array<Index, 4>>("--gpt", add_custom, "Adds `custom`, a GPT of two layers")
        ->type_name("WIDTH HEADS BATCH LENGTH");
  };
  return bench::run(argc, argv, "Times training steps.", add_flags, [] {
    for (const auto& [workload, make] : workloads) {
      for (const heed::Precision precision : {heed::Precision::fp32, heed::Precision::bf16}) {
        const std::string name = workload + (precision == heed::Precision::fp32 ? "/fp32" : "/bf16");
        bench::add(name, [name, make, precision](benchmark::State& state) { time_case(state, name, make, precision); });
      }
    }
  });
}
