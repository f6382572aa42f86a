#pragma once

#include "heed/nn/cache.hpp"
#include "heed/nn/layers.hpp"
#include "heed/nn/packed.hpp"

namespace heed::nn {

/// What a query may see. `allowed` and `bias` are as in `AttentionOptions`, and index the padded batch.
template <Real T>
struct Masks {
  Padding padding{};         ///< Of the input. Its padding costs no work, and comes out as zeros.
  Padding memory_padding{};  ///< Of the memory, in cross-attention.
  bool causal = false;
  Tensor<bool> allowed{};
  Tensor<T> bias{};
};

struct MultiheadAttentionOptions {
  double dropout = 0;  ///< On the weights.
  bool bias = true;
  std::optional<double> init_std{};  ///< Xavier's deviation unless given.
};

/// Self- and cross-attention on [batch, length, width].
template <Real T = float>
struct MultiheadAttention {
  Index heads;
  Linear<T> query;
  Linear<T> key;
  Linear<T> value;
  Linear<T> out;
  Dropout dropout;

  MultiheadAttention(Index width, Index head_count, const MultiheadAttentionOptions& options = {})
      : heads(head_count),
        // PyTorch starts these three as one matrix [3 width, width].
        query(projection(width, 4, options)),
        key(projection(width, 4, options)),
        value(projection(width, 4, options)),
        out(projection(width, 2, options)),
        dropout(options.dropout) {
    require(heads > 0 && width % heads == 0, "MultiheadAttention: the heads must divide the width ", width, ", got ",
            heads);
  }

  static void members(auto& self, auto&& visit) {
    visit("query", self.query);
    visit("key", self.key);
    visit("value", self.value);
    visit("out", self.out);
    visit("dropout", self.dropout);
  }

  /// Self-attention.
  Tensor<T> operator()(const Tensor<T>& x, const Masks<T>& masks = {}) const {
    const auto packed = Packed<T>::of("MultiheadAttention", x, masks.padding);
    return packed.padding.unpack(attend(packed, packed, {masks.causal, masks.allowed, masks.bias}));
  }

  /// Cross-attention: keys and values come from `memory`.
  Tensor<T> operator()(const Tensor<T>& x, const Tensor<T>& memory, const Masks<T>& masks = {}) const {
    const auto packed = Packed<T>::of("MultiheadAttention", x, masks.padding);
    const auto source = Packed<T>::of("MultiheadAttention", memory, masks.memory_padding);
    return packed.padding.unpack(attend(packed, source, {masks.causal, masks.allowed, masks.bias}));
  }

  /// The weights [batch, heads, queries, keys] of the same calls, before dropout.
  Tensor<T> weights(const Tensor<T>& x, Masks<T> masks = {}) const {
    masks.memory_padding = masks.padding;
    return weights(x, x, masks);
  }

  Tensor<T> weights(const Tensor<T>& x, const Tensor<T>& memory, const Masks<T>& masks = {}) const {
    const auto rows = Packed<T>::of("MultiheadAttention", x, masks.padding);
    const auto columns = Packed<T>::of("MultiheadAttention", memory, masks.memory_padding);
    require_one_batch(rows.padding.sequences(), columns.padding.sequences());
    Tensor<bool> real = rows.padding.mask().unsqueeze(2) & columns.padding.mask().unsqueeze(1);
    if (masks.causal) real = real & (from_end(rows.padding).unsqueeze(2) >= from_end(columns.padding).unsqueeze(1));
    const Tensor<T> bias = detail::score_bias<T>({.allowed = masks.allowed, .bias = masks.bias},
                                                 {x.size(0), heads, x.size(1), memory.size(1)});
    return attention_weights(rows.padding.unpack(split_heads(query(rows.tokens))).transpose(1, 2),
                             columns.padding.unpack(split_heads(key(columns.tokens))).transpose(1, 2),
                             {.allowed = real.unsqueeze(1), .bias = bias});
  }

  /// What a block calls. The source's keys and values join the cache, if there is one; without a source, the cache
  /// has them all.
  Tensor<T> attend(const Packed<T>& x, const Packed<T>& source, AttentionOptions<T> options, const Tail<T>& tail = {},
                   AttentionCache<T>* cache = nullptr) const {
    const Tensor<T> queries = split_heads(query(x.tokens));
    options.dropout = dropout.active_rate();
    const auto over = [&](const Tensor<T>& keys, const Tensor<T>& values, const Sequences& sequences) {
      require_one_batch(x.padding.sequences(), sequences);
      return out(detail::attend(queries, keys, values, x.padding.sequences(), sequences, options).flatten(1), tail);
    };
    if (cache == nullptr || source.tokens.defined()) {
      const Tensor<T> keys = split_heads(key(source.tokens));
      const Tensor<T> values = split_heads(value(source.tokens));
      if (cache == nullptr) return over(keys, values, source.padding.sequences());
      cache->append(keys, values, source.padding.sequences());
    }
    return over(cache->keys(), cache->values(), cache->sequences());
  }

 private:
  static Linear<T> projection(Index width, double fans, const MultiheadAttentionOptions& options) {
    return {
        width, width, {options.bias, options.init_std.value_or(std::sqrt(2 / (fans * static_cast<double>(width))))}};
  }

  static void require_one_batch(const Sequences& queries, const Sequences& keys) {
    require(queries.batch() == keys.batch(), "MultiheadAttention: input and memory must have one batch size, got ",
            queries.batch(), " and ", keys.batch());
  }

  /// Positions that count from each row's last real token, where causal masks line up.
  static Tensor<Index> from_end(const Padding& padding) { return padding.positions() - sum(padding.mask(), 1, true); }

  Tensor<T> split_heads(const Tensor<T>& tokens) const {
    require(tokens.size(1) % heads == 0 && tokens.size(1) == query.weight.size(0),
            "MultiheadAttention: each projection must give ", query.weight.size(0), " values for ", heads,
            " heads, got ", tokens.size(1));
    return tokens.reshape({tokens.size(0), heads, tokens.size(1) / heads});
  }
};

}  // namespace heed::nn
