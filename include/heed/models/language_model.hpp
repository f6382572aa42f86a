#pragma once

// Decoder-only and encoder-only language models. They differ only in how their blocks are set.

#include "heed/nn.hpp"

namespace heed::models {

/// The sizes of a `GPT` or a `BERT`. The defaults are those of GPT-2.
struct LanguageModelOptions {
  Index vocabulary = 0;                    ///< How many tokens there are.
  Index max_length = 0;                    ///< How many positions are learned.
  Index d_model = 768;                     ///< The width of a token's vector.
  Index heads = 12;                        ///< Of attention.
  Index layers = 12;                       ///< How many there are.
  std::optional<Index> dim_feedforward{};  ///< Four times `d_model` unless given.
  double dropout = 0;                      ///< On attention weights and on each sublayer's result.
  double embedding_dropout = 0;            ///< Before the first layer.
  bool recompute = false;                  ///< Activation checkpointing, layer by layer.
  double init_std = 0.02;                  ///< The deviation that weights start with.
};

/// Token and position embeddings, a stack of blocks, and a head that is the token embedding itself.
template <Real T, bool Causal>
struct LanguageModel {
  nn::Embedding<T> tokens;               ///< It is also the head.
  nn::PositionalEmbedding<T> positions;  ///< They are learned.
  nn::TransformerEncoder<T> body;        ///< The blocks.

  LanguageModel(const LanguageModelOptions& options)
      : tokens(options.vocabulary, options.d_model, {.init_std = options.init_std}),
        positions(options.max_length, options.d_model,
                  {.dropout = options.embedding_dropout, .init_std = options.init_std}),
        body({.d_model = options.d_model,
              .heads = options.heads,
              .encoder_layers = options.layers,
              .dim_feedforward = options.dim_feedforward.value_or(4 * options.d_model),
              .dropout = options.dropout,
              .activation_dropout = 0,
              .activation = Causal ? Activation::gelu_tanh : Activation::gelu,
              .norm_first = Causal,
              .final_norm = Causal,
              .recompute = options.recompute,
              .init_std = options.init_std}) {}

  static void members(auto& self, auto&& visit) {
    visit("tokens", self.tokens);
    visit("positions", self.positions);
    visit("body", self.body);
  }

  /// [batch, length] to [batch, length, d_model]. Positions count real tokens, those in the cache included.
  Tensor<T> hidden(const Tensor<Index>& ids, const Padding& padding = {}, nn::KeyValueCache<T>* cache = nullptr) const {
    require(ids.dim() == 2, "LanguageModel: the ids must be [batch, length], got shape ", ids.shape());
    Tensor<Index> places = padding.defined() ? padding.positions() : arange(ids.size(1));
    if (cache != nullptr && cache->length() > 0) places = places + tensor(cache->lengths()).unsqueeze(1);
    return body(positions(tokens(ids), places), {.padding = padding, .causal = Causal, .cache = cache});
  }

  /// The logits [batch, length, vocabulary].
  Tensor<T> operator()(const Tensor<Index>& ids, const Padding& padding = {},
                       nn::KeyValueCache<T>* cache = nullptr) const {
    return linear(hidden(ids, padding, cache), tokens.weight);
  }

  /// `labels` [batch, length] has the token to predict at each position, or `ignored_label`. It is not shifted here.
  Loss<T> loss(const Tensor<Index>& ids, const Tensor<Index>& labels, const Padding& padding = {}) const {
    return linear_cross_entropy(hidden(ids, padding), tokens.weight, {}, labels);
  }
};

/// As GPT-2: causal, with norms first and the tanh GELU.
template <Real T = float>
using GPT = LanguageModel<T, true>;

/// With BERT's blocks: every token sees every other, with norms last and the exact GELU.
template <Real T = float>
using BERT = LanguageModel<T, false>;

}  // namespace heed::models
