#pragma once

// T5 and FLAN-T5.

#include "heed/pretrained/families/encoder_decoder.hpp"

namespace heed::families {

/// `ours` is the stack, and `theirs` "encoder" or "decoder".
inline void name_t5_stack(Blueprint& model, const std::string& ours, const std::string& theirs, bool gated) {
  const std::string layers = ours + ".layers.#.";
  const auto sublayer = [&](int place) { return to_text(theirs, ".block.#.layer.", place, '.'); };
  const auto name_attention = [&](const std::string& name, int place, const std::string& module) {
    model.name_layers(layers + name, sublayer(place),
                      {{".query", module + ".q"},
                       {".key", module + ".k"},
                       {".value", module + ".v"},
                       {".out", module + ".o"},
                       {"_norm", "layer_norm"}});
  };
  name_attention("self_attention", 0, "SelfAttention");
  if (theirs == "decoder") name_attention("cross_attention", 1, "EncDecAttention");
  model.name_layers(layers + "feed_forward", sublayer(theirs == "decoder" ? 2 : 1),
                    {{".gate", "DenseReluDense.wi_0"},
                     {".up", gated ? "DenseReluDense.wi_1" : "DenseReluDense.wi"},
                     {".down", "DenseReluDense.wo"},
                     {"_norm", "layer_norm"}});
  model.names.push_back({ours + ".norm", theirs + ".final_layer_norm"});
  model.names.push_back({ours + ".positions.bias", theirs + ".block.0.layer.0.SelfAttention.relative_attention_bias"});
}

/// T5 and FLAN-T5.
inline Blueprint t5(const Request& request) {
  const Config& config = request.config;
  const std::string projection = config["feed_forward_proj"].text_or("relu");
  const bool gated = projection.starts_with("gated-");
  const Index width = config.size("d_model", 512);
  const Index layers = config.layers("num_layers", 6);
  const nn::TransformerOptions options{
      .d_model = width,
      .heads = config.size("num_heads", 8),
      .encoder_layers = layers,
      .decoder_layers = config.layers("num_decoder_layers", layers),
      .dim_feedforward = config.size("d_ff", 2048),
      .dropout = config.number("dropout_rate", 0.1),
      .activation = config.activation_named(projection == "gated-gelu" ? "gelu_new" : projection.substr(gated ? 6 : 0),
                                            "feed_forward_proj"),
      .norm_first = true,
      .layer_norm_eps = config.number("layer_norm_epsilon", 1e-6),
      .bias = false,
      .rms_norm = true,
      .gated = gated,
      .head_size = config.size("d_kv", 64),
      .attention_scale = 1};
  const auto embedding = [&] {
    return nn::InputEmbedding<float>{.tokens = {config.size("vocab_size", 32'128), width}, .dropout = options.dropout};
  };
  const auto position_bias = [&](bool causal) {
    return nn::RelativePositionBias<float>(options.heads,
                                           {config.size("relative_attention_num_buckets", 32),
                                            config.size("relative_attention_max_distance", 128), causal});
  };
  const bool wrapped = request.task == Task::classification || request.task == Task::tagging;
  Blueprint model{{.class_stem = "T5",
                   .prefix = wrapped ? "transformer." : "",
                   .names = {{"embedding.tokens", "shared"}, {"embedding.tokens", "encoder.embed_tokens"}},
                   .ignored = {".EncDecAttention.relative_attention_bias.weight"}},
                  {.embedding = embedding(), .body = options, .dropout = options.dropout}};
  model.initial_deviation = [head_size = config.size("d_kv", 64)](const std::string& name, const Shape& shape) {
    if (name.ends_with("tokens.weight")) return 1.0;
    // Scores are not scaled, so the queries start smaller.
    return 1 / std::sqrt(static_cast<double>(shape[1] * (name.ends_with(".query.weight") ? head_size : 1)));
  };
  model.network.body.positions.bias = position_bias(false);
  name_t5_stack(model, "body", "encoder", gated);

  if (request.task == Task::features && config["architectures"].json() == Json{"T5EncoderModel"}) {
    model.class_stem = "T5Encoder";
  } else if (request.task != Task::tagging) {
    const Index start = config.size("decoder_start_token_id", config.size("pad_token_id", 0, 0), 0);
    Network::Decoder& decoder =
        model.network.decoder.emplace(Network::Decoder{embedding(), options, start, options.dropout});
    decoder.embedding.tokens.weight = model.network.embedding.tokens.weight;
    decoder.body.positions.bias = position_bias(true);
    name_t5_stack(model, "decoder.body", "decoder", gated);
  }
  add_encoder_decoder_head(model, request, width);
  if (request.task == Task::seq2seq_lm &&
      config.flag("scale_decoder_outputs", config.flag("tie_word_embeddings", true)))
    model.network.head.scale = 1 / std::sqrt(static_cast<double>(width));
  return model;
}

}  // namespace heed::families
