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
  bool rms_norm = false;
  bool gated = false;                         ///< The feed-forward, as in SwiGLU.
  std::optional<double> attention_dropout{};  ///< It is `dropout` unless given.
  std::optional<bool> attention_bias{};       ///< Of the projections. It is `bias` unless given.
  // As in `MultiheadAttentionOptions`. The window is for self-attention alone.
  std::optional<Index> key_heads{};
  std::optional<Index> head_size{};
  std::optional<double> attention_scale{};
  Index window = 0;
};

/// What all the blocks of a stack share in one call.
template <Real T>
struct BlockContext {
  Masks<T> self{};
  Packed<T> memory{};
  Masks<T> cross{};
  /// If given, each attention adds its weights [batch, heads, queries, keys] here. It does not work with a cache.
  std::vector<Tensor<T>>* weights = nullptr;
  /// If given, it gets each layer's depth and packed result, which it may replace.
  FunctionRef<void(std::size_t, Tensor<T>&)> after_layer{};
  /// If given, only these of the packed tokens come out, and the last feed-forward spends nothing on the others.
  Tensor<Index> kept{};
};

/// Self-attention, cross-attention if it has any, and a feed-forward, each with its residual connection and norm.
template <Real T>
struct Block {
  bool norm_first;
  Dropout attended_dropout;  ///< On the result of each attention.
  Dropout feed_forward_dropout;
  MultiheadAttention<T> self_attention;
  LayerNorm<T> self_attention_norm;
  std::optional<MultiheadAttention<T>> cross_attention;
  std::optional<LayerNorm<T>> cross_attention_norm;
  Layer<T> feed_forward;  ///< A `FeedForward`. You may assign your own layer, which gets [real tokens, width].
  LayerNorm<T> feed_forward_norm;

  Block(const TransformerOptions& options, bool has_cross_attention)
      : norm_first(options.norm_first),
        attended_dropout(options.dropout),
        feed_forward_dropout(options.dropout),
        self_attention(make_attention(options, options.window)),
        self_attention_norm(make_norm(options)),
        feed_forward(make_feed_forward(options)),
        feed_forward_norm(make_norm(options)) {
    if (!has_cross_attention) return;
    cross_attention = make_attention(options, 0);
    cross_attention_norm = make_norm(options);
  }

  static void members(auto& self, auto&& visit) {
    visit("self_attention", self.self_attention);
    visit("self_attention_norm", self.self_attention_norm);
    visit("cross_attention", self.cross_attention);
    visit("cross_attention_norm", self.cross_attention_norm);
    visit("feed_forward", self.feed_forward);
    visit("feed_forward_norm", self.feed_forward_norm);
    visit("attended_dropout", self.attended_dropout);
    visit("feed_forward_dropout", self.feed_forward_dropout);
  }

  /// `depth` is this block's place in its stack, and so in the cache.
  Packed<T> forward(Packed<T> x, const BlockContext<T>& context, KeyValueCache<T>* cache = nullptr,
                    std::size_t depth = 0) const {
    const auto add = [&](const LayerNorm<T>& norm, const Dropout& dropout, const auto& sublayer) {
      const Tail<T> tail{.dropout = dropout.active_rate(), .residual = x.tokens};
      x.tokens = norm_first ? sublayer(x.with(norm(x.tokens)), tail) : norm(sublayer(x, tail));
    };
    add(self_attention_norm, attended_dropout, [&](const Packed<T>& input, const Tail<T>& tail) {
      if (context.weights) context.weights->push_back(self_attention.weights(input, input, context.self));
      return self_attention.attend(input, input, context.self, tail, cache ? &cache->layer(depth).self : nullptr);
    });
    if (cross_attention && cross_attention_norm) {
      add(*cross_attention_norm, attended_dropout,
          [&, &attention = *cross_attention](const Packed<T>& input, const Tail<T>& tail) {
            if (context.weights) context.weights->push_back(attention.weights(input, context.memory, context.cross));
            return attention.attend(input, context.memory, context.cross, tail,
                                    cache ? &cache->layer(depth).cross : nullptr);
          });
    }
    if (context.kept.defined()) x.tokens = index_select(x.tokens, 0, context.kept);
    add(feed_forward_norm, feed_forward_dropout,
        [&](const Packed<T>& input, const Tail<T>& tail) { return feed_forward(input.tokens, tail); });
    return x;
  }

  static LayerNorm<T> make_norm(const TransformerOptions& options) {
    return {options.d_model, {options.layer_norm_eps, options.bias, options.rms_norm}};
  }

 private:
  static MultiheadAttention<T> make_attention(const TransformerOptions& options, Index window) {
    return {options.d_model,
            options.heads,
            {options.attention_dropout.value_or(options.dropout), options.attention_bias.value_or(options.bias),
             options.init_std, options.key_heads, options.head_size, options.attention_scale, window}};
  }

  static FeedForward<T> make_feed_forward(const TransformerOptions& options) {
    const double xavier = std::sqrt(2 / static_cast<double>(options.d_model + options.dim_feedforward));
    const LinearOptions linear{options.bias, options.init_std.value_or(xavier)};
    FeedForward<T> layer{{options.d_model, options.dim_feedforward, linear},
                         {options.dim_feedforward, options.d_model, linear},
                         options.activation,
                         options.activation_dropout.value_or(options.dropout)};
    if (options.gated) layer.gate.emplace(options.d_model, options.dim_feedforward, linear);
    return layer;
  }
};

}  // namespace heed::nn
