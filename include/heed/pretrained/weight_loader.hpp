#pragma once

// Gives a network its weights: those of a checkpoint of transformers, or random ones.

#include "heed/pretrained/stored_weights.hpp"
#include "heed/pretrained/weight_names.hpp"

namespace heed::detail {

/// The matrices of layers take the format. Token tables, which the logits depend on most, keep at least 8 bits.
/// What is small, or is read by other ops than `linear` and `embedding`, stays as it is.
inline WeightFormat format_for(const std::string& name, const Shape& shape, WeightFormat wanted) {
  if (shape.rank() != 2 || std::min(shape[0], shape[1]) < 32 || name.find(".lora_") != std::string::npos)
    return WeightFormat::fp32;
  if (name.find(".layers.") != std::string::npos) return wanted;
  if (!name.ends_with(".tokens.weight") && name != "head.out.weight") return WeightFormat::fp32;
  return wanted == WeightFormat::int4 ? WeightFormat::int8 : wanted;
}

class WeightLoader {
 public:
  /// Errors name `source`.
  WeightLoader(const Blueprint& model, std::string source, StoredWeights& stored, WeightFormat format)
      : model_(model), source_(std::move(source)), stored_(stored), format_(format) {}

  /// Values for all the network's names. Those of a tied tensor share one, unless the checkpoint has different ones.
  /// Of a new head, what the checkpoint lacks stays as it was started, and so does a last layer that gives labels.
  std::unordered_map<std::string, Tensor<float>> load(bool new_head, bool gives_labels) {
    std::unordered_map<std::string, Tensor<float>> values;
    for (auto [first_name, blank, names] : nn::named_parameters(model_.network)) {
      names.insert(names.begin(), first_name);
      const bool may_be_new = new_head && is_in_head(first_name);
      const WeightFormat format = format_for(first_name, blank.shape(), format_);
      Tensor<float> shared;
      Tensor<float> shared_floats;
      for (const std::string& name : names) {
        const Tensor<float> floats = may_be_new && gives_labels && name.starts_with("head.out.")
                                         ? Tensor<float>()
                                         : read(name, blank.shape(), format);
        if (!floats.defined() || (shared.defined() && equal(floats, shared_floats))) continue;
        Tensor<float>& value = values[name] = format == WeightFormat::fp32 ? floats : quantize(floats, format);
        if (format_ == WeightFormat::fp32) nn::detail::learning_like(blank, value);
        if (!shared.defined()) shared = value, shared_floats = floats;
      }
      if (!shared.defined() && !may_be_new && nn::detail::is_learned(blank)) fail_for_missing(first_name);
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
         is_in_head(name) ? "; to start a new head for this task, set new_head" : "");
  }

  /// Other heads may lie beside the model. A weight left over among its layers or in an adapter means that the config
  /// does not fit.
  void require_layers_used() const {
    for (const std::string& name : stored_.unused()) {
      const auto has_stack = [&](const WeightName& entry) {
        const std::size_t number = entry.theirs.find_first_of("#0");
        return number != std::string::npos && name.starts_with(entry.theirs.substr(0, number));
      };
      const auto is_end = [&](const std::string& end) { return name.ends_with(end); };
      const bool in_layers =
          std::ranges::any_of(model_.names, has_stack) && std::ranges::none_of(model_.ignored, is_end);
      require(!in_layers && !stored_.is_from_adapter(name), source_,
              ": by the config the model has no place for the weight ", name);
    }
  }

  const Blueprint& model_;
  std::string source_;
  StoredWeights& stored_;
  WeightFormat format_;
  std::string joined_name_;  // The last tensor that holds several of ours, so that it is read once.
  Tensor<float> joined_;
};

/// Starts a network's matrices as transformers starts them, and its biases at zero.
inline void start_at_random(Blueprint& model, double deviation) {
  const auto started = [&](const std::string& name, const Tensor<float>& blank) {
    if (!nn::detail::is_learned(blank)) return blank;
    if (blank.dim() == 1) return name.ends_with(".bias") ? nn::init::constant(blank.shape(), 0) : blank;
    return nn::init::normal(blank.shape(),
                            model.initial_deviation ? model.initial_deviation(name, blank.shape()) : deviation);
  };
  nn::detail::rebind("load", model.network, nn::detail::by_name<float>(model.network, started));
}

}  // namespace heed::detail
