#pragma once

#include "heed/nn.hpp"

namespace heed::models {

struct RecurrentLanguageModelOptions {
  Index vocabulary = 0;
  Index embedding = 256;
  Index hidden = 1024;
  Index layers = 1;
};

/// An embedding, a `nn::GRU` or `nn::LSTM`, and a head.
template <Real T, class Body>
struct RecurrentLanguageModel {
  nn::Embedding<T> tokens;
  Body body;
  nn::Linear<T> head;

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
    return linear_cross_entropy(hidden(ids, padding), head.weight, head.bias, labels);
  }
};

template <Real T = float>
using GRULanguageModel = RecurrentLanguageModel<T, nn::GRU<T>>;

template <Real T = float>
using LSTMLanguageModel = RecurrentLanguageModel<T, nn::LSTM<T>>;

}  // namespace heed::models
