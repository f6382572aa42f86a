#pragma once

// The one block, of which encoders and decoders are made.

#include "heed/nn/attention.hpp"
#include "heed/nn/layer.hpp"

namespace heed::nn {

/// The defaults are those of PyTorch's `nn.Transformer`.
struct TransformerOptions {
  Index d_model = 512;                         ///< The width of a token's vector.
  Index heads = 8;                             ///< Of attention.
  Index encoder_layers = 6;                    ///< Of an encoder, or of a decoder-only model.
  Index decoder_layers = 6;                    ///< Of a decoder with cross-attention.
  Index dim_feedforward = 2048;                ///< The feed-forward's hidden width.
  double dropout = 0.1;                        ///< On attention weights and on each sublayer's result.
  std::optional<double> activation_dropout{};  ///< Inside the feed-forward. It is `dropout` unless given.
  Activation activation = Activation::relu;    ///< In the feed-forward.
  bool norm_first = false;                     ///< Norms come before each sublayer, and not after its sum.
  bool final_norm = true;                      ///< After the last layer of a stack.
  double layer_norm_eps = 1e-5;                ///< Added to the variance.
  bool bias = true;                            ///< Whether projections and norms have one.
  bool recompute = false;            ///< Keeps only each layer's input for backward, and runs the layer again there.
  std::optional<double> init_std{};  ///< Of all matrices. It is Xavier's deviation unless given.
  bool rms_norm = false;             ///< In place of layer norms.
  bool gated = false;                ///< The feed-forward, as in SwiGLU.
  std::optional<double> attention_dropout{};  ///< It is `dropout` unless given.
  std::optional<bool> attention_bias{};       ///< Of the projections. It is `bias` unless given.
  std::optional<Index> key_heads{};           ///< Fewer than the heads, if groups of those share keys and values.
  std::optional<Index> head_size{};           ///< The width over the heads unless given.
  std::optional<double> attention_scale{};    ///< Of the scores: 1 / sqrt(head size) unless given.
  Index window = 0;                           ///< If positive, causal self-attention sees only this many keys.
};

/// What all the blocks of a stack share in one call.
template <Real T>
struct BlockContext {
  Masks<T> self{};     ///< Of self-attention.
  Packed<T> memory{};  ///< What cross-attention reads.
  Masks<T> cross{};    ///< Of cross-attention.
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
  bool norm_first;                                       ///< As in `TransformerOptions`.
  Dropout attended_dropout;                              ///< On the result of each attention.
  Dropout feed_forward_dropout;                          ///< On its result.
  MultiheadAttention<T> self_attention;                  ///< The first sublayer.
  LayerNorm<T> self_attention_norm;                      ///< Before or after it.
  std::optional<MultiheadAttention<T>> cross_attention;  ///< Only a decoder's blocks have it.
  std::optional<LayerNorm<T>> cross_attention_norm;      ///< Likewise.
  Layer<T> feed_forward;           ///< A `FeedForward`. You may assign your own layer, which gets [real tokens, width].
  LayerNorm<T> feed_forward_norm;  ///< Before or after that.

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

  /// A norm of the kind that the options ask for.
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
    return {options.d_model,
            options.dim_feedforward,
            {options.activation,
             options.activation_dropout.value_or(options.dropout),
             options.gated,
             {options.bias, options.init_std.value_or(xavier)}}};
  }
};

}  // namespace heed::nn
