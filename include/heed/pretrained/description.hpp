#pragma once

// From a model's name to its config, its network and its weights.

#include "heed/pretrained/bottlenecks.hpp"
#include "heed/pretrained/families.hpp"
#include "heed/pretrained/lora.hpp"
#include "heed/pretrained/weight_loader.hpp"

namespace heed {

/// What to make of a checkpoint.
struct LoadOptions {
  std::optional<Task> task{};  ///< That of the checkpoint unless given.
  /// Any but fp32 makes a model for inference alone. Under `int4` the token tables have 8 bits.
  WeightFormat weights = WeightFormat::fp32;
  bool new_head = false;  ///< Starts at random what the checkpoint lacks of the head, and any layer for labels.
  std::vector<std::string> labels{};  ///< Of a classifier or a tagger, in place of the config's.
  Json config = Json::object();       ///< Values in place of the config's.
  bool untrained = false;             ///< Starts every weight at random, and reads none.
  /// Leaves fp32 weights in their file, which then must not be written over while the model lives. Unless given, that
  /// is done in the hub's cache alone.
  std::optional<bool> map_weights{};
  HubOptions hub{};  ///< For a model that is not a folder.
  Family family{};   ///< For a `model_type` that heed does not know.
};

/// What a model's files say about it. Reading it downloads none of the model's own weights.
struct ModelDescription {
  std::string name;                          ///< As it was given.
  ModelFiles files;                          ///< For a LoRA adapter, those of its base.
  std::string revision;                      ///< Of `files`.
  std::optional<detail::StoredLora> lora{};  ///< If the name is that of an adapter.
  Config config{};                           ///< With the values of the options.
  Task task = Task::features;                ///< The one that was asked for, or the checkpoint's.
  std::vector<std::string> labels{};         ///< Of a classifier or a tagger.
  Index bottleneck_size = 0;                 ///< Of its bottleneck adapters, or 0.

  explicit ModelDescription(std::string name_or_folder, const LoadOptions& options = {})
      : name(std::move(name_or_folder)), files(name, options.hub), revision(options.hub.revision) {
    if (!files.find("config.json") && files.find("adapter_config.json")) {
      HubOptions hub = options.hub;
      revision = hub.revision = lora.emplace(files).revision.value_or("main");
      files = ModelFiles(lora->base, hub);
    }
    const bool own_config = lora && !lora->config.is_null();
    config.json = own_config ? lora->config : read_json(files.get("config.json"));
    detail::reading(files, "config.json", [&] {
      require(config.json.is_object() && options.config.is_object(), "a config must be a JSON object");
      config.json.update(options.config);
      bottleneck_size = detail::take_bottleneck_size(config);
      task = options.task.value_or(lora && lora->task ? *lora->task : detail::saved_task(config));
      labels = options.labels.empty() ? detail::labels_of(config) : options.labels;
    });
  }
};

namespace detail {

/// A network with its weights.
struct LoadedModel {
  Blueprint blueprint;
  std::vector<std::string> unused_weights{};  ///< Of the checkpoint.
};

/// A head learns beside adapters, unless it is a language model's, which is as large as the embedding.
inline void unfreeze_small_head(Network& network, Task task) {
  if (has_labels(task)) nn::freeze(network.head, false);
}

inline LoadedModel load_model(const ModelDescription& description, const LoadOptions& options) {
  const Request request{description.config, description.task, std::ssize(description.labels)};
  Blueprint model = reading(description.files, "config.json",
                            [&] { return (options.family ? options.family : family_of(request.config))(request); });
  if (options.untrained) {
    start_at_random(model, request.deviation());
    nn::eval(model.network);
    return {std::move(model)};
  }
  const std::optional<StoredLora>& lora = description.lora;
  StoredWeights stored(description.files, lora ? std::optional(lora->weights) : std::nullopt, model.prefix,
                       options.map_weights.value_or(description.files.is_cached()));
  if (description.bottleneck_size > 0) add_bottlenecks(model.network, description.bottleneck_size);
  if (lora) {
    const auto is_adapted = [&](const std::string& layer) { return stored.contains(layer + ".lora_A.weight"); };
    add_lora(model.network, model, is_adapted, lora->options);
  }
  if (lora || description.bottleneck_size > 0) unfreeze_small_head(model.network, request.task);
  nn::detail::rebind(
      "load", model.network,
      WeightLoader(model, description.name, stored, options.weights).load(options.new_head, has_labels(request.task)));
  nn::eval(model.network);
  return {std::move(model), stored.unused()};
}

}  // namespace detail
}  // namespace heed
