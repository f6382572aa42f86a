#pragma once

// What BERT and its descendants share.

#include "heed/pretrained/family.hpp"

namespace heed::families {

/// What a config leaves unsaid. These are BERT's.
struct EncoderDefaults {
  Index vocabulary = 30'522;        ///< `vocab_size`
  Index width = 768;                ///< `hidden_size`
  Index layers = 12;                ///< `num_hidden_layers`
  Index heads = 12;                 ///< `num_attention_heads`
  Index hidden = 3072;              ///< `intermediate_size`
  Index types = 2;                  ///< `type_vocab_size`
  const char* activation = "gelu";  ///< `hidden_act`
  double dropout = 0.1;             ///< Of both kinds.
  double eps = 1e-12;               ///< `layer_norm_eps`
};

/// How an encoder's checkpoints name a head with a dense layer, and what that layer does.
struct DenseHead {
  std::string dense;      ///< The first layer.
  Activation activation;  ///< What follows it.
  std::string out;        ///< The last layer.
  std::string norm{};     ///< In a masked language model.
};

/// The blocks that BERT's keys describe.
inline nn::TransformerOptions encoder_options(const Config& config, const EncoderDefaults& defaults = {}) {
  config["position_embedding_type"].implemented_only_as("absolute");
  return {.d_model = config.size("hidden_size", defaults.width),
          .heads = config.size("num_attention_heads", defaults.heads),
          .encoder_layers = config.layers("num_hidden_layers", defaults.layers),
          .dim_feedforward = config.size("intermediate_size", defaults.hidden),
          .dropout = config.number("hidden_dropout_prob", defaults.dropout),
          .activation_dropout = 0,
          .activation = config.activation("hidden_act", defaults.activation),
          .final_norm = false,
          .layer_norm_eps = config.number("layer_norm_eps", defaults.eps),
          .attention_dropout = config.number("attention_probs_dropout_prob", defaults.dropout)};
}

/// An encoder with BERT's embeddings, of the width `narrow`. Its blocks and its head have no names yet.
inline Blueprint encoder(const Config& config, const nn::TransformerOptions& options, Index narrow,
                         const std::string& stem, const std::string& prefix, const EncoderDefaults& defaults = {}) {
  nn::InputEmbedding<float> embedding{{config.size("vocab_size", defaults.vocabulary), narrow}};
  embedding.positions.emplace(config.size("max_position_embeddings", 512), narrow);
  if (const Index types = config.size("type_vocab_size", defaults.types, 0); types > 0)
    embedding.types.emplace(types, narrow);
  embedding.norm.emplace(narrow, nn::LayerNormOptions{options.layer_norm_eps});
  embedding.dropout = options.dropout;
  return {{stem,
           prefix,
           {{"embedding.tokens", "embeddings.word_embeddings"},
            {"embedding.positions", "embeddings.position_embeddings"},
            {"embedding.types", "embeddings.token_type_embeddings"},
            {"embedding.norm", "embeddings.LayerNorm"}}},
          {std::move(embedding), options}};
}

/// `suffix` follows "query", "key" and "value".
inline void name_bert_layers(Blueprint& model, const std::string& suffix = "") {
  model.name_layers("body.layers.#.", "encoder.layer.#.",
                    {{"self_attention.query", "attention.self.query" + suffix},
                     {"self_attention.key", "attention.self.key" + suffix},
                     {"self_attention.value", "attention.self.value" + suffix},
                     {"self_attention.out", "attention.output.dense"},
                     {"self_attention_norm", "attention.output.LayerNorm"},
                     {"feed_forward.up", "intermediate.dense"},
                     {"feed_forward.down", "output.dense"},
                     {"feed_forward_norm", "output.LayerNorm"}});
}

/// `pooled` is the head for a whole text, and `masked` that of the language model.
inline void add_encoder_head(Blueprint& model, const Request& request, const nn::TransformerOptions& options,
                             const DenseHead& pooled, const DenseHead& masked, double dropout) {
  TaskHead& head = model.network.head;
  const auto add_dense = [&](const DenseHead& dense, Index size) {
    head.dense = request.linear(options.d_model, size);
    head.activation = dense.activation;
    model.head_names.push_back({"head.dense", dense.dense});
  };
  switch (request.task) {
    case Task::features: return;
    case Task::tagging: return request.plain_head(model, options.d_model, dropout, "classifier");
    case Task::question_answering: return request.plain_head(model, options.d_model, 0, "qa_outputs");
    case Task::classification:
    case Task::multiple_choice:
      head.pooling = TaskHead::Pooling::first;
      add_dense(pooled, options.d_model);
      return request.plain_head(model, options.d_model, dropout, pooled.out);
    case Task::masked_lm: {
      const Index narrow = model.network.embedding.tokens.weight.size(1);
      add_dense(masked, narrow);
      head.norm.emplace(narrow, nn::LayerNormOptions{options.layer_norm_eps});
      head.out = request.vocabulary_head(model.network, true);
      model.head_names.insert(model.head_names.end(), {{"head.norm", masked.norm}, {"head.out", masked.out}});
      // A tied "decoder" shares its bias with the module around it, and files have either name or both.
      if (!masked.out.ends_with(".decoder")) return;
      const WeightName outer{"head.out.bias", masked.out.substr(0, masked.out.rfind('.')) + ".bias"};
      const WeightName inner{"head.out.bias", masked.out + ".bias"};
      const bool tied = request.config.flag("tie_word_embeddings", true);
      model.head_names.insert(model.head_names.end(), {tied ? outer : inner, tied ? inner : outer});
      return;
    }
    default: request.no_such_head();
  }
}

/// The same, for a family whose pretraining model also has a head named `sentence` for pairs.
inline void add_encoder_heads(Blueprint& model, Request request, const nn::TransformerOptions& options,
                              const DenseHead& pooled, const DenseHead& masked, double dropout,
                              const std::string& sentence, double sentence_dropout) {
  if (request.task == Task::pretraining) {
    request.task = Task::masked_lm;
    model.network.sentence_head = {.pooling = TaskHead::Pooling::first,
                                   .dense = request.linear(options.d_model, options.d_model),
                                   .activation = pooled.activation,
                                   .dropout = sentence_dropout,
                                   .out = request.linear(options.d_model, 2)};
    model.head_names.insert(model.head_names.end(),
                            {{"sentence_head.dense", pooled.dense}, {"sentence_head.out", sentence}});
  }
  add_encoder_head(model, request, options, pooled, masked, dropout);
}

/// The names of BERT's head for masked words.
inline DenseHead bert_masked_head(Activation activation) {
  return {"cls.predictions.transform.dense", activation, "cls.predictions.decoder",
          "cls.predictions.transform.LayerNorm"};
}

}  // namespace heed::families
