// Times forward, backward and one AdamW step of the workloads in peers/workloads.py, through the public layers.

#include <benchmark/benchmark.h>

#include "../examples/common/program.hpp"
#include "heed/data.hpp"
#include "heed/heed.hpp"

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
  return training_step(std::shared_ptr<Translator>(new Translator{vocabulary, options}),
                       [pairs](const Translator& model) { return model.loss(heed::make_pair_batch(pairs)); });
}

const std::vector<Index> sentence_lengths{3, 4, 4, 5, 5, 6, 6, 6, 7, 7, 7, 8, 9, 10, 11, 14};

const std::vector<std::pair<std::string, std::function<Step()>>> workloads{
    {"translate-small", [] { return translate(10'000, 128, 4, 2, 32, sentence_lengths); }},
    {"translate-wide", [] { return translate(15'000, 256, 8, 1, 64, sentence_lengths); }},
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
  static CLI::App app(
      "Times training steps. It also takes Google Benchmark's flags, such as --benchmark_filter=REGEX.");
  examples::add_threads_flag(app);
  benchmark::Initialize(&argc, argv, [] { std::cout << app.help(); });
  return examples::run(app, argc, argv, [] {
    benchmark::AddCustomContext("heed", heed::build_info());
    for (const auto& [workload, make] : workloads) {
      for (const heed::Precision precision : {heed::Precision::fp32, heed::Precision::bf16}) {
        const std::string name = workload + (precision == heed::Precision::fp32 ? "/fp32" : "/bf16");
        // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns what it registers.
        benchmark::RegisterBenchmark(name.c_str(), time_case, name, make, precision)
            ->UseRealTime()
            ->Unit(benchmark::kMillisecond);
      }
    }
    benchmark::RunSpecifiedBenchmarks();
  });
}
