// Ten steps of each objective, against the losses of make_tuning_fixtures.py.

#include "heed/optim.hpp"
#include "heed/text.hpp"
#include "heed/tune.hpp"
#include "support/checkpoints.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

struct TenSteps : TinyCheckpoint {
  std::vector<std::vector<Sample>> batches;

  /// `make` turns a recorded example with a prompt and answers into a sample.
  explicit TenSteps(const std::string& name, const std::function<Sample(const Json&)>& make = {})
      : TinyCheckpoint("../tuning/" + name) {
    for (const Json& batch : Json::parse(expected.metadata().at("batches"))) {
      batches.emplace_back();
      for (const Json& each : batch) batches.back().push_back(make ? make(each) : plain(each));
    }
  }

  static Sample plain(const Json& each) {
    Sample sample{.labels = each["labels"], .label = each["label"], .scores = each["scores"]};
    for (const Json& ids : each["inputs"]) sample.inputs.push_back({ids});
    return sample;
  }

  std::string losses_differ(const Network& model, const std::function<Loss<float>(Samples)>& objective) const {
    optim::AdamW optimizer(nn::parameters(model), {.lr = 0.01});
    std::vector<float> losses;
    while (losses.size() < 10) {
      const Loss<float> loss = objective(batches[losses.size() % batches.size()]);
      losses.push_back(loss.item());
      loss.backward();
      optimizer.step();
      optimizer.zero_grad();
    }
    return difference(tensor(losses), expected.read("losses"), 2e-4);
  }

  /// The folder that PEFT wrote, on top of this checkpoint.
  Path peft_folder() const {
    load();
    SafetensorsWriter file;
    for (const std::string& key : expected.names()) {
      if (key.starts_with("adapter.")) file.add(key.substr(8), expected.read(key));
    }
    detail::create_folder(folder / "peft");
    file.save(folder / "peft/adapter_model.safetensors");
    Json settings = Json::parse(expected.metadata().at("adapter_config"));
    settings["base_model_name_or_path"] = folder.path().string();
    return folder.with("peft/adapter_config.json", settings.dump()).parent_path();
  }
};

using PlainObjective = std::function<Loss<float>(const Network&, Samples)>;

Sample with_answers(const Json& each, std::size_t count) {
  Sample sample;
  for (std::size_t i = 0; i < count; ++i)
    add_answer(sample, each["prompt"].get<std::vector<Index>>(), each["answers"][i].get<std::vector<Index>>());
  return sample;
}

}  // namespace

TEST_CASE("fine-tuning and pretraining follow transformers for ten steps") {
  const std::pair<std::string, PlainObjective> cases[] = {{"classify", class_loss},    {"regress", regression_loss},
                                                          {"tag", token_loss},         {"choice", choice_loss},
                                                          {"qa", span_loss},           {"t5", seq2seq_loss},
                                                          {"bart", seq2seq_loss},      {"mlm", token_loss},
                                                          {"nsp", masked_pair_loss},   {"sop", masked_pair_loss},
                                                          {"electra", detection_loss}, {"bottleneck_v1", class_loss}};
  for (const auto& named : cases) {
    CAPTURE(named.first);
    const TenSteps run(named.first);
    const bool pretraining = run.config["architectures"][0].get<std::string>().ends_with("PreTraining");
    const Pretrained model = run.load({.task = pretraining ? std::optional(Task::pretraining) : std::nullopt});
    CHECK(run.losses_differ(model, [&](Samples batch) { return named.second(model, batch); }) == "");

    model.save(run.folder / "saved");
    const SafetensorsReader saved(run.folder / "saved/model.safetensors");
    for (const std::string& name : saved.names()) CHECK(run.weights.contains(name));
    const Json config = read_json(run.folder / "saved/config.json");
    for (const char* key : {"architectures", "model_type", "bottleneck"})
      CHECK(config.value(key, Json()) == run.config.value(key, Json()));
  }
}

TEST_CASE("siamese training follows sentence-transformers for ten steps") {
  for (const std::string name : {"cosine", "contrastive"}) {
    const TenSteps run(name);
    const SentenceEncoder encoder{{run.load(), train_character_tokenizer(std::vector{name})}};
    const auto loss = name == "cosine" ? cosine_loss : contrastive_loss;
    CHECK(run.losses_differ(encoder.model, [&](Samples batch) { return loss(encoder, batch); }) == "");
  }
}

TEST_CASE("distillation follows PyTorch for ten steps, and leaves the teacher alone") {
  const TenSteps run("distil");
  const TenSteps source("mlm");
  const Pretrained student = run.load();
  const Pretrained teacher = source.load();
  CHECK(run.losses_differ(student, [&](Samples batch) { return distilled_token_loss(student, teacher, batch); }) == "");
  for (const Tensor<float>& weight : nn::parameters(teacher)) CHECK(!weight.grad().defined());
}

TEST_CASE("an adapter of PEFT loads, trains as it does there, and is saved under the same names") {
  for (const std::string name : {"lora-distilbert", "lora-gpt2", "lora-t5"}) {
    CAPTURE(name);
    const TenSteps run(name);
    const Pretrained model = Pretrained::load(run.peft_folder());
    const PlainObjective loss = model.decoder ? seq2seq_loss : class_loss;
    CHECK(run.losses_differ(model, [&](Samples batch) { return loss(model, batch); }) == "");

    model.save_adapter(run.folder / "again");
    const SafetensorsReader theirs(run.folder / "peft/adapter_model.safetensors");
    const SafetensorsReader ours(run.folder / "again/adapter_model.safetensors");
    REQUIRE(ours.names() == theirs.names());
    for (const std::string& key : ours.names()) CHECK(ours.shape(key) == theirs.shape(key));

    model.save(run.folder / "merged");
    for (const char* saved : {"again", "merged"})
      CHECK_CLOSE(loss(Pretrained::load(run.folder / saved), run.batches[0]).mean(), loss(model, run.batches[0]).mean(),
                  1e-5);
  }
}

TEST_CASE("an adapter that heed cannot obey is refused") {
  const TenSteps run("lora-distilbert");
  const auto load_with = [&](const char* changes) {
    const Path settings = run.peft_folder() / "adapter_config.json";
    Json changed = read_json(settings);
    changed.update(Json::parse(changes));
    write_file(settings, changed.dump());
    Pretrained::load(settings.parent_path());
  };
  CHECK_ERROR("adapter_config.json: use_dora = true is not implemented", load_with(R"({"use_dora": true})"));
  CHECK_ERROR("init_lora_weights", load_with(R"({"init_lora_weights": "pissa"})"));
  CHECK_ERROR("lora_A.weight must have shape [4, 8], got [2, 8]", load_with(R"({"r": 4})"));
  CHECK_ERROR("no place for the weight pre_classifier", load_with(R"({"task_type": "TOKEN_CLS"})"));
}

TEST_CASE("SFT, DPO and a reward model follow TRL for ten steps") {
  const TenSteps sft("sft", [](const Json& each) { return with_answers(each, 1); });
  const Pretrained answerer = sft.load();
  CHECK(sft.losses_differ(answerer, [&](Samples batch) { return token_loss(answerer, batch); }) == "");

  TenSteps dpo("dpo", [](const Json& each) { return with_answers(each, 2); });
  const Pretrained policy = dpo.load();
  CHECK_ERROR("needs its reference scores", dpo_loss(policy, dpo.batches[0]));
  for (std::vector<Sample>& batch : dpo.batches) score_with_reference(policy, batch);
  CHECK(dpo.losses_differ(policy, [&](Samples batch) { return dpo_loss(policy, batch); }) == "");

  // TRL's reward model reads the end token too.
  const TenSteps reward("reward", [](const Json& each) {
    Sample sample = with_answers(each, 2);
    for (Encoding& input : sample.inputs) input.ids.push_back(2);
    return sample;
  });
  const Pretrained scorer = reward.load();
  CHECK(reward.losses_differ(scorer, [&](Samples batch) { return reward_loss(scorer, batch); }) == "");
}
