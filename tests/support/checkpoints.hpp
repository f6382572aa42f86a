#pragma once

#include "heed/pretrained.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

namespace heed::testing {

/// A fixture of `pretrained/`, whose config and weights a test may change before it loads them from a folder.
struct TinyCheckpoint {
  SafetensorsReader expected;
  Json config = Json::parse(expected.metadata().at("config"));
  std::map<std::string, Tensor<float>> weights{};
  TemporaryFolder folder{};

  explicit TinyCheckpoint(const std::string& name) : expected(fixture("pretrained/" + name + ".safetensors")) {
    for (const std::string& key : expected.names()) {
      if (key.starts_with("weight.")) weights[key.substr(7)] = expected.read(key);
    }
  }

  Pretrained load(const LoadOptions& options = {}) const {
    SafetensorsWriter file;
    for (const auto& [name, tensor] : weights) file.add(name, tensor);
    file.save(folder / "model.safetensors");
    folder.with("config.json", config.dump());
    return Pretrained::load(folder.path(), options);
  }

  /// The id 1 is padding.
  Tensor<float> logits(const Pretrained& model) const {
    const Tensor<Index> ids = expected.read<Index>("ids");
    ModelInputs inputs{.ids = ids, .padding = Padding::from_ids(ids, 1)};
    if (config.value("type_vocab_size", 0) > 1) inputs.type_ids = (ids > 6).to<Index>();
    if (model.task() == Task::seq2seq_lm) {
      inputs.decoder_ids = expected.read<Index>("decoder_ids");
      inputs.decoder_padding = Padding::from_ids(inputs.decoder_ids, 1);
    }
    return model(inputs);
  }

  std::string mismatch(const Pretrained& model) const {
    return difference(logits(model), expected.read("logits"), 1e-4);
  }
};

}  // namespace heed::testing
