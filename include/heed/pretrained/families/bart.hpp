#pragma once

#include "heed/pretrained/families/encoder_decoder.hpp"

namespace heed::families {

/// `ours` is what comes before "embedding" and "body", and `theirs` "encoder" or "decoder".
inline void name_bart_stack(Blueprint& model, const std::string& ours, const std::string& theirs) {
  model.name_layers(ours + "embedding.", theirs + ".",
                    {{"tokens", "embed_tokens"}, {"positions", "embed_positions"}, {"norm", "layernorm_embedding"}});
  for (const auto& [name, module] : {std::pair("self_attention", "self_attn"), {"cross_attention", "encoder_attn"}}) {
    model.name_layers(ours + "body.layers.#." + name, theirs + ".layers.#." + module,
                      {{".query", ".q_proj"},
                       {".key", ".k_proj"},
                       {".value", ".v_proj"},
                       {".out", ".out_proj"},
                       {"_norm", "_layer_norm"}});
  }
  model.name_layers(ours + "body.layers.#.feed_forward", theirs + ".layers.#.",
                    {{".up", "fc1"}, {".down", "fc2"}, {"_norm", "final_layer_norm"}});
}

/// BART.
inline Blueprint bart(const Request& request) {
  const Config& config = request.config;
  const Index width = config.size("d_model", 1024);
  const Index vocabulary = config.size("vocab_size", 50'265);
  const auto options = [&](const std::string& side) {
    const Index layers = config.layers(side + "_layers", 12);
    return nn::TransformerOptions{.d_model = width,
                                  .heads = config.size(side + "_attention_heads", 16),
                                  .encoder_layers = layers,
                                  .decoder_layers = layers,
                                  .dim_feedforward = config.size(side + "_ffn_dim", 4096),
                                  .dropout = config.number("dropout", 0.1),
                                  .activation_dropout = config.number("activation_dropout", 0),
                                  .activation = config.activation("activation_function", "gelu"),
                                  .final_norm = false,
                                  .attention_dropout = config.number("attention_dropout", 0)};
  };
  const auto embedding = [&] {
    const double scale = config.flag("scale_embedding", false) ? std::sqrt(static_cast<double>(width)) : 1;
    return nn::InputEmbedding<float>{
        .tokens = {vocabulary, width, {.scale = scale}},
        .positions = nn::Embedding<float>(config.size("max_position_embeddings", 1024) + 2, width),
        .first_position = 2,
        .norm = nn::LayerNorm<float>(width),
        .dropout = config.number("dropout", 0.1)};
  };
  Blueprint model{{.class_stem = "Bart", .prefix = "model.", .names = {}}, {embedding(), options("encoder")}};
  Network::Decoder& decoder = model.network.decoder.emplace(
      Network::Decoder{embedding(), options("decoder"), config.size("decoder_start_token_id", 2, 0)});
  if (config.flag("tie_word_embeddings", true)) {
    decoder.embedding.tokens.weight = model.network.embedding.tokens.weight;
    model.names.push_back({"embedding.tokens", "shared"});
  }
  name_bart_stack(model, "", "encoder");
  name_bart_stack(model, "decoder.", "decoder");
  add_encoder_decoder_head(model, request, width);
  if (request.task == Task::seq2seq_lm && model.network.head.out) {
    model.network.head.out->bias = zeros({vocabulary});
    model.head_names.push_back({.ours = "head.out.bias", .theirs = "final_logits_bias", .row = true});
  }
  return model;
}

}  // namespace heed::families
