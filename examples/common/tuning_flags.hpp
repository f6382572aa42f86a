#pragma once

// What the trainers of pretrained models share.

#include "heed/tune.hpp"
#include "trainer_flags.hpp"

namespace examples {

struct TuningFlags : TrainerFlags {
  std::string model;
  heed::Index max_length = 0;
  heed::Index validate_every = 0;
  heed::nn::LoraOptions lora{.rank = 0, .alpha = 0};
  std::vector<std::string> lora_targets;
  heed::Index adapters = 0;
  heed::Index frozen_layers = -1;
  bool recompute = false;

  void add_to(CLI::App& app, const std::string& data_help) {
    app.add_option("--model", model, "A folder or a Hugging Face name");
    TrainerFlags::add_to(app, data_help);
    app.get_option("--data")->required();
    app.add_option("--max-length", max_length, "The most tokens in an input")->check(CLI::Range(8, 1 << 24));
    app.add_option("--validate-every", validate_every, "Steps to a validation; an epoch's by default")
        ->check(CLI::PositiveNumber);
    app.add_flag("--recompute", recompute, "Save memory by running each layer again in backward");
  }

  void add_cheap_tuning_to(CLI::App& app) {
    auto* rank = app.add_option("--lora", lora.rank, "Train LoRA of this rank, and not the weights")
                     ->type_name("RANK")
                     ->expected(0, 1)
                     ->default_str("8")
                     ->check(CLI::Range(1, 4096));
    app.add_option("--lora-alpha", lora.alpha, "Twice the rank by default")->check(CLI::PositiveNumber)->needs(rank);
    app.add_option("--lora-dropout", lora.dropout, "On its input")->check(CLI::Range(0.0, 0.99))->needs(rank);
    app.add_option("--lora-targets", lora_targets,
                   "Layers by their names in transformers, or all-linear; queries and values by default")
        ->delimiter(',')
        ->needs(rank);
    auto* size = app.add_option("--adapters", adapters, "Train bottleneck adapters of this size, and not the weights")
                     ->type_name("SIZE")
                     ->check(CLI::Range(1, 4096))
                     ->excludes(rank);
    app.add_option("--freeze", frozen_layers, "Freeze the embedding and this many of the first layers")
        ->type_name("LAYERS")
        ->check(CLI::Range(0, 1024))
        ->excludes(rank, size);
  }

  heed::LoadOptions load_options() const { return {.hub = {.show_progress = true}}; }

  /// Freezes and adapts a model as asked. One that was loaded with such adapters goes on with its own.
  void prepare(heed::Pretrained& loaded) const {
    const double alpha = lora.alpha > 0 ? lora.alpha : 2 * static_cast<double>(lora.rank);
    if (lora.rank > 0 && !loaded.has_lora()) loaded.add_lora({lora.rank, alpha, lora.dropout}, lora_targets);
    if (adapters > 0 && !loaded.has_bottlenecks()) loaded.add_bottlenecks(adapters);
    if (frozen_layers >= 0) loaded.freeze_layers(frozen_layers);
    loaded.body.recompute = recompute;
    if (loaded.decoder) loaded.decoder->body.recompute = recompute;
  }

  /// Adapters are few and start from nothing, so they take ten times the rate.
  void default_to(heed::Index preset_epochs, heed::Index preset_batch_size, double preset_lr,
                  const heed::Pretrained& prepared) {
    const bool adapted = prepared.has_lora() || prepared.has_bottlenecks();
    TrainerFlags::default_to(preset_epochs, preset_batch_size, preset_lr * (adapted ? 10 : 1));
  }

  /// `other` is a further model that the run reads.
  heed::RunFolder open_folder(const std::string& program, heed::Json settings, const std::string& other) const {
    std::error_code absent;
    for (const heed::Path& written : {heed::Path(out), heed::Path(out) / "adapter"}) {
      for (const std::string& source : {model, other})
        heed::require(out.empty() || !equivalent(written, source, absent), out,
                      ": --out must not hold a model that the run reads");
    }
    settings.update({{"model", model},
                     {"max length", max_length},
                     {"LoRA", {lora.rank, lora.alpha, lora.dropout, lora_targets}},
                     {"adapters", adapters},
                     {"frozen layers", frozen_layers}});
    return TrainerFlags::open_folder(program, settings);
  }

  heed::FitOptions fit_options() const {
    heed::FitOptions options{.lr = lr, .batch_size = batch_size, .seed = seed, .loop = train_options()};
    options.loop.validate_every = validate_every;
    return options;
  }

  /// The training and validation examples. Without --valid, a tenth is held out, up to `most`.
  template <class Example, class Read>
  heed::Split<Example> split(std::vector<Example> examples, const Read& read, double most = 2000) const {
    if (!valid.empty()) return {std::move(examples), read(valid), {}};
    const double share = std::min(0.1, (most + 0.5) / static_cast<double>(examples.size()));
    return heed::random_split(std::move(examples), {.valid = share, .seed = seed});
  }
};

/// A hash of the files or folders that a run reads.
inline std::string fingerprint_of(std::initializer_list<std::string> paths) {
  Fingerprint fingerprint;
  for (const std::string& path : paths) {
    std::set<heed::Path> files;
    if (is_directory(heed::Path(path))) {
      files.insert(std::filesystem::recursive_directory_iterator(path), {});
    } else if (!path.empty()) {
      files.insert(path);
    }
    for (const heed::Path& file : files) {
      if (file != path) fingerprint.add(file.lexically_relative(path).string());
      if (is_regular_file(file)) fingerprint.add_file(file);
    }
  }
  return fingerprint.text();
}

inline void announce(const heed::Pretrained& model, const std::string& data, const heed::RunFolder& folder) {
  std::clog << "Training " << heed::nn::trainable_count(model) << " of " << heed::nn::parameter_count(model)
            << " parameters on " << data << ", into " << folder.path().string() << " (" << heed::build_info() << ")\n";
}

}  // namespace examples
