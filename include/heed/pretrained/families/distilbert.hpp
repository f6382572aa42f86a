#pragma once

#include "heed/pretrained/families/encoder.hpp"

namespace heed::families {

/// DistilBERT.
inline Blueprint distilbert(const Request& request) {
  const Config& config = request.config;
  const nn::TransformerOptions options{.d_model = config.size("dim", 768),
                                       .heads = config.size("n_heads", 12),
                                       .encoder_layers = config.layers("n_layers", 6),
                                       .dim_feedforward = config.size("hidden_dim", 3072),
                                       .dropout = config.number("dropout", 0.1),
                                       .activation_dropout = 0,
                                       .activation = config.activation("activation", "gelu"),
                                       .final_norm = false,
                                       .layer_norm_eps = 1e-12,
                                       .attention_dropout = config.number("attention_dropout", 0.1)};
  Blueprint model = encoder(config, options, options.d_model, "DistilBert", "distilbert.");
  model.network.embedding.types.reset();
  for (nn::Block<float>& block : model.network.body.layers) block.attended_dropout = 0;
  model.name_layers("body.layers.#.", "transformer.layer.#.",
                    {{"self_attention.query", "attention.q_lin"},
                     {"self_attention.key", "attention.k_lin"},
                     {"self_attention.value", "attention.v_lin"},
                     {"self_attention.out", "attention.out_lin"},
                     {"self_attention_norm", "sa_layer_norm"},
                     {"feed_forward.up", "ffn.lin1"},
                     {"feed_forward.down", "ffn.lin2"},
                     {"feed_forward_norm", "output_layer_norm"}});
  add_encoder_head(model, request, options, {"pre_classifier", Activation::relu, "classifier"},
                   {"vocab_transform", options.activation, "vocab_projector", "vocab_layer_norm"},
                   request.task == Task::tagging ? options.dropout : config.number("seq_classif_dropout", 0.2));
  if (request.task == Task::question_answering) model.network.head.dropout = config.number("qa_dropout", 0.1);
  return model;
}

}  // namespace heed::families
