// Times loading a tokenizer, encoding the lines of a file, and training a BPE. peers/tokenize_text.py has the same.

#include "heed/io/hub.hpp"
#include "heed/text/tokenizer.hpp"
#include "heed/text/training.hpp"
#include "program.hpp"

namespace {

using heed::Tokenizer;

const std::pair<std::string, std::string> models[] = {{"bpe", "openai-community/gpt2"},
                                                      {"wordpiece", "google-bert/bert-base-uncased"},
                                                      {"unigram", "google-t5/t5-small"}};

/// Each line keeps its line break, so that the whole file is encoded.
std::vector<std::string> lines_of(const heed::Path& path) {
  std::istringstream text(heed::read_file(path));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line + '\n');
  return lines;
}

void add_cases(const std::string& kind, const heed::Path& file, const std::vector<std::string>& lines) {
  bench::add(kind + "/load", [file](benchmark::State& state) {
    while (state.KeepRunning()) benchmark::DoNotOptimize(Tokenizer::load(file));
  });
  // A new tokenizer knows no word yet. One that has seen the text knows nearly all.
  bench::add(kind + "/first", [file, &lines](benchmark::State& state) {
    for (std::optional<Tokenizer> tokenizer; state.KeepRunning();) {
      state.PauseTiming();
      tokenizer = Tokenizer::load(file);
      state.ResumeTiming();
      benchmark::DoNotOptimize(tokenizer->encode_batch(lines));
    }
  });
  bench::add(kind + "/again", [file, &lines](benchmark::State& state) {
    const Tokenizer tokenizer = Tokenizer::load(file);
    for (int pass = 0; pass < 2; ++pass) tokenizer.encode_batch(lines);
    while (state.KeepRunning()) benchmark::DoNotOptimize(tokenizer.encode_batch(lines));
  });
}

}  // namespace

int main(int argc, char** argv) {
  heed::Path data;
  std::vector<std::string> lines;
  return bench::run(
      argc, argv, "Times tokenizers.",
      [&](CLI::App& app) { app.add_option("--data", data, "A text file, such as WikiText-2's test set")->required(); },
      [&] {
        lines = lines_of(data);
        for (const auto& [kind, model] : models) add_cases(kind, heed::ModelFiles(model).get("tokenizer.json"), lines);
        bench::add("bpe/train", [&](benchmark::State& state) {
          while (state.KeepRunning())
            benchmark::DoNotOptimize(heed::train_bpe_tokenizer(lines, {.vocabulary_size = 10'000}));
        });
      });
}
