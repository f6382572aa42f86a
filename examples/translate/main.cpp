// Trains a Transformer on sentence pairs, and translates with it.
//
//   translate train                                   a toy corpus, in seconds
//   translate train --data spa.txt --out runs/spanish
//   translate run --model runs/spanish < english.txt

#include "../common/stdin_lines.hpp"
#include "../common/trainer_flags.hpp"
#include "grammar.hpp"
#include "translator.hpp"

namespace {

using namespace translate;

struct Preset {
  Config config;
  Index epochs;
  double lr;
};

const std::map<std::string, Preset> presets{
    {"small",
     {{.width = 128, .heads = 4, .layers = 2, .max_tokens = 126, .shared_bpe = true, .source_vocabulary = 10'000},
      10,
      2e-3}},
    {"wide", {{.width = 256, .heads = 8}, 6, 1.5e-3}},
    {"gru", {{.recurrent = true, .width = 256, .hidden = 1024}, 5, 1.5e-3}},
};

/// 70% to train on, 15% to choose the best model, and 15% that nothing looks at until the end.
heed::Split<heed::TextPair> read_data(const examples::TrainerFlags& flags) {
  auto pairs = flags.data.empty() ? generate_corpus() : heed::read_pairs(flags.data);
  auto split =
      heed::random_split(std::move(pairs), {.valid = flags.valid.empty() ? 0.15 : 0, .test = 0.15, .seed = flags.seed});
  if (!flags.valid.empty()) split.valid = heed::read_pairs(flags.valid);
  return split;
}

std::string fingerprint(const heed::Split<heed::TextPair>& data) {
  examples::Fingerprint fingerprint;
  for (const auto* pairs : {&data.train, &data.valid}) {
    for (const heed::TextPair& pair : *pairs) fingerprint.add(pair.source + '\t' + pair.target);
  }
  return fingerprint.text();
}

/// Translates up to 2,000 test sentences greedily, shows a few, and gives their BLEU.
double test(const auto& translator, std::span<const heed::TextPair> pairs) {
  std::vector<std::string> sources;
  std::vector<std::string> references;
  for (const heed::TextPair& pair : pairs.first(std::min<std::size_t>(pairs.size(), 2000))) {
    sources.push_back(pair.source);
    references.push_back(translator.target.normalize(pair.target));
  }
  const std::vector<std::string> translations = translator.translate(sources);
  std::cout << "Sentences from outside the training set:\n";
  for (std::size_t i = 0; i < std::min<std::size_t>(sources.size(), 6); ++i)
    std::cout << "  " << sources[i] << "  ->  " << translations[i] << '\n';
  return heed::corpus_bleu(translations, references);
}

template <class Model>
void train_model(examples::TrainerFlags flags, const std::string& preset_name) {
  const Preset& preset = presets.at(preset_name);
  flags.default_to(flags.data.empty() ? 2 : preset.epochs, 64, preset.lr);
  const auto data = read_data(flags);
  const heed::RunFolder folder =
      flags.open_folder("translate", {{"preset", preset_name}, {"data set", fingerprint(data)}});

  heed::manual_seed(flags.seed);
  auto translator = Translator<Model>::untrained(preset.config, data.train);
  folder.write([&] { translator.describe_in(folder.path()); });
  Index cut = 0;
  heed::Batches training(translator.encode(data.train, cut), heed::make_pair_batch,
                         {.batch_size = flags.batch_size, .shuffle = true, .seed = flags.seed});
  heed::Batches validation(translator.encode(data.valid, cut), heed::make_pair_batch, {.batch_size = 128});
  std::clog << "Training " << nn::parameter_count(translator.model) << " parameters on " << data.train.size()
            << " pairs, into " << folder.path().string() << " (" << heed::build_info() << ")\n";
  if (cut > 0) std::clog << cut << " sentences are cut to the preset's " << preset.config.max_tokens << " tokens\n";

  const heed::TrainOptions options = flags.train_options();
  const Index steps = options.total_steps(training.size());
  heed::optim::AdamW optimizer(nn::parameters(translator.model), {.lr = flags.lr, .beta2 = 0.98, .weight_decay = 0.1});
  optimizer.schedule = heed::optim::linear_decay({.warmup_steps = steps / 20, .total_steps = steps});
  heed::Json figures = heed::train(translator.model, &Model::loss, optimizer, training, validation, folder, options);
  examples::require_finished(figures, folder);

  if (!data.test.empty()) figures["test_bleu"] = test(translator, data.test);
  examples::print_figures(figures, folder);
}

template <class Model>
void translate_lines(const std::string& folder, Index beams) {
  const auto translator = Translator<Model>::load(folder);
  examples::for_stdin_lines([&](const std::vector<std::string>& lines) {
    for (const std::string& translation : translator.translate(lines, beams)) std::cout << translation << '\n';
  });
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Trains a Transformer on sentence pairs, and translates with it. On its own it does `train`.");
  app.require_subcommand(0, 1);

  examples::TrainerFlags flags;
  std::string preset = "small";
  CLI::App& train = *app.add_subcommand("train", "Train a model");
  train.add_option("--preset", preset, "small: a shared BPE, with case and punctuation; wide, gru: lower-case words")
      ->check(CLI::IsMember(presets));
  flags.add_to(train, "Lines of source<TAB>target; a built-in English-Spanish corpus by default");

  std::string folder;
  heed::Index beams = 4;
  CLI::App& run = *app.add_subcommand("run", "Translate each line of stdin");
  run.add_option("--model", folder, "The --out of a training run")->type_name("DIR")->required();
  run.add_option("--beams", beams, "Width of the beam search; 1 is greedy")
      ->check(CLI::Range(1, 1024))
      ->capture_default_str();
  examples::add_threads_flag(run);

  return examples::run(app, argc, argv, [&] {
    if ((run ? read_config(folder) : presets.at(preset).config).recurrent) {
      run ? translate_lines<GruModel>(folder, beams) : train_model<GruModel>(flags, preset);
    } else {
      run ? translate_lines<TransformerModel>(folder, beams) : train_model<TransformerModel>(flags, preset);
    }
  });
}
