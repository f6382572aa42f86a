// Times the readers, the tokenizers and the metrics.

#include "heed/text.hpp"
#include "cases.hpp"
#include "heed/data.hpp"
#include "heed/io/hub.hpp"
#include "heed/train/bleu.hpp"

namespace {

using heed::Index;
using heed::Path;
using heed::Tokenizer;
using Texts = std::vector<std::string>;

Texts lines_of(const Path& file) {
  Texts lines;
  for (const heed::Line& line : heed::read_lines(file)) lines.push_back(line.text);
  return lines;
}

void add_work(const std::string& name, const bench::Work& work) {
  bench::add_case(name, [=] { return work; });
}

void add_readers(const std::string& size) {
  const Path folder = bench::inputs / size;
  for (const std::string format : {"csv", "tsv", "json", "jsonl"})
    add_work(heed::to_text("read-", format, '/', size),
             [=] { heed::read_table(folder / ("table." + format)).texts("text"); });
  add_work("read-squad/" + size, [=] { heed::read_table(folder / "squad.json").texts("question"); });
  add_work("read-conll/" + size, [=] { heed::read_table(folder / "tags.conll").lists("tokens"); });
  add_work("read-folder/" + size, [=] { heed::read_table(folder / "classes").texts("text"); });
  add_work("read-pairs/" + size, [=] { heed::read_pairs(folder / "pairs.txt"); });
  add_work("read-lines/" + size, [=] { heed::read_lines(folder / "text.txt"); });
}

void add_tokenizer(const std::string& kind, const Path& file) {
  add_work(kind + "-load/large", [=] { Tokenizer::load(file); });
  for (const std::string size : {"small", "large"}) {
    const Texts lines = lines_of(bench::inputs / size / "text.txt");
    const auto add = [&](const char* name, std::function<bench::Work(const Tokenizer&)> prepare) {
      bench::add_case(heed::to_text(kind, name, size), [=] { return prepare(Tokenizer::load(file)); });
    };
    // A new tokenizer knows no word yet, and one that has seen the text knows nearly all.
    add_work(heed::to_text(kind, "-load-and-encode/", size), [=] { Tokenizer::load(file).encode_batch(lines); });
    add("-encode/", [=](const Tokenizer& tokenizer) { return [=] { tokenizer.encode_batch(lines); }; });
    add("-offsets/",
        [=](const Tokenizer& tokenizer) { return [=] { tokenizer.prepare_batch(lines, {.offsets = true}); }; });
    add("-padded-pairs/", [=](const Tokenizer& tokenizer) {
      return [=] { heed::pad(tokenizer.prepare_pair_batch(lines, lines, {.max_length = 61})); };
    });
    add("-decode/", [=](const Tokenizer& tokenizer) {
      return [=, all = tokenizer.encode_batch(lines)] {
        for (const std::vector<Index>& ids : all) tokenizer.decode(ids);
      };
    });
  }
}

void add_training(const std::string& size) {
  const Path text = bench::inputs / size / "text.txt";
  const Texts lines = lines_of(text);
  add_work("train-bpe/" + size, [=] { heed::train_bpe_tokenizer(lines, {.vocabulary_size = 7001}); });
  add_work("train-wordpiece/" + size, [=] { heed::train_word_piece_tokenizer(lines, {.vocabulary_size = 7001}); });
  add_work("train-words/" + size, [=] { heed::train_word_tokenizer(lines, {.vocabulary_size = 7001}); });
  bench::add_case("corpus/" + size, [=] {
    return [=, tokenizer = Tokenizer::load(heed::ModelFiles("openai-community/gpt2").get("tokenizer.json"))] {
      std::filesystem::remove(bench::inputs / "text.tokens");
      heed::Corpus::tokenize(text, tokenizer, bench::inputs / "text.tokens");
    };
  });
}

void add_metrics(const std::string& size, Index count) {
  const Texts lines = lines_of(bench::inputs / size / "text.txt");
  const auto tags = heed::read_table(bench::inputs / size / "tags.conll").lists("tags");
  const auto labels = heed::randint(0, 7, {count}).to_vector(), guesses = heed::randint(0, 7, {count}).to_vector();
  const auto a = heed::rand<double>({count}).to_vector(), b = heed::rand<double>({count}).to_vector();
  add_work("bleu/" + size, [=] { heed::corpus_bleu(lines, lines); });
  add_work("entity-f1/" + size, [=] { benchmark::DoNotOptimize(heed::entity_f1(tags, tags)); });
  add_work("accuracy/" + size, [=] { benchmark::DoNotOptimize(heed::accuracy(guesses, labels)); });
  add_work("macro-f1/" + size, [=] { benchmark::DoNotOptimize(heed::macro_f1(guesses, labels)); });
  add_work("pearson/" + size, [=] { benchmark::DoNotOptimize(heed::pearson(a, b)); });
  add_work("spearman/" + size, [=] { benchmark::DoNotOptimize(heed::spearman(a, b)); });
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_cases(argc, argv, "Times readers, tokenizers and metrics.", [] {
    for (const auto& [size, count] : {std::pair("small", 37), {"large", 300'007}})
      add_readers(size), add_training(size), add_metrics(size, count);
    for (const auto& [kind, model] : {std::pair("bpe", "openai-community/gpt2"),
                                      {"wordpiece", "google-bert/bert-base-uncased"},
                                      {"unigram", "google-t5/t5-small"}})
      add_tokenizer(kind, heed::ModelFiles(model).get("tokenizer.json"));
  });
}
