#pragma once

// The flags that all the example trainers take.

#include <csignal>

#include "heed/data/token_file.hpp"
#include "heed/train.hpp"
#include "launch.hpp"
#include "program.hpp"

namespace examples {

struct TrainerFlags {
  std::string data;
  std::string valid;
  std::string out;
  heed::Index epochs = 0;  // 0 leaves a setting to the preset.
  heed::Index steps = 0;
  heed::Index batch_size = 0;
  heed::Index accumulation = 1;
  double lr = 0;
  std::uint64_t seed = 0;
  std::string precision = "fp32";
  bool resume = false;
  bool overwrite = false;
  bool shard_optimizer = false;
  bool threads_given = false;

  void add_to(CLI::App& app, const std::string& data_help) {
    const auto count = CLI::Range(1, 1'000'000'000);
    app.add_option("--data", data, data_help)->type_name("FILE");
    app.add_option("--valid", valid, "Validation data; a part of --data by default")->type_name("FILE");
    auto* folder =
        app.add_option("--out", out, "Where the run goes; a new folder in runs/ by default")->type_name("DIR");
    auto* by_epochs = app.add_option("--epochs", epochs, "Passes over the data")->check(count);
    app.add_option("--steps", steps, "Steps to take, in place of --epochs")->check(count)->excludes(by_epochs);
    app.add_option("--batch-size", batch_size, "Examples in a batch")->check(count);
    app.add_option("--accumulate", accumulation, "Batches in a step")->check(count);
    app.add_option("--lr", lr, "Peak learning rate")->check(CLI::PositiveNumber);
    app.add_option("--seed", seed, "Seed of the split, the weights and dropout");
    app.add_option("--precision", precision, "Of matrix products")->check(CLI::IsMember({"fp32", "bf16"}));
    auto* going_on = app.add_flag("--resume", resume, "Go on from the checkpoint in --out")->needs(folder);
    app.add_flag("--overwrite", overwrite, "Discard the run in --out")->needs(folder)->excludes(going_on);
    app.add_flag("--shard-optimizer", shard_optimizer, "Under mpirun, divide the optimiser's memory among the ranks");
    add_threads_flag(app)->each([this](const std::string&) { threads_given = true; });
  }

  /// Gives the preset's values to the flags that were left out.
  void default_to(heed::Index preset_epochs, heed::Index preset_batch_size, double preset_lr) {
    if (epochs == 0) epochs = preset_epochs;
    if (batch_size == 0) batch_size = preset_batch_size;
    if (lr == 0) lr = preset_lr;
  }

  /// `settings` has what else a resumed run must repeat. It may only change its length, precision, threads and ranks.
  heed::RunFolder open_folder(const std::string& program, heed::Json settings) const {
    heed::Path path = out;
    for (int number = 1; path.empty() || (out.empty() && exists(path)); ++number)
      path = heed::to_text("runs/", program, '-', number);
    settings.update(
        {{"batch size", batch_size}, {"accumulation", accumulation}, {"learning rate", lr}, {"seed", seed}});
    return heed::RunFolder(
        path, {.resume = resume, .overwrite = overwrite, .settings = settings, .ranks = join_ranks(threads_given)});
  }

  heed::Precision chosen_precision() const {
    return precision == "bf16" ? heed::Precision::bf16 : heed::Precision::fp32;
  }

  /// From here on, Ctrl-C and SIGTERM make the run save and stop. A second one ends it at once.
  heed::TrainOptions train_options() const {
    static volatile std::sig_atomic_t interrupted = 0;
    for (const int signal : {SIGINT, SIGTERM}) {
      std::signal(signal, [](int caught) {
        interrupted = 1;
        std::signal(caught, SIG_DFL);
      });
    }
    return {.epochs = epochs,
            .steps = steps,
            .accumulation = accumulation,
            .precision = chosen_precision(),
            .show_progress = true,
            .should_stop = [] { return interrupted != 0; },
            .shard_optimizer = shard_optimizer};
  }
};

/// Fails if the run was interrupted, so that no script takes it for finished.
inline void require_finished(const heed::Json& figures, const heed::RunFolder& folder) {
  heed::require(figures["stopped_early"] == false, "interrupted at step ", figures["step"], "; go on with --out ",
                folder.path().string(), " --resume");
}

/// Ends stdout with one JSON object.
inline void print_figures(heed::Json figures, const heed::RunFolder& folder) {
  figures["model"] = folder.path().string();
  std::cout << figures.dump(-1, ' ', false, heed::Json::error_handler_t::replace) << '\n';
}

/// A hash that tells one data set from another.
struct Fingerprint {
  heed::RandomKey hash;

  void add(std::string_view text) {
    for (const char byte : text) hash = hash.split(static_cast<unsigned char>(byte));
    hash = hash.split(256);
  }
  void add_file(const heed::Path& path) {
    hash = hash.split(
        static_cast<heed::Index>(heed::detail::hash_open_file(heed::detail::open_file(path, "rb").get(), path) >> 1));
  }
  std::string text() const { return heed::to_text(std::hex, hash.key); }
};

}  // namespace examples
