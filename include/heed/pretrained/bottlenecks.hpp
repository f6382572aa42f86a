#pragma once

// Bottleneck adapters in a pretrained network. They cannot be merged and transformers has none, so a saved model with
// them has a `model_type` that it refuses: {"model_type": "heed-bottleneck", "bottleneck": {"version", "base",
// "size"}}.

#include "heed/pretrained/config.hpp"
#include "heed/pretrained/network.hpp"

namespace heed::detail {

inline constexpr const char* bottleneck_type = "heed-bottleneck";

/// One after each self-attention and each feed-forward.
inline void add_bottlenecks(Network& network, Index size) {
  const auto ends_sublayer = [](const std::string& name) {
    return name.ends_with(".self_attention.out") || name.ends_with(".feed_forward.down");
  };
  nn::adapt<nn::Bottleneck>(network, ends_sublayer, size);
}

/// Marks a config if the network has any.
inline void note_bottlenecks(const Network& network, Json& config) {
  for (const auto& [name, layer] : nn::named_modules<nn::Linear<float>>(network)) {
    const nn::Bottleneck<float>* adapter = nn::adapter_of<nn::Bottleneck>(*layer);
    if (adapter == nullptr) continue;
    config["bottleneck"] = {{"version", 1}, {"base", config["model_type"]}, {"size", adapter->layer.up.weight.size(0)}};
    config["model_type"] = bottleneck_type;
    return;
  }
}

/// Takes that mark off a config. It gives their size, or 0 if there was none.
inline Index take_bottleneck_size(Config& config) {
  if (config["model_type"].json() != bottleneck_type) return 0;
  const Config mark(config["bottleneck"].json());
  mark["version"].implemented_only_as(1);
  config.json["model_type"] = mark["base"].text();
  config.json.erase("bottleneck");
  return mark.size("size", 64);
}

}  // namespace heed::detail
