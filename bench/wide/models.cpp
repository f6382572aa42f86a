// Times each family of pretrained models, and each way to decode, on random weights of odd sizes.

#include "cases.hpp"
#include "heed/pretrained.hpp"

namespace {

using heed::Index;
using heed::Pretrained;

using Prepare = std::function<bench::Work(Pretrained&)>;

void add_on_model(const std::string& name, const std::string& family, const Prepare& prepare,
                  heed::WeightFormat weights = heed::WeightFormat::fp32) {
  bench::add_case(name, [=] {
    const auto model = std::make_shared<Pretrained>(Pretrained::load(bench::inputs / family, {.weights = weights}));
    return [model, work = prepare(*model)] { work(); };
  });
}

void add_family(const std::string& family) {
  // Either side may put off reading a weight until it is used, so loading ends with a first result.
  bench::add_case(family + "-load/large", [=] {
    return [=] {
      const auto guard = heed::no_grad();
      Pretrained::load(bench::inputs / family)({heed::full<Index>({1, 3}, 5)});
    };
  });
  add_on_model(family + "-save/large", family,
               [](Pretrained& model) { return [&] { model.save(bench::inputs / "saved"); }; });
  for (const auto& [size, shape] : {std::pair("small", heed::Shape{1, 9}), {"large", {5, 141}}}) {
    const auto ids = heed::randint(5, 1000, shape);
    add_on_model(family + '/' + size, family, [=](Pretrained& model) {
      return [&, ids] {
        const auto guard = heed::no_grad();
        model({ids});
      };
    });
    add_on_model(family + "+backward/" + size, family, [=](Pretrained& model) {
      heed::nn::train(model);
      return [&, ids, weights = heed::nn::parameters(model)]() mutable {
        model.loss({ids}, ids).backward();
        for (heed::Tensor<float>& weight : weights) weight.zero_grad();
      };
    });
  }
}

void add_decoding(const char* size, Index rows, Index length, Index new_tokens) {
  std::vector<std::vector<Index>> prompts(heed::to_size(rows));
  for (std::vector<Index>& prompt : prompts) prompt = heed::randint(5, 1000, {length}).to_vector();
  const auto add = [&](const std::string& name, const char* family, heed::GenerateOptions options,
                       heed::WeightFormat weights = heed::WeightFormat::fp32) {
    options.max_new_tokens = new_tokens;
    const auto prepare = [=](Pretrained& model) { return [&, prompts, options] { model.generate(prompts, options); }; };
    add_on_model(family + name + size, family, prepare, weights);
  };
  for (const char* family : {"gpt2", "llama", "mistral", "t5", "bart"}) {
    add("-greedy/", family, {});
    add("-beams/", family, {.beams = 3});
  }
  add("-sample/", "gpt2", {.temperature = 0.9});
  add("-top-k/", "gpt2", {.temperature = 0.9, .top_k = 37});
  add("-top-p/", "gpt2", {.temperature = 0.9, .top_p = 0.93});
  add("-penalties/", "gpt2", {.repetition_penalty = 1.3, .no_repeat_ngram = 3});
  add("-greedy-bf16/", "llama", {}, heed::WeightFormat::bf16);
  add("-greedy-int8/", "llama", {}, heed::WeightFormat::int8);
  add("-greedy-int4/", "llama", {}, heed::WeightFormat::int4);
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_cases(argc, argv, "Times pretrained models.", [] {
    for (const char* family :
         {"bert", "roberta", "distilbert", "albert", "electra", "deberta-v2", "gpt2", "llama", "mistral", "t5", "bart"})
      add_family(family);
    add_decoding("small", 1, 5, 9);
    add_decoding("large", 7, 61, 37);
  });
}
