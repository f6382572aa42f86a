// Times the inference workloads of peers/inference.py, on models from the hub, through the calls that users make.

#include <chrono>

#include "../examples/common/model_flags.hpp"
#include "program.hpp"

namespace {

using heed::Index;
using Ids = std::vector<Index>;
using Clock = std::chrono::steady_clock;

const std::string smollm2 = "HuggingFaceTB/SmolLM2-135M-Instruct";
std::string text_file;
std::string sentence_file;

/// One run of a workload. It gives the time from which it counts, since some leave out their prompt.
using Run = std::function<Clock::time_point(benchmark::State&)>;

std::vector<std::string> lines_of(const std::string& path, const char* flag) {
  heed::require(!path.empty(), "this case needs ", flag);
  std::vector<std::string> lines;
  for (heed::Line& line : heed::read_lines(path)) lines.push_back(std::move(line.text));
  return lines;
}

/// The first `count` stretches of `length` tokens of the text.
std::vector<Ids> stretches(const heed::Tokenizer& tokenizer, Index count, Index length) {
  std::string text;
  for (const std::string& line : lines_of(text_file, "--text")) text += line + '\n';
  const Ids ids = tokenizer.encode(text);
  heed::require(std::ssize(ids) >= count * length, text_file, ": it must have ", count * length, " tokens, got ",
                ids.size());
  std::vector<Ids> all;
  for (auto start = ids.begin(); std::ssize(all) < count; start += length) all.emplace_back(start, start + length);
  return all;
}

struct Generation {
  Index batch;
  Index prompt;
  Index tokens;
  Index beams = 1;
  bool after_first_token = false;
};

Run generation(const std::string& name, heed::WeightFormat format, Generation job) {
  const auto writer = std::make_shared<heed::TextModel>(heed::TextModel::load(name, {.weights = format}));
  return [=, prompts = stretches(writer->tokenizer, job.batch, job.prompt)](benchmark::State&) {
    Clock::time_point start = Clock::now();
    const auto on_token = [&, first = job.after_first_token](Index, Index) mutable {
      if (std::exchange(first, false)) start = Clock::now();
    };
    writer->model.generate(prompts, {.max_new_tokens = job.tokens, .beams = job.beams, .on_token = on_token});
    return start;
  };
}

Run sentences(std::size_t batch) {
  const auto encoder =
      std::make_shared<heed::SentenceEncoder>(heed::SentenceEncoder::load("sentence-transformers/all-MiniLM-L6-v2"));
  const std::vector<std::string> texts = lines_of(sentence_file, "--sentences");
  double tokens = 0;
  for (const heed::Encoding& input : encoder->tokenizer.prepare_batch(texts))
    tokens += static_cast<double>(input.ids.size());
  return [=](benchmark::State& state) {
    state.counters["tokens"] = tokens;
    const Clock::time_point start = Clock::now();
    for (std::size_t first = 0; first < texts.size(); first += batch)
      (*encoder)(std::span(texts).subspan(first, std::min(batch, texts.size() - first)));
    return start;
  };
}

/// As llama.cpp scores: the second half of each stretch of 512 tokens.
Run perplexity(heed::WeightFormat format) {
  const auto writer = std::make_shared<heed::TextModel>(heed::TextModel::load(smollm2, {.weights = format}));
  return [=, texts = stretches(writer->tokenizer, 16, 512)](benchmark::State& state) {
    const auto guard = heed::no_grad();
    const Clock::time_point start = Clock::now();
    double loss = 0;
    for (const Ids& text : texts) {
      const heed::Tensor<Index> ids = heed::tensor(text).unsqueeze(0);
      const auto labels = where(heed::arange(511) < 256, heed::ignored_label, ids.slice(1, 1));
      loss += writer->model.loss({ids.slice(1, 0, -1)}, labels).item() / static_cast<double>(texts.size());
    }
    state.counters["perplexity"] = std::exp(loss);
    return start;
  };
}

/// Only one model lives at a time, and it lives through all the repetitions of its case.
void add(const std::string& name, std::function<Run()> make) {
  const auto time = [name, make = std::move(make)](benchmark::State& state) {
    static std::string current;
    static Run run;
    if (std::exchange(current, name) != name) run = nullptr, run = make();
    while (state.KeepRunning()) {
      const Clock::time_point start = run(state);
      state.SetIterationTime(std::chrono::duration<double>(Clock::now() - start).count());
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), time)->UseManualTime()->Unit(benchmark::kMillisecond);
}

}  // namespace

int main(int argc, char** argv) {
  const auto add_flags = [](CLI::App& app) {
    app.add_option("--text", text_file, "Where prompts come from, such as WikiText-2")->type_name("FILE");
    app.add_option("--sentences", sentence_file, "What is embedded, a sentence a line")->type_name("FILE");
  };
  return bench::run(argc, argv, "Times inference.", add_flags, [] {
    for (const auto& named : examples::ModelFlags::formats) {
      const heed::WeightFormat format = named.second;
      add("smollm2-prompt/" + named.first, [=] { return generation(smollm2, format, {1, 512, 1}); });
      add("smollm2-decode/" + named.first, [=] { return generation(smollm2, format, {1, 512, 129, 1, true}); });
      add("smollm2-perplexity/" + named.first, [=] { return perplexity(format); });
    }
    constexpr auto fp32 = heed::WeightFormat::fp32;
    add("gpt2-batch-1/fp32", [] { return generation("openai-community/gpt2", fp32, {1, 16, 64}); });
    add("gpt2-batch-16/fp32", [] { return generation("openai-community/gpt2", fp32, {16, 16, 64}); });
    add("t5-beams/fp32", [] { return generation("google-t5/t5-small", fp32, {1, 32, 32, 4}); });
    add("minilm-batch-1/fp32", [] { return sentences(1); });
    add("minilm-batch-32/fp32", [] { return sentences(32); });
  });
}
