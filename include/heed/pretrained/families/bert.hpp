#pragma once

// BERT, RoBERTa with XLM-R, and ELECTRA. They have the same blocks, and differ in their embeddings and heads.

#include "heed/pretrained/families/encoder.hpp"

namespace heed::families {

/// BERT.
inline Blueprint bert(const Request& request) {
  const nn::TransformerOptions options = encoder_options(request.config);
  Blueprint model = encoder(request.config, options, options.d_model, "Bert", "bert.");
  name_bert_layers(model);
  add_encoder_heads(model, request, options, {"bert.pooler.dense", Activation::tanh, "classifier"},
                    bert_masked_head(options.activation), request.config.number("classifier_dropout", options.dropout),
                    "cls.seq_relationship", 0);
  return model;
}

/// RoBERTa and XLM-R.
inline Blueprint roberta(const Request& request) {
  const Config& config = request.config;
  const bool multilingual = config["model_type"].text() == "xlm-roberta";
  const nn::TransformerOptions options = encoder_options(config);
  Blueprint model = encoder(config, options, options.d_model, multilingual ? "XLMRoberta" : "Roberta", "roberta.",
                            {.vocabulary = multilingual ? 30'522 : 50'265});
  model.network.embedding.first_position = config.size("pad_token_id", 1, 0) + 1;
  model.max_length = model.network.embedding.max_length();
  name_bert_layers(model);
  const bool choice = request.task == Task::multiple_choice;
  const double dropout = choice ? options.dropout : config.number("classifier_dropout", options.dropout);
  add_encoder_head(model, request, options,
                   {choice ? "roberta.pooler.dense" : "classifier.dense", Activation::tanh,
                    choice ? "classifier" : "classifier.out_proj"},
                   {"lm_head.dense", Activation::gelu, "lm_head.decoder", "lm_head.layer_norm"}, dropout);
  if (request.task == Task::classification) model.network.head.input_dropout = dropout;
  return model;
}

/// ELECTRA's discriminator or generator.
inline Blueprint electra(const Request& request) {
  const Config& config = request.config;
  const nn::TransformerOptions options = encoder_options(config, {.width = 256, .heads = 4, .hidden = 1024});
  const Index narrow = config.size("embedding_size", 128);
  Blueprint model = encoder(config, options, narrow, "Electra", "electra.");
  if (narrow != options.d_model) model.network.embedding.projection.emplace(narrow, options.d_model);
  model.names.push_back({"embedding.projection", "embeddings_project"});
  name_bert_layers(model);
  if (request.task == Task::pretraining) {
    model.network.head = {.dense = request.linear(options.d_model, options.d_model), .activation = options.activation};
    model.head_names.push_back({"head.dense", "discriminator_predictions.dense"});
    request.plain_head(model, options.d_model, 0, "discriminator_predictions.dense_prediction");
    return model;
  }
  DenseHead pooled{"classifier.dense", Activation::gelu, "classifier.out_proj"};
  double dropout = config.number("classifier_dropout", options.dropout);
  if (request.task == Task::classification) model.network.head.input_dropout = dropout;
  if (request.task == Task::multiple_choice) {
    config["summary_type"].implemented_only_as("first");
    config["summary_use_proj"].implemented_only_as(true);
    config["summary_proj_to_labels"].implemented_only_as(false);
    pooled = {"sequence_summary.summary", config.activation("summary_activation", "gelu"), "classifier"};
    dropout = config.number("summary_last_dropout", 0.1);
  }
  add_encoder_head(
      model, request, options, pooled,
      {"generator_predictions.dense", Activation::gelu, "generator_lm_head", "generator_predictions.LayerNorm"},
      dropout);
  return model;
}

}  // namespace heed::families
