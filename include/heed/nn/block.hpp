#pragma once

// The one block, of which encoders and decoders are made.

#include "heed/nn/attention.hpp"
#include "heed/nn/layer.hpp"

namespace heed::nn {

/// The defaults are those of PyTorch's `nn.Transformer`.
struct TransformerOptions {
  Index d_model = 512;
  Index heads = 8;
  Index encoder_layers = 6;
  Index decoder_layers = 6;
  Index dim_feedforward = 2048;
  double dropout = 0.1;                        ///< On attention weights and on each sublayer's result.
  std::optional<double> activation_dropout{};  ///< Inside the feed-forward. It is `dropout` unless given.
  Activation activation = Activation::relu;
  bool norm_first = false;
  bool final_norm = true;  ///< After the last layer of a stack.
  double layer_norm_eps = 1e-5;
  bool bias = true;
  bool recompute = false;            ///< Keeps only each layer's input for backward, and runs the layer again there.
  std::optional<double> init_std{};  ///< Of all matrices. It is Xavier's deviation unless given.
};

/// What all the blocks of a stack share in one call.
template <Real T>
struct BlockContext {
  AttentionOptions<T> self{};
  Packed<T> memory{};
  AttentionOptions<T> cross{};
};

/// Self-attention, cross-attention if it has any, and a feed-forward, each with its residual connection and norm.
template <Real T>
struct Block {
  bool norm_first;
  Dropout dropout;
  MultiheadAttention<T> self_attention;
  LayerNorm<T> self_attention_norm;
  std::optional<MultiheadAttention<T>> cross_attention;
  std::optional<LayerNorm<T>> cross_attention_norm;
  Layer<T> feed_forward;  ///< A `FeedForward`. You may assign your own layer, which gets [real tokens, width].
  LayerNorm<T> feed_forward_norm;

  Block(const TransformerOptions& options, bool has_cross_attention)
      : norm_first(options.norm_first),
        dropout(options.dropout),
        self_attention(make_attention(options)),
        self_attention_norm(make_norm(options)),
        feed_forward(make_feed_forward(options)),
        feed_forward_norm(make_norm(options)) {
    if (!has_cross_attention) return;
    cross_attention = make_attention(options);
    cross_attention_norm = make_norm(options);
  }

  static void members(auto& self, auto&& visit) {
    visit("self_attention", self.self_attention);
    visit("self_attention_norm", self.self_attention_norm);
    visit("cross_attention", self.cross_attention);
    visit("cross_attention_norm", self.cross_attention_norm);
    visit("feed_forward", self.feed_forward);
    visit("feed_forward_norm", self.feed_forward_norm);
    visit("dropout", self.dropout);
  }

  /// `depth` is this block's place in its stack, and so in the cache.
  Packed<T> forward(Packed<T> x, const BlockContext<T>& context, KeyValueCache<T>* cache = nullptr,
                    std::size_t depth = 0) const {
    const auto add = [&](const LayerNorm<T>& norm, const auto& sublayer) {
      const Tail<T> tail{.dropout = dropout.active_rate(), .residual = x.tokens};
      x.tokens = norm_first ? sublayer(x.with(norm(x.tokens)), tail) : norm(sublayer(x, tail));
    };
    add(self_attention_norm, [&](const Packed<T>& input, const Tail<T>& tail) {
      return self_attention.attend(input, input, context.self, tail, cache ? &cache->layer(depth).self : nullptr);
    });
    if (cross_attention && cross_attention_norm) {
      add(*cross_attention_norm, [&, &attention = *cross_attention](const Packed<T>& input, const Tail<T>& tail) {
        return attention.attend(input, context.memory, context.cross, tail,
                                cache ? &cache->layer(depth).cross : nullptr);
      });
    }
    add(feed_forward_norm,
        [&](const Packed<T>& input, const Tail<T>& tail) { return feed_forward(input.tokens, tail); });
    return x;
  }

  static LayerNorm<T> make_norm(const TransformerOptions& options) {
    return {options.d_model, {options.layer_norm_eps, options.bias}};
  }

 private:
  static MultiheadAttention<T> make_attention(const TransformerOptions& options) {
    return {options.d_model, options.heads, {options.dropout, options.bias, options.init_std}};
  }

  static FeedForward<T> make_feed_forward(const TransformerOptions& options) {
    const double xavier = std::sqrt(2 / static_cast<double>(options.d_model + options.dim_feedforward));
    const LinearOptions linear{options.bias, options.init_std.value_or(xavier)};
    return {{options.d_model, options.dim_feedforward, linear},
            {options.dim_feedforward, options.d_model, linear},
            options.activation,
            options.activation_dropout.value_or(options.dropout)};
  }
};

}  // namespace heed::nn
