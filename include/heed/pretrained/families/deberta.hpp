#pragma once

// DeBERTa v2 and v3.

#include "heed/pretrained/families/encoder.hpp"

namespace heed::families {

/// Whether a setting that is a list of words, or words joined by `|`, has this one.
inline bool lists(const Config& config, const std::string& key, const std::string& word) {
  return detail::lowercase(config[key].json().dump()).find(word) != std::string::npos;
}

/// Gives the stack DeBERTa's vectors for distances, and names them.
inline void add_disentangled_positions(Blueprint& model, const Config& config, const nn::TransformerOptions& options) {
  const Index limit = config.size("max_relative_positions", -1, -1);
  const nn::DisentangledOptions positions{
      .max_distance = limit > 0 ? limit : config.size("max_position_embeddings", 512),
      .buckets = std::max<Index>(config.size("position_buckets", 0, -1), 0),
      .content_to_position = lists(config, "pos_att_type", "c2p"),
      .position_to_content = lists(config, "pos_att_type", "p2c"),
      .dropout = options.dropout};
  auto& scheme = model.network.body.positions.disentangled.emplace(options.d_model, positions);
  if (lists(config, "norm_rel_ebd", "layer_norm")) scheme.norm = nn::Block<float>::make_norm(options);
  model.names.insert(model.names.end(), {{"body.positions.disentangled", "encoder.rel_embeddings"},
                                         {"body.positions.disentangled.norm", "encoder.LayerNorm"}});
  if (config.flag("share_att_key", false)) return;
  for (nn::Block<float>& block : model.network.body.layers) {
    nn::MultiheadAttention<float>& attention = block.self_attention;
    if (positions.content_to_position) attention.position_key.emplace(options.d_model, attention.key.weight.size(0));
    if (positions.position_to_content) attention.position_query.emplace(options.d_model, attention.key.weight.size(0));
  }
  model.name_layers("body.layers.#.self_attention.", "encoder.layer.#.attention.self.",
                    {{"position_key", "pos_key_proj"}, {"position_query", "pos_query_proj"}});
}

/// DeBERTa v2 and v3.
inline Blueprint deberta(const Request& request) {
  const Config& config = request.config;
  const EncoderDefaults defaults{
      .vocabulary = 128'100, .width = 1536, .layers = 24, .heads = 24, .hidden = 6144, .types = 0, .eps = 1e-7};
  nn::TransformerOptions options = encoder_options(config, defaults);
  const Index width = options.d_model;
  const Index head_size = config.size("attention_head_size", width / options.heads);
  const int terms = 1 + int{lists(config, "pos_att_type", "c2p")} + int{lists(config, "pos_att_type", "p2c")};
  options.head_size = head_size;
  options.attention_scale = 1 / std::sqrt(static_cast<double>(head_size * terms));
  const Index narrow = config.size("embedding_size", width);
  Blueprint model = encoder(config, options, narrow, "DebertaV2", "deberta.", defaults);
  name_bert_layers(model, "_proj");

  nn::InputEmbedding<float>& embedding = model.network.embedding;
  if (!config.flag("position_biased_input", true)) embedding.positions.reset();
  if (narrow != width) embedding.projection.emplace(narrow, width, nn::LinearOptions{.bias = false});
  embedding.project_first = true;
  embedding.norm = nn::Block<float>::make_norm(options);
  model.names.push_back({"embedding.projection", "embeddings.embed_proj"});
  if (config.flag("relative_attention", false)) add_disentangled_positions(model, config, options);
  if (const Index taps = config.size("conv_kernel_size", 0, 0, 255); taps > 0) {
    config["conv_kernel_size"].require_that(taps % 2 == 1, "odd");
    config["conv_groups"].implemented_only_as(1);
    model.network.convolution = {nn::init::normal({width, width, taps}, 0.02), nn::init::constant({width}, 0),
                                 config.activation("conv_act", "tanh"), options.dropout,
                                 nn::Block<float>::make_norm(options)};
    model.names.insert(model.names.end(),
                       {{"convolution", "encoder.conv.conv"}, {"convolution.norm", "encoder.conv.LayerNorm"}});
  }

  const bool pools = request.task == Task::classification || request.task == Task::multiple_choice;
  if (request.task == Task::masked_lm) config["legacy"].implemented_only_as(true);
  if (pools) model.network.head.input_dropout = config.number("pooler_dropout", 0);
  add_encoder_head(
      model, request, options, {"pooler.dense", config.activation("pooler_hidden_act", "gelu"), "classifier"},
      bert_masked_head(options.activation), pools ? config.number("cls_dropout", options.dropout) : options.dropout);
  return model;
}

}  // namespace heed::families
