#pragma once

#include "heed/nn.hpp"

namespace heed::models {

/// The sizes of a recurrent language model.
struct RecurrentLanguageModelOptions {
  Index vocabulary = 0;   ///< How many tokens there are.
  Index embedding = 256;  ///< The width of a token's vector.
  Index hidden = 1024;    ///< The width of the state.
  Index layers = 1;       ///< How many there are.
};

/// An embedding, a `nn::GRU` or `nn::LSTM`, and a head.
template <Real T, class Body>
struct RecurrentLanguageModel {
  nn::Embedding<T> tokens;  ///< From ids to vectors.
  Body body;                ///< The recurrent layers.
  nn::Linear<T> head;       ///< From the state to logits.

  RecurrentLanguageModel(const RecurrentLanguageModelOptions& options)
      : tokens(options.vocabulary, options.embedding),
        body(options.embedding, options.hidden, {.layers = options.layers}),
        head(options.hidden, options.vocabulary) {}

  static void members(auto& self, auto&& visit) {
    visit("tokens", self.tokens);
    visit("body", self.body);
    visit("head", self.head);
  }

  /// [batch, length] to [batch, length, hidden]. With a state, the ids continue it, and it moves on.
  Tensor<T> hidden(const Tensor<Index>& ids, const Padding& padding = {},
                   nn::RecurrentState<T>* state = nullptr) const {
    nn::RecurrentResult<T> result = body(tokens(ids), {padding, state ? *state : nn::RecurrentState<T>()});
    if (state != nullptr) *state = result.state;
    return result.output;
  }

  /// The logits [batch, length, vocabulary].
  Tensor<T> operator()(const Tensor<Index>& ids, const Padding& padding = {},
                       nn::RecurrentState<T>* state = nullptr) const {
    return head(hidden(ids, padding, state));
  }

  /// `labels` [batch, length] has the token to predict at each position, or `ignored_label`.
  Loss<T> loss(const Tensor<Index>& ids, const Tensor<Index>& labels, const Padding& padding = {}) const {
    return head.loss(hidden(ids, padding), labels);
  }
};

/// A language model on a GRU.
template <Real T = float>
using GRULanguageModel = RecurrentLanguageModel<T, nn::GRU<T>>;

/// A language model on an LSTM.
template <Real T = float>
using LSTMLanguageModel = RecurrentLanguageModel<T, nn::LSTM<T>>;

}  // namespace heed::models
