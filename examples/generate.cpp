// Continues a text with a language model, or answers it with an encoder-decoder.
//
//   generate --model openai-community/gpt2 --prompt "The old lighthouse" --temperature 0.8
//   generate --model google/flan-t5-small --prompt "Translate to German: Good morning"
//   generate --model openai-community/gpt2 --prompt "Paris is the capital of" --choices " France" " Spain"

#include "common/model_flags.hpp"

namespace {

using heed::Index;

struct Flags : examples::ModelFlags {
  std::string prompt;
  std::vector<std::string> stop;
  std::uint64_t seed = 0;
  // What is not given is left to the model's own settings.
  std::optional<Index> max_new_tokens, beams, top_k, no_repeat_ngram;
  std::optional<double> temperature, top_p, repetition_penalty;
  std::vector<std::string> choices;
  std::optional<std::string> regex, json_schema;
};

std::optional<heed::Grammar> grammar_of(const Flags& flags) {
  if (!flags.choices.empty()) return heed::Grammar::choices(flags.choices);
  if (flags.regex) return heed::Grammar::regex(*flags.regex);
  if (!flags.json_schema) return std::nullopt;
  const std::string& schema = *flags.json_schema;
  const bool is_path = !schema.starts_with('{');
  return heed::Grammar::json_schema(is_path ? heed::read_json(schema) : heed::parse_json(schema, "--json-schema"));
}

heed::GenerateOptions decoding(heed::GenerateOptions options, const Flags& flags) {
  options.temperature = flags.temperature.value_or(flags.top_k || flags.top_p ? 1 : 0);
  options.beams = flags.beams.value_or(options.temperature > 0 ? 1 : options.beams);
  options.max_new_tokens = flags.max_new_tokens.value_or(options.max_new_tokens);
  options.top_k = flags.top_k.value_or(0);
  options.top_p = flags.top_p.value_or(1);
  options.repetition_penalty = flags.repetition_penalty.value_or(options.repetition_penalty);
  options.no_repeat_ngram = flags.no_repeat_ngram.value_or(options.no_repeat_ngram);
  return options;
}

void continue_prompt(const Flags& flags) {
  const std::optional<heed::Grammar> grammar = grammar_of(flags);
  const auto writer = heed::TextModel::load(flags.model, flags.options());
  heed::manual_seed(flags.seed);
  const auto print = [](Index, std::string_view piece) {
    heed::require(static_cast<bool>(std::cout << piece << std::flush), "cannot write to stdout");
  };
  heed::TextOptions text{.stop = flags.stop, .match_special_tokens = true, .on_text = print};
  if (grammar) text.constraint.emplace(*grammar, writer.tokenizer);
  heed::generate_text(writer, std::vector{flags.prompt}, decoding(writer.model.generation_defaults(), flags), text);
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Prints a model's continuation of a prompt as it comes. It samples only if a sampling flag is given.");
  Flags flags;
  flags.add_to(app);
  app.add_option("--prompt", flags.prompt, "The text to continue")->required();
  app.add_option("--max-new-tokens", flags.max_new_tokens, "64, or what the model comes with")
      ->check(CLI::NonNegativeNumber);
  auto* stop = app.add_option("--stop", flags.stop, "End before this text; may be repeated");
  auto* choices = app.add_option("--choices", flags.choices, "Write one of these texts")->excludes(stop);
  auto* regex = app.add_option("--regex", flags.regex, "Write a whole match of this")->excludes(stop, choices);
  app.add_option("--json-schema", flags.json_schema, "Write JSON that fits this schema, or the one in this file")
      ->excludes(stop, choices, regex);
  app.add_option("--beams", flags.beams, "Width of the beam search; 1, or what the model comes with")
      ->check(CLI::Range(1, 1024));
  app.add_option("--temperature", flags.temperature, "Sample; 0 is greedy")->check(CLI::Range(0.0, 100.0));
  app.add_option("--top-k", flags.top_k, "Sample among this many likeliest tokens")->check(CLI::PositiveNumber);
  app.add_option("--top-p", flags.top_p, "Sample among the likeliest that have this probability")
      ->check(CLI::Range(0.0, 1.0));
  app.add_option("--repetition-penalty", flags.repetition_penalty, "Above 1 discourages repeats")
      ->check(CLI::PositiveNumber);
  app.add_option("--no-repeat-ngram", flags.no_repeat_ngram, "No run of this many tokens comes twice")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--seed", flags.seed, "Of the sampling");
  return examples::run(app, argc, argv, [&] { continue_prompt(flags); });
}
