// Trains a GPT, a GRU or an LSTM to continue a text, and samples from it.
//
//   language_model --data input.txt --preset gpt-tiny --out runs/plays

#include "common/trainer_flags.hpp"
#include "heed/data.hpp"
#include "heed/generate.hpp"
#include "heed/heed.hpp"
#include "heed/models.hpp"
#include "heed/text.hpp"

namespace {

namespace models = heed::models;
namespace nn = heed::nn;
using heed::Index;
using Ids = std::vector<Index>;

struct Preset {
  Index length;
  Index batch_size;
  double lr;
  Index steps;
  models::LanguageModelOptions gpt{};
};

const std::map<std::string, Preset> presets{
    {"gpt-tiny", {64, 12, 3e-3, 2000, {.d_model = 128, .heads = 4, .layers = 4}}},
    {"gpt-small", {256, 8, 1e-3, 5000, {.d_model = 384, .heads = 6, .layers = 6, .dropout = 0.2}}},
    {"gru", {100, 64, 3e-3, 1500}},
    {"lstm", {100, 64, 3e-3, 1500}},
};

struct Flags : examples::TrainerFlags {
  std::string preset = "gpt-tiny";
  Index bpe = 0;
  bool recompute = false;
  std::string prompt;
  heed::GenerateOptions sampling{.max_new_tokens = 400, .temperature = 0.8};
};

struct Corpus {
  std::string train;
  std::string valid;
};

std::string read_text(const std::string& path) {
  std::string text;
  for (const heed::Line& line : heed::read_lines(path)) text += line.text + '\n';
  heed::require(text.size() >= 20, path, ": the text must have at least 20 bytes, got ", text.size());
  return text;
}

/// Without --valid, the last tenth of the text is held out.
Corpus read_corpus(const Flags& flags) {
  const std::string text = read_text(flags.data);
  if (!flags.valid.empty()) return {text, read_text(flags.valid)};
  std::size_t cut = text.size() * 9 / 10;
  while ((static_cast<unsigned char>(text[cut]) & 0xC0U) == 0x80) --cut;  // Not inside a character.
  return {text.substr(0, cut), text.substr(cut)};
}

/// Characters are listed from both parts, so that the validation text has none unknown. A BPE needs no such help.
heed::Tokenizer learn_tokenizer(const Corpus& corpus, Index bpe) {
  if (bpe == 0) return heed::train_character_tokenizer(std::vector{corpus.train, corpus.valid});
  return heed::train_bpe_tokenizer(std::vector{corpus.train}, {.vocabulary_size = bpe, .special_tokens = {}});
}

/// Continues a prompt through a model's cache or state. A GPT has only `window` positions, so whenever they are used
/// up it starts again from the latest half.
template <class State, class Model>
Ids sample(const Model& model, Ids text, Index window, heed::GenerateOptions options) {
  const auto guard = heed::no_grad();
  const Index end = std::ssize(text) + options.max_new_tokens;
  while (std::ssize(text) < end) {
    const Index context = std::min(std::ssize(text), window / 2);
    State state;
    model.hidden(heed::tensor(Ids(text.end() - context, text.end() - 1)).unsqueeze(0), {}, &state);
    options.max_new_tokens = std::min(end - std::ssize(text), window - context);
    const auto step = [&](const heed::Tensor<Index>& last) { return model(last, {}, &state); };
    const Ids more = heed::generate(step, state, {text}, options)[0].tokens;
    text.insert(text.end(), more.begin(), more.end());
  }
  return text;
}

template <class Model>
heed::Json fit(Model& model, const Ids& train, const Ids& valid, const heed::RunFolder& folder, const Flags& flags) {
  const Preset& preset = presets.at(flags.preset);
  heed::TokenWindows training(train, preset.length,
                              {.batch_size = flags.batch_size, .shuffle = true, .seed = flags.seed});
  heed::TokenWindows validation(valid, preset.length, {.batch_size = flags.batch_size});
  std::clog << "Training " << nn::parameter_count(model) << " parameters on " << train.size() << " tokens, into "
            << folder.path().string() << " (" << heed::build_info() << ")\n";
  heed::TrainOptions options = flags.train_options();
  options.max_grad_norm = 1;
  const Index steps = options.total_steps(training.size());

  // Weight decay is for matrices, not for biases and gains.
  std::vector<heed::Tensor<float>> groups[2];
  for (const heed::Tensor<float>& parameter : nn::parameters(model)) groups[parameter.dim() == 1].push_back(parameter);
  heed::optim::AdamW optimizer(groups[0], {.lr = flags.lr, .beta2 = 0.99, .weight_decay = 0.1});
  optimizer.add_group(groups[1], {.lr = flags.lr, .beta2 = 0.99, .weight_decay = 0});
  optimizer.schedule =
      heed::optim::cosine_decay({.warmup_steps = steps / 20, .total_steps = steps, .final_factor = 0.05});

  const auto objective = [](const Model& same, const heed::TextBatch& batch) {
    return same.loss(batch.ids, batch.labels, batch.padding);
  };
  return heed::train(model, objective, optimizer, training, validation, folder, options);
}

void run(Flags flags) {
  const Preset& preset = presets.at(flags.preset);
  if (flags.epochs == 0 && flags.steps == 0) flags.steps = preset.steps;
  flags.default_to(1, preset.batch_size, preset.lr);
  const Corpus corpus = read_corpus(flags);
  const heed::Tokenizer tokenizer = learn_tokenizer(corpus, flags.bpe);
  const Ids train = tokenizer.encode(corpus.train);
  const Ids valid = tokenizer.encode(corpus.valid);
  const Ids prompt = flags.prompt.empty() ? Ids{train.front()} : tokenizer.encode(flags.prompt);

  examples::Fingerprint fingerprint;
  fingerprint.add(corpus.train);
  fingerprint.add(corpus.valid);
  const heed::RunFolder folder = flags.open_folder(
      "language_model", {{"preset", flags.preset}, {"bpe", flags.bpe}, {"data set", fingerprint.text()}});
  folder.write([&] { tokenizer.save(folder.path() / "tokenizer.json"); });

  const auto train_and_sample = [&]<class State>(auto model, std::type_identity<State>, Index window) {
    heed::Json figures = fit(model, train, valid, folder, flags);
    examples::require_finished(figures, folder);
    std::cout << tokenizer.decode(sample<State>(model, prompt, window, flags.sampling)) << '\n';
    examples::print_figures(figures, folder);
  };
  heed::manual_seed(flags.seed);
  constexpr std::type_identity<nn::RecurrentState<float>> recurrent;
  constexpr Index endless = std::numeric_limits<Index>::max();
  if (flags.preset == "gru")
    return train_and_sample(models::GRULanguageModel<float>({tokenizer.size()}), recurrent, endless);
  if (flags.preset == "lstm")
    return train_and_sample(models::LSTMLanguageModel<float>({tokenizer.size()}), recurrent, endless);
  models::LanguageModelOptions options = preset.gpt;
  options.vocabulary = tokenizer.size();
  options.max_length = preset.length;
  options.recompute = flags.recompute;
  train_and_sample(models::GPT<float>(options), std::type_identity<nn::KeyValueCache<float>>(), preset.length);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Trains a language model on a text file, and samples from it. To sample again, repeat with --resume.");
  Flags flags;
  app.add_option("--preset", flags.preset, "The model")->check(CLI::IsMember(presets))->capture_default_str();
  flags.add_to(app, "UTF-8 text");
  app.get_option("--data")->required();
  app.add_option("--bpe", flags.bpe, "Use a BPE of this many tokens, and not characters")
      ->check(CLI::Range(256, 1'000'000));
  app.add_flag("--recompute", flags.recompute, "Save a GPT's memory by running each layer again in backward");
  app.add_option("--prompt", flags.prompt, "How the sample starts");
  app.add_option("--max-new-tokens", flags.sampling.max_new_tokens, "The sample's length")
      ->check(CLI::Range(0, 1'000'000))
      ->capture_default_str();
  app.add_option("--temperature", flags.sampling.temperature, "0 is greedy")
      ->check(CLI::Range(0.0, 100.0))
      ->capture_default_str();
  app.add_option("--top-k", flags.sampling.top_k, "Sample among this many likeliest tokens")
      ->check(CLI::PositiveNumber);
  return examples::run(app, argc, argv, [&] { run(flags); });
}
