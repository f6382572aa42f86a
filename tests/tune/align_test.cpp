#include "support/text_models.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

const std::string chat_words = "User: x.y x.y x.y\n\nAssistant: yes no yes no";

struct TinyAssistant : NewTextModel {
  TextModel loaded = TextModel::load(name);
  ChatFormat format = ChatFormat::of(loaded.model.files(), loaded.tokenizer);

  TinyAssistant() : NewTextModel("gpt2", Task::causal_lm, chat_words) {}

  std::string scored_text(const Sample& sample) const {
    std::vector<Index> scored = sample.labels;
    std::erase(scored, ignored_label);
    return loaded.tokenizer.decode(scored, {.skip_special_tokens = false});
  }
};

}  // namespace

TEST_CASE("every token of each answer is scored, with its end, and none of a prompt") {
  const TinyAssistant tiny;
  const std::vector<Dialogue> dialogues{{{"user", "x."}, {"assistant", "y"}},
                                        {{"user", "x"}, {"assistant", "yes"}, {"user", "y"}, {"assistant", "no"}}};
  const FittedSamples fitted = answer_samples(tiny.format, dialogues, 64);
  REQUIRE(fitted.samples.size() == 2);
  CHECK(tiny.scored_text(fitted.samples[0]) == " y</s>");
  CHECK(tiny.scored_text(fitted.samples[1]) == " yes</s> no</s>");
  // The end token is id 0, which also pads the shorter row.
  CHECK(token_loss(tiny.loaded.model, fitted.samples).count == std::ssize(tiny.format.reply("y")) + 4);
  for (const Sample& sample : fitted.samples) {
    for (std::size_t i = 0; i + 1 < sample.labels.size(); ++i)
      CHECK((sample.labels[i] == ignored_label || sample.labels[i] == sample.inputs[0].ids[i + 1]));
  }
}

TEST_CASE("a prompt that leaves no room for an answer is dropped and counted") {
  const TinyAssistant tiny;
  const Dialogue long_prompt{{"user", std::string(200, '#')}, {"assistant", "yes"}};
  const FittedSamples fitted =
      answer_samples(tiny.format, {{long_prompt, {{"user", "x"}, {"assistant", std::string(200, '#')}}}}, 64);
  CHECK(fitted.dropped == 1);
  CHECK(fitted.cut == 1);
  REQUIRE(fitted.samples.size() == 1);
  CHECK(fitted.samples[0].labels.size() == 63);
  CHECK(preference_samples(tiny.format, {{{{long_prompt[0]}, "yes", "no"}, {{{"user", "x"}}, "yes", "yes"}}}, 64)
            .dropped == 2);
}

TEST_CASE("the first DPO loss is ln 2, with dropout in the config and from an adapter that has learned") {
  TinyAssistant tiny;
  Pretrained& model = tiny.loaded.model;
  REQUIRE(model.embedding.dropout.rate == 0.1);
  model.add_lora({.dropout = 0.1});
  for (auto& [name, tensor, aliases] : nn::named_parameters(model)) {
    const auto guard = no_grad();
    if (name.ends_with("lora_B.weight")) tensor.copy_(randn(tensor.shape()));
  }
  auto samples =
      preference_samples(tiny.format, {{{{{"user", "x"}}, "yes", "no no"}, {{{"user", "y"}}, "yes yes", "no"}}}, 64)
          .samples;
  nn::eval(model);
  score_with_reference(model, samples);
  SampleBatches batches = batches_of(samples);
  const RunFolder folder(tiny / "run");
  const auto objective = [](const Pretrained& same, Samples batch) { return dpo_loss(same, batch); };
  const Json figures = fit(model, model, objective, batches, batches, folder,
                           {.lr = 1e-2, .loop = {.epochs = 4, .validate_every = 4, .dropout = false}});
  CHECK(Json::parse(read_lines(folder.metrics())[0].text)["loss"].get<double>() ==
        doctest::Approx(std::log(2)).epsilon(1e-5));
  CHECK(figures["val_accuracy"] == 1);
}

TEST_CASE("instructions and preferences are read in each layout") {
  const TemporaryFolder folder;
  const auto table = [&](const char* text) { return read_table(folder.with("data.jsonl", text)); };
  for (
      const char* layout :
      {R"({"instruction": "Add", "input": "1 2", "output": "3"})",
       R"({"instruction": "Add", "context": "1 2", "response": "3"})", R"({"prompt": "Add\n\n1 2", "completion": "3"})",
       R"({"prompt": [{"role": "user", "content": "Add\n\n1 2"}], "completion": [{"role": "assistant", "content": "3"}]})",
       R"({"messages": [{"role": "User", "content": "Add\n\n1 2"}, {"role": "assistant", "content": "3"}]})"}) {
    const Dialogue turns = read_dialogues(table(layout))[0];
    CHECK(transcript(read_prompts(table(layout))[0], turns.back().content) == "Human: Add\n\n1 2\n\nAssistant: 3");
    CHECK(turns.size() == 2);
  }
  CHECK_ERROR("line 1: a dialogue must end in an answer",
              read_dialogues(table(R"({"messages": [{"role": "user", "content": "a"}]})")));
  CHECK_ERROR(R"(got "tool")", read_dialogues(table(R"({"messages": [{"role": "tool", "content": "a"}]})")));

  const char* const as_messages =
      R"({"chosen": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "yes"}],)"
      R"("rejected": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "yet"}]})";
  for (const char* layout :
       {R"({"prompt": "a", "chosen": "yes", "rejected": "yet"})",
        R"({"prompt": "\n\nHuman: a\n\nAssistant:", "chosen": "yes", "rejected": "yet"})",
        R"({"chosen": "\n\nHuman: a\n\nAssistant: yes", "rejected": "\n\nHuman: a\n\nAssistant: yet"})",
        R"({"text": ["\n\nHuman: a\n\nAssistant: yet", "\n\nHuman: a\n\nAssistant: yes"], "score": [9, 10.5]})",
        as_messages}) {
    const Preference pair = read_preferences(table(layout))[0];
    CHECK(transcript(pair.prompt, pair.chosen) == "Human: a\n\nAssistant: yes");
    CHECK(pair.rejected == "yet");
  }
  CHECK_ERROR(
      "must start with the same",
      read_preferences(table(R"({"chosen": "Human: a\n\nAssistant: b", "rejected": "Human: c\n\nAssistant: b"})")));
}

TEST_CASE("advantages are the errors of the values ahead, fading by lambda") {
  CHECK_CLOSE(tensor(advantages({{0, 0, 4}}, {{1, 2, 3}}, 0.5)), tensor({1.75, 1.5, 1.0}), 1e-6);
  CHECK_ERROR("each of 3 rewards needs a value, got 2", advantages({{0, 0, 4}}, {{1, 2}}, 0.5));
}

TEST_CASE("PPO gives no gradient to a token that has moved past the clip in the direction of its advantage") {
  TinyAssistant tiny;
  const ActorCritic model{std::move(tiny.loaded.model)};
  Sample sample;
  add_answer(sample, {{5, 6}}, {{7}});
  const float now = ScoredTokens::of(model.policy, {&sample, 1}).log_probabilities.item();
  const auto loss_and_norm = [&](float moved, float advantage) {
    sample.scores = {now - std::log(moved), advantage, 0};
    const Loss<float> loss = ppo_loss(model, {&sample, 1});
    loss.backward();
    return std::pair(loss.item(), sum(abs(take_gradients(nn::parameters(model.policy)))).item());
  };
  CHECK(loss_and_norm(1.5, 2).first == doctest::Approx(-2.4));
  CHECK(loss_and_norm(1.5, 2).second == 0);
  CHECK(loss_and_norm(1.5, -2).first == doctest::Approx(3));
  CHECK(loss_and_norm(1.5, -2).second > 0);
  CHECK(loss_and_norm(0.5, -2).second == 0);
}

TEST_CASE("PPO raises a reward, and resumes to the same bits") {
  const TinyAssistant tiny;
  const auto share_of_low_ids = [](std::span<const Index>, std::span<const std::vector<Index>> answers) {
    std::vector<float> rewards(answers.size());
    std::ranges::transform(answers, rewards.begin(), [](const auto& answer) { return answer[0] < 100 ? 1.F : -1.F; });
    return rewards;
  };
  const auto run = [&](const char* name, Index stop_after) {
    manual_seed(2);
    ActorCritic model{Pretrained::load(tiny.name)};
    Rollouts rollouts(model, tiny.loaded.model, std::vector(192, std::vector<Index>{5}), share_of_low_ids,
                      {.batch_size = 16}, {.max_new_tokens = 2, .kl_penalty = 0.01, .rollout_batches = 2, .passes = 2});
    FitOptions options{.lr = 3e-2, .loop = {.dropout = false, .pause_every = rollouts.cycle()}};
    options.loop.should_stop = [&] { return --stop_after == 0; };
    const auto objective = [](const ActorCritic& same, Samples batch) { return ppo_loss(same, batch); };
    return fit(
        model, model.policy, objective, rollouts, [&] { return rollouts.evaluate(); },
        RunFolder(tiny / name, {.resume = true}), options);
  };
  const Json whole = run("whole", -1);
  CHECK(whole["val_positive"] > 0.7);  // By chance it is 0.37.
  CHECK(whole["val_kl"] > 0);
  CHECK(run("broken", 2)["step"] == 8);
  run("broken", -1);
  CHECK(read_file(tiny / "whole/model.safetensors") == read_file(tiny / "broken/model.safetensors"));
}
