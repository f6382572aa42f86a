#pragma once

// Llama and Mistral.

#include "heed/pretrained/families/decoder.hpp"

namespace heed::families {

/// Newer configs have `rope_parameters`; older ones have `rope_scaling`, and the base beside it.
inline nn::Rotary rotary_positions(const Config& config, Index head_size) {
  const detail::Setting given = config[config["rope_scaling"].is_set() ? "rope_scaling" : "rope_parameters"];
  const Config rope(given.is_set() ? given.json() : Json::object());
  for (const Config* each : {&config, &rope}) (*each)["partial_rotary_factor"].implemented_only_as(1);
  nn::Rotary rotary(head_size, rope.number("rope_theta", config.number("rope_theta", 10'000)));
  const detail::Setting type = rope[rope["rope_type"].is_set() ? "rope_type" : "type"];
  if (type.text_or("default") == "default") return rotary;
  if (type.text() != "linear" && type.text() != "llama3") type.not_implemented();

  // Linear scaling slows every frequency. Llama 3 spares those that turn many times within its first context length.
  const double factor = rope["factor"].number();
  rope["factor"].require_that(factor >= 1, "1 or more");
  for (float& frequency : rotary.frequencies) {
    double spared = 0;
    if (type.text() == "llama3") {
      const double turns = rope["original_max_position_embeddings"].number() * frequency / (2 * std::numbers::pi);
      const double low = rope["low_freq_factor"].number();
      spared = std::clamp((turns - low) / (rope["high_freq_factor"].number() - low), 0.0, 1.0);
    }
    frequency = static_cast<float>(frequency * (spared + (1 - spared) / factor));
  }
  return rotary;
}

/// Llama and Mistral.
inline Blueprint llama(const Request& request) {
  const Config& config = request.config;
  const bool mistral = config["model_type"].text() == "mistral";
  config["rope_interleaved"].implemented_only_as(false);
  config["layer_types"].implemented_only_as(nullptr);
  const Index width = config.size("hidden_size", 4096);
  const Index heads = config.size("num_attention_heads", 32);
  const Index head_size = config.size("head_dim", width / heads);
  const auto absent = [&](const char* key) { return mistral && !config.json.contains(key); };  // Null is not absent.
  const nn::TransformerOptions options{
      .d_model = width,
      .heads = heads,
      .encoder_layers = config.layers("num_hidden_layers", 32),
      .dim_feedforward = config.size("intermediate_size", mistral ? 14'336 : 11'008),
      .dropout = 0,
      .activation = config.activation("hidden_act", "silu"),
      .norm_first = true,
      .layer_norm_eps = config.number("rms_norm_eps", 1e-6),
      .bias = !mistral && config.flag("mlp_bias", false),
      .rms_norm = true,
      .gated = true,
      .attention_dropout = config.number("attention_dropout", 0),
      .attention_bias = !mistral && config.flag("attention_bias", false),
      .key_heads = config.size("num_key_value_heads", absent("num_key_value_heads") ? 8 : heads),
      .head_size = head_size,
      .window = mistral ? config.size("sliding_window", absent("sliding_window") ? 4096 : 0) : 0};
  Blueprint model{{.class_stem = mistral ? "Mistral" : "Llama",
                   .prefix = request.task == Task::question_answering && !mistral ? "transformer." : "model.",
                   .names = {{"embedding.tokens", "embed_tokens"}, {"body.norm", "norm"}},
                   .ignored = {".rotary_emb.inv_freq"}},
                  {{{config.size("vocab_size", 32'000), width}}, options, true},
                  config.size("max_position_embeddings", mistral ? 131'072 : 2048, 1, Index{1} << 24)};
  model.network.body.positions.rotary = rotary_positions(config, head_size);
  model.name_layers("body.layers.#.", "layers.#.",
                    {{"self_attention.query", "self_attn.q_proj"},
                     {"self_attention.key", "self_attn.k_proj"},
                     {"self_attention.value", "self_attn.v_proj"},
                     {"self_attention.out", "self_attn.o_proj"},
                     {"self_attention_norm", "input_layernorm"},
                     {"feed_forward.gate", "mlp.gate_proj"},
                     {"feed_forward.up", "mlp.up_proj"},
                     {"feed_forward.down", "mlp.down_proj"},
                     {"feed_forward_norm", "post_attention_layernorm"}});
  add_decoder_head(model, request, width, false, "score");
  return model;
}

}  // namespace heed::families
