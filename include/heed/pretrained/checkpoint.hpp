#pragma once

// Moves weights between a network and a checkpoint of transformers.

#include "heed/io/safetensors_writer.hpp"
#include "heed/pretrained/stored_weights.hpp"
#include "heed/pretrained/weight_names.hpp"

namespace heed::detail {

/// The matrices of layers take the format. Token tables, which the logits depend on most, keep at least 8 bits.
/// What is small, or is read by other ops than `linear` and `embedding`, stays as it is.
inline WeightFormat format_for(const std::string& name, const Shape& shape, WeightFormat wanted) {
  if (shape.rank() != 2 || std::min(shape[0], shape[1]) < 32) return WeightFormat::fp32;
  if (name.find(".layers.") != std::string::npos) return wanted;
  if (!name.ends_with(".tokens.weight") && name != "head.out.weight") return WeightFormat::fp32;
  return wanted == WeightFormat::int4 ? WeightFormat::int8 : wanted;
}

class WeightLoader {
 public:
  WeightLoader(const Blueprint& model, const ModelFiles& files, WeightFormat format)
      : model_(model), source_(files.name()), stored_(files, model.prefix), format_(format) {}

  /// Values for all the network's names. Those of a tied tensor share one, unless the checkpoint has different ones.
  /// Of a new head, the last layer stays as it was started, and so does whatever else the checkpoint lacks.
  std::unordered_map<std::string, Tensor<float>> load(bool new_head) {
    std::unordered_map<std::string, Tensor<float>> values;
    for (auto [first_name, blank, names] : nn::named_parameters(model_.network)) {
      names.insert(names.begin(), first_name);
      const bool may_be_new = new_head && first_name.starts_with("head.");
      const WeightFormat format = format_for(first_name, blank.shape(), format_);
      Tensor<float> shared;
      Tensor<float> shared_floats;
      for (const std::string& name : names) {
        const Tensor<float> floats =
            may_be_new && name.starts_with("head.out.") ? Tensor<float>() : read(name, blank.shape(), format);
        if (!floats.defined() || (shared.defined() && equal(floats, shared_floats))) continue;
        Tensor<float>& value = values[name] = format == WeightFormat::fp32 ? floats : quantize(floats, format);
        if (format_ == WeightFormat::fp32 && blank.requires_grad()) value.requires_grad_();
        if (!shared.defined()) shared = value, shared_floats = floats;
      }
      if (!shared.defined() && !may_be_new && blank.requires_grad()) fail_for_missing(first_name);
      for (const std::string& name : names) values.emplace(name, shared.defined() ? shared : blank);
    }
    require_layers_used();
    return values;
  }

 private:
  /// Undefined if the checkpoint does not have it.
  Tensor<float> read(const std::string& name, const Shape& shape, WeightFormat format) {
    for (const WeightName& place : stored_names(model_, name)) {
      if (!stored_.contains(place.theirs)) continue;
      require(stored_.shape(place.theirs) == stored_shape(place, shape), source_, ": by the config the weight ",
              place.theirs, " must have shape ", stored_shape(place, shape), ", got ", stored_.shape(place.theirs));
      if (place.theirs != joined_name_) joined_ = stored_.take(place.theirs, format == WeightFormat::fp32);
      joined_name_ = place.parts > 1 ? place.theirs : "";
      return our_part(place, place.parts > 1 ? joined_ : std::exchange(joined_, {})).contiguous();
    }
    return {};
  }

  [[noreturn]] void fail_for_missing(const std::string& name) const {
    const std::vector<WeightName> places = stored_names(model_, name);
    fail(source_, ": the weight ", places.empty() ? name : places[0].theirs, " is missing",
         name.starts_with("head.") ? "; to start a new head for this task, set new_head" : "");
  }

  /// Other heads may lie beside the model. A weight left over among its layers means that the config does not fit.
  void require_layers_used() const {
    for (const std::string& name : stored_.unused()) {
      const auto has_stack = [&](const WeightName& entry) {
        const std::size_t number = entry.theirs.find_first_of("#0");
        return number != std::string::npos && name.starts_with(entry.theirs.substr(0, number));
      };
      const auto is_end = [&](const std::string& end) { return name.ends_with(end); };
      require(std::ranges::none_of(model_.names, has_stack) || std::ranges::any_of(model_.ignored, is_end), source_,
              ": by the config the model has no place for the weight ", name);
    }
  }

  const Blueprint& model_;
  std::string source_;
  StoredWeights stored_;
  WeightFormat format_;
  std::string joined_name_;  // The last tensor that holds several of ours, so that it is read once.
  Tensor<float> joined_;
};

/// The files of a model that hold neither its config nor its weights. Those for pooling belong to a model without a
/// head.
inline std::vector<std::string> companion_files(const ModelFiles& files, bool with_pooling) {
  std::vector<std::string> names{"tokenizer.json",         "vocab.txt",
                                 "tokenizer_config.json",  "special_tokens_map.json",
                                 "generation_config.json", "chat_template.jinja"};
  if (with_pooling) names.insert(names.end(), {"modules.json", "sentence_bert_config.json", "1_Pooling/config.json"});
  std::erase_if(names, [&](const std::string& name) { return !files.find(name); });
  return names;
}

/// Writes a tied tensor once. A model without a head has no prefix.
inline void save_checkpoint(const Network& network, const Blueprint& model, bool has_head, const Path& path) {
  const auto guard = no_grad();
  std::map<std::string, Tensor<float>> stored;
  for (const auto& [name, tensor, aliases] : nn::named_parameters(network)) {
    const std::vector<WeightName> places = stored_names(model, name);
    require(!places.empty(), path.string(), ": transformers has no place for the weight ", name);
    require(compact_of(tensor) == nullptr, path.string(), ": the weight ", name,
            " is quantised; save a model that was loaded in fp32");
    const WeightName& place = places[0];
    Tensor<float>& whole = stored[place.theirs.substr(has_head ? 0 : model.prefix.size())];
    if (!place.transposed && !place.row && place.parts == 1) {
      whole = tensor;
      continue;
    }
    if (!whole.defined()) whole = empty(stored_shape(place, tensor.shape()));
    our_part(place, whole).copy_(tensor);
  }
  SafetensorsWriter file;
  for (const auto& [name, tensor] : stored) file.add(name, tensor);
  file.save(path);
}

}  // namespace heed::detail
