#pragma once

// Writes a network's weights and a model's other files as transformers reads them.

#include "heed/io/safetensors_writer.hpp"
#include "heed/pretrained/weight_names.hpp"

namespace heed::detail {

/// The weights under a checkpoint's names, after `prefix`, and in its layout.
inline SafetensorsWriter as_stored(const std::vector<nn::NamedTensor<float>>& weights, const CheckpointNames& model,
                                   Task task, std::string_view prefix = {}) {
  const auto guard = no_grad();
  std::map<std::string, Tensor<float>> stored;
  for (const auto& [name, tensor, aliases] : weights) {
    const std::vector<WeightName> places = stored_names(model, name);
    require(!places.empty(), "save: transformers has no place for the weight ", name);
    require(compact_of(tensor) == nullptr, "save: the weight ", name,
            " is quantised; save a model that was loaded in fp32");
    const WeightName& place = places[0];
    Tensor<float>& whole = stored[place.theirs.substr(task == Task::features ? model.prefix.size() : 0)];
    if (!place.transposed && !place.row && place.parts == 1) {
      whole = tensor;
      continue;
    }
    if (!whole.defined()) whole = empty(stored_shape(place, tensor.shape()));
    our_part(place, whole).copy_(tensor);
  }
  SafetensorsWriter file;
  for (const auto& [name, tensor] : stored) file.add(to_text(prefix, name), tensor);
  return file;
}

/// The files of a model that hold neither its config nor its weights, by name. Each is empty if the model lacks it.
/// Those for pooling belong to a model without a head.
inline std::map<std::string, std::string> companion_files(const ModelFiles& files, Task task) {
  std::map<std::string, std::string> texts;
  const auto add = [&](std::initializer_list<const char*> names, bool wanted) {
    for (const char* name : names)
      texts[name] = wanted && files.find(name) ? read_file(files.get(name), max_settings_bytes) : "";
  };
  add({"tokenizer.json", "vocab.txt", "tokenizer_config.json", "special_tokens_map.json", "generation_config.json",
       "chat_template.jinja"},
      true);
  add({"modules.json", "sentence_bert_config.json", "1_Pooling/config.json"}, task == Task::features);
  return texts;
}

/// An empty text is no file. If the folder held a model, such a file was that model's, and goes.
inline void write_texts(const Path& folder, const std::map<std::string, std::string>& texts) {
  const bool held_model = exists(folder / "config.json");
  for (const auto& [name, text] : texts) {
    if (!text.empty()) {
      create_folder((folder / name).parent_path());
      write_file(folder / name, text);
    } else if (held_model) {
      remove_file(folder / name);
    }
  }
}

}  // namespace heed::detail
