#include <sys/wait.h>

#include "heed/data.hpp"
#include "heed/train.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

/// Learns `factor` times each digit, modulo 7.
struct Model {
  nn::Embedding<float> embed{7, 4};
  nn::Dropout dropout{0.3};
  nn::Linear<float> head{4, 7};

  static void members(auto& self, auto&& visit) {
    visit("embed", self.embed);
    visit("dropout", self.dropout);
    visit("head", self.head);
  }

  Loss<float> loss(const Tensor<Index>& rows) const {
    return linear_cross_entropy(dropout(embed(rows.select(1, 0))), head.weight, head.bias, rows.select(1, 1));
  }
};

auto digits(Index count, Index factor, const BatchOptions& options) {
  return Batches(
      arange(count).to_vector(),
      [factor](std::span<const Index> some) {
        return detail::generated<Index>({some.size(), 2},
                                        [&](Index i) { return some[to_size(i / 2)] * (i % 2 == 0 ? 1 : factor) % 7; });
      },
      options);
}

struct Setup {
  TrainOptions options{.steps = 10, .max_grad_norm = 0.5, .log_every = 1};
  RunOptions run{.resume = true};
  Index stop_after = -1;
  Index validation_factor = 3;
  std::uint64_t seed = 1;
};

/// One process's worth of training, with four steps to an epoch.
Json run(const Path& path, Setup setup, Model* result = nullptr) {
  manual_seed(setup.seed);
  Model model;
  optim::AdamW optimizer(nn::parameters(model), {.lr = 0.1});
  optimizer.schedule = optim::cosine_decay({.warmup_steps = 2, .total_steps = setup.options.steps});
  auto training = digits(14, 3, {.batch_size = 4, .shuffle = true});
  auto validation = digits(7, setup.validation_factor, {});
  if (!setup.options.should_stop) setup.options.should_stop = [&] { return optimizer.steps() == setup.stop_after; };
  Json figures = train(model, &Model::loss, optimizer, training, validation, RunFolder(path, setup.run), setup.options);
  if (result != nullptr) *result = std::move(model);
  return figures;
}

/// The records, less their timing.
std::vector<Json> records(const Path& folder) {
  std::vector<Json> all;
  for (const Line& line : read_lines(folder / "metrics.jsonl"))
    all.emplace_back(Json::parse(line.text)).erase("tokens_per_second");
  return all;
}

}  // namespace

TEST_CASE("a run learns, and leaves its files") {
  const TemporaryFolder folder;
  const Json figures = run(folder.path(), {.options = {.steps = 101, .log_every = 50}});
  CHECK(figures["val_accuracy"] == 1.0);
  CHECK(figures["step"] == 101);
  const std::vector<Json> log = records(folder.path());
  CHECK(log.front()["step"] == 1);
  CHECK(log.back()["epoch"] == 26);
  CHECK(log.back()["val_loss"] < log.front()["loss"]);
  CHECK(read_file(folder / "report.html").find("val_accuracy") != std::string::npos);
}

TEST_CASE("an objective may give a plain mean") {
  Model model;
  nn::eval(model);
  auto batches = digits(7, 3, {});
  const auto plain = [](const Model& same, const Tensor<Index>& rows) { return same.loss(rows).mean(); };
  CHECK(evaluate(model, plain, batches)["loss"] == model.loss(batches.at(0, 0)).item());
  CHECK_ERROR("an objective must give a Loss or one number, got shape [2]",
              evaluate(model, [](const Model&, const Tensor<Index>&) { return ones({2}); }, batches));
}

TEST_CASE("a run that is stopped and resumed ends with the same bits, rates and records") {
  const TemporaryFolder whole;
  run(whole.path(), {});
  for (const Index stop : {5, 4}) {  // Within an epoch, and at its end.
    const TemporaryFolder parts;
    CHECK(run(parts.path(), {.stop_after = stop})["stopped_early"] == true);
    write_file(parts / "metrics.jsonl",
               read_file(parts / "metrics.jsonl") + "{\"step\":6}\n{\"st");  // As a crash leaves it.
    CHECK(run(parts.path(), {.seed = 99})["resumed_from_step"] == stop);
    for (const char* name : {"model.safetensors", "checkpoint.safetensors"})
      CHECK(read_file(parts / name) == read_file(whole / name));
    CHECK(records(parts.path()) == records(whole.path()));
  }
}

TEST_CASE("a run that is killed again and again, mostly while it saves, still ends with the same bits") {
  const Setup setup{.options = {.steps = 60, .checkpoint_seconds = 0}};
  const TemporaryFolder whole;
  const TemporaryFolder parts;
  run(whole.path(), setup);
  for (int round = 0; round < 10; ++round) {
    const pid_t child = ::fork();
    if (child == 0) {
      Setup doomed = setup;
      doomed.options.should_stop = [round, armed = false]() mutable {
        if (!std::exchange(armed, true)) ::ualarm(100 + 700 * static_cast<useconds_t>(round), 0);
        return false;
      };
      run(parts.path(), doomed);
      ::_exit(0);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    REQUIRE((status == 0 || WTERMSIG(status) == SIGALRM));
  }
  run(parts.path(), setup);
  CHECK(read_file(parts / "model.safetensors") == read_file(whole / "model.safetensors"));
}

TEST_CASE("the best model is kept, not the last") {
  const TemporaryFolder folder;
  Model model;
  const Json figures = run(folder.path(), {.options = {.steps = 60}, .validation_factor = 2}, &model);
  CHECK(figures["best_step"] < 60);
  for (const Json& record : records(folder.path())) CHECK(record.value("val_loss", 99.0) >= figures["val_loss"]);
  CHECK(model.loss(digits(7, 2, {}).at(0, 0)).item() == doctest::Approx(figures["val_loss"].get<double>()));
}

TEST_CASE("accumulated batches weigh their tokens alike, as one big batch does") {
  const auto after = [](Index batch_size, Index accumulation) {
    manual_seed(0);
    Model model;
    model.dropout.rate = 0;
    optim::SGD optimizer(nn::parameters(model), {.lr = 1});
    auto training = digits(4, 3, {.batch_size = batch_size});
    auto none = digits(0, 3, {});
    const TemporaryFolder folder;
    train(model, &Model::loss, optimizer, training, none, RunFolder(folder.path()), {.accumulation = accumulation});
    return cat({model.embed.weight.flatten(), tensor({records(folder.path()).at(0)["loss"].get<double>()})});
  };
  CHECK_CLOSE(after(3, 2), after(4, 1), 1e-6);
}

TEST_CASE("a loss that is not finite stops the run before it spoils the weights or the checkpoint") {
  const TemporaryFolder folder;
  Model model;
  optim::AdamW optimizer(nn::parameters(model));
  auto data = digits(4, 3, {});
  const auto objective = [&](const Model& same, const Tensor<Index>& rows) {
    const Loss<float> loss = same.loss(rows);
    return Loss<float>{loss.sum * (optimizer.steps() == 2 && is_grad_enabled() ? INFINITY : 1), loss.count};
  };
  CHECK_ERROR("step 3 has a loss of inf",
              train(model, objective, optimizer, data, data, RunFolder(folder.path()), {.steps = 5}));
  CHECK(all(isfinite(model.embed.weight)));
  CHECK(load_checkpoint(folder / "checkpoint.safetensors", nn::named_parameters(model), optimizer).step == 2);
}

TEST_CASE("an earlier run is neither overwritten unasked, nor shared, nor resumed with other settings") {
  const TemporaryFolder folder;
  run(folder.path(), {.run = {.settings = {{"data", "a"}}}});
  const std::string model = read_file(folder / "model.safetensors");
  CHECK_ERROR("holds an earlier run", RunFolder(folder.path()));
  CHECK_ERROR("cannot resume with another data: it was \"a\" and is now \"b\"",
              RunFolder(folder.path(), {.resume = true, .settings = {{"data", "b"}}}));
  {
    const RunFolder held(folder.path(), {.resume = true, .settings = {{"data", "a"}}});
    CHECK_ERROR("another trainer is using this folder", RunFolder(folder.path(), {.overwrite = true}));
  }
  remove(folder / "checkpoint.safetensors");
  CHECK_ERROR("a model but no checkpoint", RunFolder(folder.path(), {.resume = true}));
  CHECK(read_file(folder / "model.safetensors") == model);
  CHECK(run(folder.path(), {.run = {.overwrite = true}})["resumed_from_step"] == 0);
}

TEST_CASE("a checkpoint with a number out of range is damaged") {
  const TemporaryFolder folder;
  const SafetensorsReader sound(fixture("run_v1/checkpoint.safetensors"));
  for (const char* place : {"/step", "/random/seed", "/random/draws", "/optimizer/steps", "/optimizer/slots/0/steps"}) {
    for (const Json& value : {Json(1e300), Json(-1)}) {
      Json description = Json::parse(sound.metadata().at("heed_checkpoint"));
      description[Json::json_pointer(place)] = value;
      SafetensorsWriter file;
      for (const std::string& name : sound.names()) file.add(name, sound.read(name));
      file.metadata["heed_checkpoint"] = description.dump();
      file.save(folder / "checkpoint.safetensors");
      CHECK_ERROR("must be a whole number from 0", run(folder.path(), {}));
    }
  }
}

TEST_CASE("weights and checkpoints of version 1 still open, whole") {
  const TemporaryFolder folder;
  for (const char* name : {"model.safetensors", "checkpoint.safetensors"})
    copy(fixture("run_v1") / name, folder / name);
  Model model;
  nn::eval(model);
  load(model, folder / "model.safetensors");
  const TemporaryFolder fresh;
  run(fresh.path(), {});
  const std::vector<Json> expected = records(fresh.path());
  CHECK(model.loss(digits(7, 3, {}).at(0, 0)).item() == doctest::Approx(expected[3]["val_loss"].get<double>()));
  const Json figures = run(folder.path(), {.seed = 99});
  CHECK(figures["resumed_from_step"] == 5);
  CHECK(figures["val_loss"].get<double>() == doctest::Approx(expected.back()["val_loss"].get<double>()));
}
