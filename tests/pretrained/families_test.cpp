#include "support/checkpoints.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

std::vector<std::string> checkpoints_with(const std::string& tensor) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(fixture("pretrained"))) {
    if (SafetensorsReader(entry.path()).contains(tensor)) names.push_back(entry.path().stem());
  }
  return names;
}

/// The rows, each up to its first `end`.
std::vector<std::vector<Index>> rows_before(const Tensor<Index>& table, Index end) {
  std::vector<std::vector<Index>> rows;
  for (const Tensor<Index>& row : table.split(1)) {
    const std::vector<Index> ids = row.to_vector();
    rows.emplace_back(ids.begin(), std::find(ids.begin(), ids.end(), end));
  }
  return rows;
}

}  // namespace

TEST_CASE("every family and head gives the logits of transformers, and saves what it loaded") {
  const std::vector<std::string> names = checkpoints_with("logits");
  CHECK(names.size() == 40);
  for (const std::string& name : names) {
    INFO(name);
    const TinyCheckpoint checkpoint(name);
    const Pretrained model = checkpoint.load();
    CHECK(checkpoint.mismatch(model) == "");

    model.save(checkpoint.folder / "saved");
    const SafetensorsReader saved(checkpoint.folder / "saved/model.safetensors");
    for (const std::string& key : saved.names()) {
      INFO(key);
      REQUIRE(checkpoint.weights.contains(key));
      CHECK(equal(saved.read(key), checkpoint.weights.at(key)));
    }
    const Pretrained again = Pretrained::load(checkpoint.folder / "saved");
    CHECK(again.config().json["architectures"] == checkpoint.config["architectures"]);
    CHECK(checkpoint.mismatch(again) == "");
  }
}

// The gradients take the weights' places, so that saving gives them the names and layouts of transformers.
TEST_CASE("every family has the gradients of transformers") {
  int families = 0;
  for (const std::string& name : checkpoints_with("logits")) {
    const TinyCheckpoint checkpoint(name);
    if (std::ranges::none_of(checkpoint.expected.names(),
                             [](const std::string& key) { return key.starts_with("grad."); }))
      continue;
    ++families;
    const Pretrained model = checkpoint.load();
    sum(sin(checkpoint.logits(model))).backward();
    const auto guard = no_grad();
    for (Tensor<float> weight : nn::parameters(model)) {
      if (weight.requires_grad()) weight.copy_(weight.grad());
    }
    model.save(checkpoint.folder / "gradients");
    const SafetensorsReader gradients(checkpoint.folder / "gradients/model.safetensors");
    for (const std::string& key : gradients.names()) {
      INFO(name, " ", key);
      if (key == "final_logits_bias") continue;
      const Tensor<float> expected = checkpoint.expected.read("grad." + key);
      const float size = std::max(1.0F, amax(abs(expected)).item() / 10);  // Rounding errors follow the largest terms.
      CHECK_CLOSE(gradients.read(key) / size, expected / size, 1e-4);
    }
  }
  CHECK(families == 15);
}

TEST_CASE("a batch of unequal prompts gets the tokens that transformers gives each alone") {
  const std::vector<std::string> names = checkpoints_with("greedy");
  CHECK(names.size() == 6);
  for (const std::string& name : names) {
    INFO(name);
    const TinyCheckpoint checkpoint(name);
    const Pretrained model = checkpoint.load();
    const auto check = [&](const char* key, GenerateOptions options) {
      options.max_new_tokens = 10;
      options.min_new_tokens = 4;
      const auto results = model.generate(rows_before(checkpoint.expected.read<Index>("ids"), 2), options);
      const auto expected = rows_before(checkpoint.expected.read<Index>(key), -1);
      for (const std::size_t row : {0U, 1U}) CHECK(Json(results[row].tokens).dump() == Json(expected[row]).dump());
    };
    GenerateOptions greedy = model.generation_defaults();
    greedy.repetition_penalty = 1.5;
    check("greedy", greedy);
    GenerateOptions beams = model.generation_defaults();
    beams.beams = 3;
    beams.no_repeat_ngram = 2;
    beams.length_penalty = 2;
    check("beams", beams);
  }
}

TEST_CASE("a loaded model learns, and its file stays as it was") {
  for (const std::string name : {"gpt2.CausalLM", "t5.Seq2SeqLM", "deberta-v3.SequenceClassification"}) {
    INFO(name);
    manual_seed(0);
    const TinyCheckpoint checkpoint(name);
    Pretrained model = checkpoint.load();
    const Tensor<Index> ids = checkpoint.expected.read<Index>("ids");
    const ModelInputs inputs{.ids = ids, .padding = Padding::from_ids(ids, 1)};
    const Tensor<Index> labels = model.task() == Task::classification ? tensor<Index>({0, 2}) : ids;
    const double before = model.loss(inputs, labels).item();
    optim::AdamW optimizer(nn::parameters(model), {.lr = 0.02});
    nn::train(model);
    for (int step = 0; step < 100; ++step) {
      model.loss(inputs, labels).backward();
      optimizer.step();
      optimizer.zero_grad();
    }
    nn::eval(model);
    CHECK(model.loss(inputs, labels).item() < before / 2);
    CHECK(checkpoint.mismatch(Pretrained::load(checkpoint.folder.path())) == "");
  }
}

TEST_CASE("attention weights come for every layer, and each real query's add up to 1") {
  for (const auto& [name, count] :
       {std::pair("mistral.CausalLM", 2U), {"t5.Seq2SeqLM", 6U}, {"deberta-v2.MaskedLM", 2U}}) {
    std::vector<Tensor<float>> weights;
    TinyCheckpoint(name).load()({.ids = tensor<Index>({{3, 4, 5, 6, 7}}), .attention = &weights});
    REQUIRE(weights.size() == count);
    for (const Tensor<float>& layer : weights) CHECK_CLOSE(sum(layer, 3), ones({1, layer.size(1), 5}), 1e-5);
  }
}
