#pragma once

#include "heed/pretrained/families/decoder.hpp"

namespace heed::families {

/// GPT-2.
inline Blueprint gpt2(const Request& request) {
  const Config& config = request.config;
  const Index width = config.size("n_embd", 768);
  const nn::TransformerOptions options{.d_model = width,
                                       .heads = config.size("n_head", 12),
                                       .encoder_layers = config.layers("n_layer", 12),
                                       .dim_feedforward = config.size("n_inner", 4 * width),
                                       .dropout = config.number("resid_pdrop", 0.1),
                                       .activation_dropout = 0,
                                       .activation = config.activation("activation_function", "gelu_new"),
                                       .norm_first = true,
                                       .layer_norm_eps = config.number("layer_norm_epsilon", 1e-5),
                                       .attention_dropout = config.number("attn_pdrop", 0.1)};
  nn::InputEmbedding<float> embedding{.tokens = {config.size("vocab_size", 50'257), width},
                                      .positions = nn::Embedding<float>(config.size("n_positions", 1024), width),
                                      .dropout = config.number("embd_pdrop", 0.1)};
  Blueprint model{{.class_stem = "GPT2",
                   .prefix = "transformer.",
                   .names = {{"embedding.tokens", "wte"}, {"embedding.positions", "wpe"}, {"body.norm", "ln_f"}},
                   .ignored = {".attn.bias", ".attn.masked_bias"}},
                  {std::move(embedding), options, true}};
  model.name_layers("body.layers.#.", "h.#.",
                    {{"self_attention.query", "attn.c_attn", true, 0, 3},
                     {"self_attention.key", "attn.c_attn", true, 1, 3},
                     {"self_attention.value", "attn.c_attn", true, 2, 3},
                     {"self_attention.out", "attn.c_proj", true},
                     {"self_attention_norm", "ln_1"},
                     {"feed_forward.up", "mlp.c_fc", true},
                     {"feed_forward.down", "mlp.c_proj", true},
                     {"feed_forward_norm", "ln_2"}});
  for (double depth = 1; nn::Block<float> & block : model.network.body.layers) {
    const double size =
        config.flag("scale_attn_weights", true) ? static_cast<double>(block.self_attention.head_size) : 1;
    block.self_attention.scale =
        1 / std::sqrt(size) / (config.flag("scale_attn_by_inverse_layer_idx", false) ? depth++ : 1);
  }
  add_decoder_head(model, request, width, true, "classifier");
  return model;
}

}  // namespace heed::families
