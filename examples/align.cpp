// Turns a base language model into an assistant. `chat` and transformers take the result.
//
//   align sft --model openai-community/gpt2 --data dolly.json --out runs/sft
//   align dpo --model runs/sft --data preferences.jsonl --lora --out runs/dpo
//   align reward --model distilbert/distilbert-base-uncased --data preferences.jsonl --out runs/reward
//   align ppo --model runs/sft --reward runs/reward --data dolly.json

#include "common/tuning_flags.hpp"

namespace {

using heed::Index;
using heed::Json;
using heed::Pretrained;
using heed::Samples;
using heed::Task;
using heed::TextModel;
using Ids = std::vector<Index>;

struct Flags : examples::TuningFlags {
  std::string method;
  double beta = 0.1;
  std::string reward;
  std::string reward_label;
  Index prompt_tokens = 6;
  heed::PpoOptions ppo;

  TextModel load(heed::LoadOptions options, Index preset_batch_size, double preset_lr) {
    heed::manual_seed(seed);
    options.hub = load_options().hub;
    TextModel loaded = options.task == Task::classification ? heed::tasks::Regress::load(model, {}, options)
                                                            : TextModel::load(model, options);
    prepare(loaded.model);
    default_to(1, preset_batch_size, preset_lr, loaded.model);
    max_length = heed::tasks::TaskOptions{.max_length = max_length}.limit(loaded);
    return loaded;
  }

  template <class Example>
  heed::Split<Example> read(std::vector<Example> (*reader)(const heed::Table&)) const {
    const auto from = [&](const std::string& path) { return reader(heed::read_table(path)); };
    return split(from(data), from);
  }

  heed::RunFolder open_folder() const {
    return TuningFlags::open_folder(
        "align",
        {{"method",
          {method, beta, reward, reward_label, prompt_tokens, ppo.max_new_tokens, ppo.kl_penalty, ppo.passes}},
         {"data set", examples::fingerprint_of({data, valid})}},
        reward);
  }
};

/// Says what did not fit, and fails if that is everything.
void report(const heed::FittedSamples& fitted, const std::string& file, const Flags& flags) {
  heed::require(!fitted.samples.empty() || fitted.dropped == 0, file, ": none of the ", fitted.dropped,
                " examples leaves anything to learn within --max-length ", flags.max_length);
  if (fitted.dropped + fitted.cut > 0)
    std::clog << file << ": within " << flags.max_length << " tokens, " << fitted.dropped
              << " examples leave nothing to learn and are dropped, and " << fitted.cut << " answers are cut\n";
}

/// What SFT, DPO and the reward model share. A base model is saved with the chat format that it has learned.
void fit_samples(Pretrained& model, const heed::ChatFormat* format, heed::FittedSamples training,
                 heed::FittedSamples validation,
                 const std::function<heed::ReportedLoss(const Pretrained&, Samples)>& objective, const Flags& flags) {
  report(training, flags.data, flags);
  report(validation, flags.valid.empty() ? "the held-out examples" : flags.valid, flags);
  const heed::RunFolder folder = flags.open_folder();
  examples::announce(model, heed::to_text(training.samples.size(), " examples"), folder);
  if (flags.method == "dpo") {
    std::clog << "Scoring the pairs with the reference model\n";
    const auto precision = heed::autocast(flags.chosen_precision());
    const Index batches = flags.steps > 0 ? flags.steps * flags.accumulation : std::numeric_limits<Index>::max();
    heed::score_with_reference(model, training.samples, {flags.batch_size, true, flags.seed}, batches);
    heed::score_with_reference(model, validation.samples);
  }
  heed::FitOptions options = flags.fit_options();
  options.loop.dropout = flags.method == "sft";
  options.loop.save_model = [&] {
    heed::save_in_run(model, folder);
    if (format != nullptr) heed::write_file(folder.path() / "chat_template.jinja", format->jinja());
  };
  auto batches = heed::batches_of(std::move(training.samples), options.shuffled());
  auto held_out = heed::batches_of(std::move(validation.samples), {.batch_size = flags.batch_size});
  Json figures = heed::fit(model, model, objective, batches, held_out, folder, options);
  examples::require_finished(figures, folder);
  figures.update(
      {{"dropped_examples", training.dropped + validation.dropped}, {"cut_answers", training.cut + validation.cut}});
  examples::print_figures(figures, folder);
}

void sft(Flags flags) {
  const auto data = flags.read(heed::read_dialogues);
  auto [model, tokenizer] = flags.load({.task = Task::causal_lm}, 8, 5e-5);
  const auto format = heed::ChatFormat::of(model.files(), tokenizer);
  fit_samples(model, &format, heed::answer_samples(format, data.train, flags.max_length),
              heed::answer_samples(format, data.valid, flags.max_length), heed::token_loss, flags);
}

void dpo(Flags flags) {
  const auto data = flags.read(heed::read_preferences);
  auto [model, tokenizer] = flags.load({.task = Task::causal_lm}, 8, 1e-5);
  const auto format = heed::ChatFormat::of(model.files(), tokenizer);
  fit_samples(
      model, &format, heed::preference_samples(format, data.train, flags.max_length),
      heed::preference_samples(format, data.valid, flags.max_length),
      [&](const Pretrained& same, Samples batch) { return heed::dpo_loss(same, batch, flags.beta); }, flags);
}

void reward(Flags flags) {
  const auto data = flags.read(heed::read_preferences);
  auto [model, tokenizer] = flags.load({.task = Task::classification}, 8, 3e-5);
  fit_samples(model, nullptr, heed::reward_samples(tokenizer, data.train, flags.max_length),
              heed::reward_samples(tokenizer, data.valid, flags.max_length), heed::reward_loss, flags);
}

/// A dialogue to answer, or the start of a text to continue.
struct Prompt {
  Ids ids;
  heed::Dialogue turns{};
};

void ppo(Flags flags) {
  if (flags.epochs == 0 && flags.steps == 0) flags.steps = 160;
  TextModel loaded = flags.load({.task = Task::causal_lm}, 16, 5e-5);
  const heed::Tokenizer tokenizer = loaded.tokenizer;
  heed::ActorCritic model{std::move(loaded.model)};
  const Pretrained reference = Pretrained::load(flags.model, {.task = Task::causal_lm});
  const heed::ClassifierReward judge(TextModel::load(flags.reward, flags.load_options()), flags.reward_label);

  Index dropped = 0;
  const auto read = [&](const std::string& path) {
    const heed::Table table = heed::read_table(path);
    std::vector<Prompt> prompts;
    if (table.has("text") || table.has("sentence")) {
      for (Ids& ids : tokenizer.encode_batch(table.texts(table.has("text") ? "text" : "sentence")))
        prompts.push_back({{ids.begin(), ids.begin() + std::min(flags.prompt_tokens, std::ssize(ids))}});
    } else {
      const auto format = heed::ChatFormat::of(reference.files(), tokenizer);
      flags.ppo.end_ids = format.end_ids();
      for (const heed::Dialogue& turns : heed::read_prompts(table)) prompts.push_back({format.prompt(turns), turns});
    }
    dropped += static_cast<Index>(std::erase_if(prompts, [&](const Prompt& prompt) {
      return std::ssize(prompt.ids) + flags.ppo.max_new_tokens > flags.max_length;
    }));
    heed::require(!prompts.empty(), path, ": no prompt leaves room for an answer within --max-length ",
                  flags.max_length);
    return prompts;
  };
  const auto data = flags.split(read(flags.data), read, 128);
  const auto rollouts = [&](const std::vector<Prompt>& prompts, const heed::BatchOptions& order) {
    const auto score = [&](std::span<const Index> places, std::span<const Ids> answers) {
      std::vector<std::string> texts;
      for (const Ids& answer : answers) {
        auto [ids, turns] = prompts[heed::to_size(places[texts.size()])];
        ids.insert(ids.end(), answer.begin(), answer.end());
        texts.push_back(turns.empty() ? tokenizer.decode(ids) : heed::transcript(turns, tokenizer.decode(answer)));
      }
      return judge(texts);
    };
    return heed::Rollouts(model, reference, heed::each<Prompt>(prompts, &Prompt::ids), score, order, flags.ppo);
  };

  const heed::RunFolder folder = flags.open_folder();
  examples::announce(model.policy, heed::to_text(data.train.size(), " prompts"), folder);
  heed::FitOptions options = flags.fit_options();
  heed::Rollouts training = rollouts(data.train, options.shuffled());
  heed::Rollouts validation = rollouts(data.valid, {.batch_size = flags.batch_size});
  options.loop.dropout = false;
  options.loop.log_every = options.loop.pause_every = training.cycle();
  options.loop.validate_every = heed::round_up(flags.validate_every, training.cycle());
  const auto objective = [&](const heed::ActorCritic& same, Samples batch) {
    return heed::ReportedLoss(heed::ppo_loss(same, batch, flags.ppo), training.latest());
  };
  Json figures =
      heed::fit(model, model.policy, objective, training, [&] { return validation.evaluate(); }, folder, options);
  examples::require_finished(figures, folder);
  figures["dropped_examples"] = dropped;
  examples::print_figures(figures, folder);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Teaches a language model to answer, and which answers people prefer.");
  app.require_subcommand(1);
  Flags flags;
  const auto add_method = [&](const char* name, void (*run)(Flags), const char* help,
                              const char* data_help) -> CLI::App& {
    CLI::App& method = *app.add_subcommand(name, help);
    flags.add_to(method, data_help);
    flags.add_cheap_tuning_to(method);
    method.get_option("--model")->required();
    return *method.callback([&flags, name, run] {
      flags.method = name;
      run(flags);
    });
  };
  const char* pairs = "prompt, chosen and rejected, or two whole dialogues";
  add_method("sft", sft, "Learn from answers", "instruction, input and output, or messages");
  add_method("dpo", dpo, "Learn from preferred answers", pairs)
      .add_option("--beta", flags.beta, "How firmly the model is held to where it started")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  add_method("reward", reward, "Train a model that scores answers", pairs);
  CLI::App& rl =
      add_method("ppo", ppo, "Learn from a classifier's scores", "Prompts to answer, or a column `text` to continue");
  rl.add_option("--reward", flags.reward, "A reward model, or any classifier")->required();
  rl.add_option("--reward-label", flags.reward_label,
                "The label whose log-odds are the reward; the second of two by default");
  rl.add_option("--kl-penalty", flags.ppo.kl_penalty, "In reward for each nat")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  rl.add_option("--max-new-tokens", flags.ppo.max_new_tokens, "Of an answer")
      ->check(CLI::Range(1, 1 << 16))
      ->capture_default_str();
  rl.add_option("--prompt-tokens", flags.prompt_tokens, "Of a text, which the model continues")
      ->check(CLI::Range(1, 1 << 16))
      ->capture_default_str();
  rl.add_option("--passes", flags.ppo.passes, "Over each round of answers")
      ->check(CLI::Range(1, 64))
      ->capture_default_str();
  return examples::run(app, argc, argv, [] {});
}
