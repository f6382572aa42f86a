#pragma once

#include "heed/pretrained/families/encoder.hpp"

namespace heed::families {

/// Each of the config's layers runs the blocks of one group. Here every run is a layer, tied to its block's first.
inline Blueprint albert(const Request& request) {
  const Config& config = request.config;
  const EncoderDefaults defaults{
      .vocabulary = 30'000, .width = 4096, .heads = 64, .hidden = 16'384, .activation = "gelu_new", .dropout = 0};
  nn::TransformerOptions options = encoder_options(config, defaults);
  const Index rounds = options.encoder_layers;
  const Index groups = config.size("num_hidden_groups", 1, 1, rounds);
  const Index inner = config.size("inner_group_num", 1, 1, max_config_layers / rounds);
  options.encoder_layers = rounds * inner;
  const Index narrow = config.size("embedding_size", 128);
  Blueprint model = encoder(config, options, narrow, "Albert", "albert.", defaults);
  model.network.embedding.projection.emplace(narrow, options.d_model);
  model.names.push_back({"embedding.projection", "encoder.embedding_hidden_mapping_in"});

  auto& layers = model.network.body.layers;
  const auto group_of = [&](Index layer) { return layer / inner * groups / rounds; };
  for (Index layer = 0; layer < options.encoder_layers; ++layer) {
    layers[to_size(layer)].feed_forward_dropout = 0;
    if (layer >= inner && group_of(layer) == group_of(layer - inner)) {
      nn::tie(layers[to_size(layer)], layers[to_size(layer - inner)]);
      continue;
    }
    model.name_layers(to_text("body.layers.", layer, '.'),
                      to_text("encoder.albert_layer_groups.", group_of(layer), ".albert_layers.", layer % inner, '.'),
                      {{"self_attention.query", "attention.query"},
                       {"self_attention.key", "attention.key"},
                       {"self_attention.value", "attention.value"},
                       {"self_attention.out", "attention.dense"},
                       {"self_attention_norm", "attention.LayerNorm"},
                       {"feed_forward.up", "ffn"},
                       {"feed_forward.down", "ffn_output"},
                       {"feed_forward_norm", "full_layer_layer_norm"}});
  }
  const double dropout = config.number("classifier_dropout_prob", 0.1);
  add_encoder_heads(model, request, options, {"albert.pooler", Activation::tanh, "classifier"},
                    {"predictions.dense", options.activation, "predictions.decoder", "predictions.LayerNorm"}, dropout,
                    "sop_classifier.classifier", dropout);
  return model;
}

}  // namespace heed::families
