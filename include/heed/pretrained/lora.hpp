#pragma once

// LoRA in a pretrained network, by the names and in the files of PEFT.

#include <set>

#include "heed/pretrained/saving.hpp"
#include "heed/pretrained/stored_weights.hpp"

namespace heed::detail {

/// What a checkpoint calls the module that holds one of our layers, if anything.
inline std::string stored_module(const CheckpointNames& model, const std::string& name) {
  const std::vector<WeightName> places = stored_names(model, name + ".weight");
  return places.empty() ? "" : places[0].theirs.substr(0, places[0].theirs.rfind('.'));
}

/// Adapts the layers of the blocks whose names in a checkpoint are `wanted`. Those that it joins share their `down`.
inline void add_lora(Network& network, const CheckpointNames& model, FunctionRef<bool(const std::string&)> wanted,
                     const nn::LoraOptions& options) {
  const auto in_block = [&](const std::string& name) {
    return name.find(".layers.") != std::string::npos && wanted(stored_module(model, name));
  };
  nn::adapt<nn::Lora>(network, in_block, options);
  std::map<std::string, Tensor<float>> downs;
  for (const auto& [name, layer] : nn::named_modules<nn::Linear<float>>(network)) {
    const std::string stored = stored_module(model, name);
    if (nn::Lora<float>* lora = nn::adapter_of<nn::Lora>(*layer); lora != nullptr && !stored.empty())
      lora->down = downs.emplace(stored, lora->down).first->second;
  }
}

/// The same for the modules whose names end in one of the `targets`, or else for the queries and the values.
inline void add_lora(Network& network, const CheckpointNames& model, const std::vector<std::string>& targets,
                     const nn::LoraOptions& options) {
  std::set<std::string> chosen;
  std::set<std::string> known;
  std::set<std::string> unmatched(targets.begin(), targets.end());
  for (const auto& [name, layer] : nn::named_modules<nn::Linear<float>>(network)) {
    const std::string stored = stored_module(model, name);
    if (name.find(".layers.") == std::string::npos || stored.empty()) continue;
    known.insert(stored.substr(stored.rfind('.') + 1));
    if (targets.empty() && (name.ends_with(".query") || name.ends_with(".value"))) chosen.insert(stored);
    for (const std::string& target : targets) {
      if (target != "all-linear" && !('.' + stored).ends_with('.' + target)) continue;
      chosen.insert(stored);
      unmatched.erase(target);
    }
  }
  std::string names;
  for (const std::string& name : known) names += name + ", ";
  if (!unmatched.empty())
    fail("add_lora: a target must be a layer of the blocks (", names, "or all-linear), got \"", *unmatched.begin(),
         '"');
  add_lora(network, model, [&](const std::string& stored) { return chosen.contains(stored); }, options);
}

/// A network's weights without the factors of LoRA, which are added into those that they change.
inline std::vector<nn::NamedTensor<float>> merged_weights(const Network& network) {
  const auto guard = no_grad();
  std::vector<nn::NamedTensor<float>> weights = nn::named_parameters(network);
  std::erase_if(weights, [](const auto& weight) { return weight.name.find(".lora_") != std::string::npos; });
  for (const auto& [name, layer] : nn::named_modules<nn::Linear<float>>(network)) {
    const nn::Lora<float>* lora = nn::adapter_of<nn::Lora>(*layer);
    for (nn::NamedTensor<float>& weight : weights) {
      if (lora != nullptr && weight.tensor.is_same(layer->weight)) weight.tensor = lora->merged(*layer);
    }
  }
  return weights;
}

/// PEFT's names of the tasks.
inline constexpr std::pair<Task, const char*> peft_tasks[] = {
    {Task::features, "FEATURE_EXTRACTION"}, {Task::causal_lm, "CAUSAL_LM"}, {Task::seq2seq_lm, "SEQ_2_SEQ_LM"},
    {Task::classification, "SEQ_CLS"},      {Task::tagging, "TOKEN_CLS"},   {Task::question_answering, "QUESTION_ANS"}};

/// A folder of PEFT: which model it changes, and how.
struct StoredLora {
  Path weights;
  std::string base;
  std::optional<std::string> revision{};
  std::optional<Task> task{};
  nn::LoraOptions options{};
  Json config{};  ///< That of the adapted model, with its labels. heed keeps it in the weights' metadata.

  explicit StoredLora(const ModelFiles& files) : weights(files.get("adapter_model.safetensors")) {
    const Config settings = Config::find(files, "adapter_config.json");
    reading(files, "adapter_config.json", [&] {
      settings["peft_type"].implemented_only_as("LORA");
      settings["bias"].implemented_only_as("none");
      for (const char* key : {"use_dora", "lora_bias", "use_qalora"}) settings[key].implemented_only_as(false);
      for (const char* key : {"rank_pattern", "alpha_pattern"}) settings[key].implemented_only_as(Json::object());
      for (const char* key : {"layer_replication", "alora_invocation_tokens", "arrow_config"})
        settings[key].implemented_only_as(nullptr);
      // The other ways to start an adapter also change its base.
      const Setting start = settings["init_lora_weights"];
      if (start.json().is_string() && start.text() != "gaussian" && start.text() != "eva") start.not_implemented();
      base = settings["base_model_name_or_path"].text();
      if (settings["revision"].is_set()) revision = settings["revision"].text();
      options = {settings.size("r", 8), settings.number("lora_alpha", 8), settings.number("lora_dropout", 0)};
      if (settings.flag("use_rslora", false)) options.alpha *= std::sqrt(static_cast<double>(options.rank));
      for (const auto& [known, name] : peft_tasks) {
        if (settings["task_type"].json() == name) task = known;
      }
    });
    const SafetensorsReader file(weights);
    if (file.metadata().contains("config")) config = parse_json(file.metadata().at("config"), weights.string());
  }
};

/// Writes the factors and the head. `settings` has what else the adapter's config says, and `config` is the model's.
inline void save_lora(const Network& network, const CheckpointNames& model, Task task, Json settings,
                      const Json& config, const Path& folder) {
  std::set<std::string> targets;
  for (const auto& [name, layer] : nn::named_modules<nn::Linear<float>>(network)) {
    const nn::Lora<float>* lora = nn::adapter_of<nn::Lora>(*layer);
    if (lora == nullptr || stored_module(model, name).empty()) continue;
    targets.insert(stored_module(model, name).substr(task == Task::features ? model.prefix.size() : 0));
    settings.update({{"r", lora->down.size(0)},
                     {"lora_alpha", lora->scale * static_cast<double>(lora->down.size(0))},
                     {"lora_dropout", lora->dropout.rate},
                     {"fan_in_fan_out", stored_names(model, name + ".weight")[0].transposed}});
  }
  require(!targets.empty(), folder.string(), ": the model has no LoRA to save");
  std::set<std::string> head;
  std::vector<nn::NamedTensor<float>> weights;
  for (const nn::NamedTensor<float>& weight : nn::named_parameters(network)) {
    const bool is_factor = weight.name.find(".lora_") != std::string::npos;
    if (!is_factor && !weight.tensor.requires_grad()) continue;
    require(is_factor || is_in_head(weight.name), folder.string(), ": an adapter holds LoRA and the head, but ",
            weight.name, " is not frozen; save the whole model");
    weights.push_back(weight);
    if (is_factor) continue;
    const std::string stored = stored_names(model, weight.name).at(0).theirs;
    head.insert(stored.substr(0, stored.find('.', stored.starts_with(model.prefix) ? model.prefix.size() : 0)));
  }
  settings.update({{"peft_type", "LORA"}, {"target_modules", targets}, {"modules_to_save", head}});
  for (const auto& [known, name] : peft_tasks) {
    if (known == task) settings["task_type"] = name;
  }
  SafetensorsWriter file = as_stored(weights, model, task, peft_prefix);
  file.metadata["config"] = config.dump();
  create_folder(folder);
  file.save(folder / "adapter_model.safetensors");
  write_file(folder / "adapter_config.json", settings.dump(2) + '\n');
}

}  // namespace heed::detail
