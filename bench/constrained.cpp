// Times sampling under a grammar against free sampling of the same lengths, and prints the samples for a validator.
//
//   constrained --model distilbert/distilgpt2 --regex '[A-Z][a-z]+ \d{1,3}' --samples 1000

#include <chrono>

#include "../examples/common/model_flags.hpp"

namespace {

using heed::Index;
using Clock = std::chrono::steady_clock;

struct Flags : examples::ModelFlags {
  std::string prompt = "Here it is:";
  std::string regex, json_schema;
  std::vector<std::string> choices;
  Index samples = 1000;
  Index batch = 50;
  Index max_new_tokens = 32;
};

heed::Grammar grammar_of(const Flags& flags) {
  if (!flags.choices.empty()) return heed::Grammar::choices(flags.choices);
  if (flags.json_schema.empty()) return heed::Grammar::regex(flags.regex);
  return heed::Grammar::json_schema(heed::parse_json(flags.json_schema, "--json-schema"));
}

double seconds_of(heed::FunctionRef<void()> work) {
  const Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The two take turns, batch by batch, and each free row runs for as many steps as its constrained twin did.
void compare(const Flags& flags) {
  const auto writer = heed::TextModel::load(flags.model, flags.options());
  const heed::GenerateOptions sampling{
      .max_new_tokens = flags.max_new_tokens, .end_ids = writer.model.generation_defaults().end_ids, .temperature = 1};
  heed::generate_text(writer, std::vector{flags.prompt}, {.max_new_tokens = 2});  // Brings the weights into memory.
  heed::TextOptions text;
  const double setup = seconds_of([&] { text.constraint.emplace(grammar_of(flags), writer.tokenizer); });
  double constrained = setup, unconstrained = 0;
  Index tokens = 0;
  for (Index done = 0; done < flags.samples; done += flags.batch) {
    const std::vector prompts(heed::to_size(std::min(flags.batch, flags.samples - done)), flags.prompt);
    std::vector<Index> lengths(prompts.size());
    std::vector<std::string> samples;
    heed::GenerateOptions options = sampling;
    options.on_token = [&](Index row, Index) { ++lengths[heed::to_size(row)], ++tokens; };
    constrained += seconds_of([&] { samples = heed::generate_text(writer, prompts, options, text); });
    for (const std::string& sample : samples) std::cout << heed::Json(sample) << '\n';

    options = {.max_new_tokens = flags.max_new_tokens, .temperature = 1};
    options.should_stop = [&](const heed::Continuation& row) {
      return std::ssize(row.new_tokens()) > lengths[heed::to_size(row.index)];
    };
    unconstrained += seconds_of([&] { heed::generate_text(writer, prompts, options); });
  }
  std::cout << heed::Json{{"tokens", tokens},
                          {"setup_s", setup},
                          {"constrained_s", constrained},
                          {"free_s", unconstrained},
                          {"ratio", constrained / unconstrained}}
            << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Prints constrained samples as JSON strings, and then their time against that of free ones.");
  Flags flags;
  flags.add_to(app);
  auto* grammar = app.add_option_group("grammar")->require_option(1);
  grammar->add_option("--choices", flags.choices);
  grammar->add_option("--regex", flags.regex);
  grammar->add_option("--json-schema", flags.json_schema);
  app.add_option("--prompt", flags.prompt)->capture_default_str();
  app.add_option("--samples", flags.samples)->check(CLI::PositiveNumber)->capture_default_str();
  app.add_option("--batch-size", flags.batch)->check(CLI::PositiveNumber)->capture_default_str();
  app.add_option("--max-new-tokens", flags.max_new_tokens)->check(CLI::PositiveNumber)->capture_default_str();
  return examples::run(app, argc, argv, [&] { compare(flags); });
}
