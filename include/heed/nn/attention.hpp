#pragma once

#include "heed/nn/cache.hpp"
#include "heed/nn/packed.hpp"
#include "heed/nn/positions.hpp"

namespace heed::nn {

/// What a query may see. `allowed` and `bias` are as in `AttentionOptions`, and index the padded batch.
template <Real T>
struct Masks {
  Padding padding{};               ///< Of the input. Its padding costs no work, and comes out as zeros.
  Padding memory_padding{};        ///< Of the memory, in cross-attention.
  bool causal = false;             ///< No query sees a later key.
  Tensor<bool> allowed{};          ///< True where a query may see a key.
  Tensor<T> bias{};                ///< Added to the scores.
  PositionSignals<T> positions{};  ///< What `RelativePositions` gives, in self-attention.
};

/// What a `MultiheadAttention` has beside its width and heads.
struct MultiheadAttentionOptions {
  double dropout = 0;                ///< On the weights.
  bool bias = true;                  ///< Whether the projections have one.
  std::optional<double> init_std{};  ///< Xavier's deviation unless given.
  std::optional<Index> key_heads{};  ///< Fewer than the heads, if groups of those share their keys and values.
  std::optional<Index> head_size{};  ///< The width over the heads unless given.
  std::optional<double> scale{};     ///< Of the scores: 1 / sqrt(head size) unless given.
  Index window = 0;                  ///< If positive, a causal query sees only this many keys, its own included.
};

/// Self- and cross-attention on [batch, length, width].
template <Real T = float>
struct MultiheadAttention {
  Index heads;                  ///< Of the queries.
  Index key_heads;              ///< Of the keys and values.
  Index head_size;              ///< The values in each head.
  std::optional<double> scale;  ///< Of the scores: 1 / sqrt(head size) unless given.
  Index window;                 ///< The keys that a causal query sees, or 0 for all.
  Linear<T> query;              ///< To [heads * head size].
  Linear<T> key;                ///< To [key heads * head size].
  Linear<T> value;              ///< Likewise.
  Linear<T> out;                ///< From the heads back to the width.
  Dropout dropout;              ///< On the weights.
  /// In disentangled attention, what projects the distances' vectors in place of `query` and `key`.
  std::optional<Linear<T>> position_query;
  std::optional<Linear<T>> position_key;  ///< Likewise.

  MultiheadAttention(Index width, Index head_count, const MultiheadAttentionOptions& options = {})
      : heads(head_count),
        key_heads(options.key_heads.value_or(heads)),
        head_size(checked_head_size(width, options)),
        scale(options.scale),
        window(options.window),
        // PyTorch starts these three as one matrix [3 width, width].
        query(projection(width, heads * head_size, 4, options)),
        key(projection(width, key_heads * head_size, 4, options)),
        value(projection(width, key_heads * head_size, 4, options)),
        out(projection(heads * head_size, width, 2, options)),
        dropout(options.dropout) {}

  static void members(auto& self, auto&& visit) {
    visit("query", self.query);
    visit("key", self.key);
    visit("value", self.value);
    visit("out", self.out);
    visit("dropout", self.dropout);
    visit("position_query", self.position_query);
    visit("position_key", self.position_key);
  }

  /// Self-attention.
  Tensor<T> operator()(const Tensor<T>& x, const Masks<T>& masks = {}) const {
    const auto packed = Packed<T>::of("MultiheadAttention", x, masks.padding);
    return packed.padding.unpack(attend(packed, packed, masks));
  }

  /// Cross-attention: keys and values come from `memory`.
  Tensor<T> operator()(const Tensor<T>& x, const Tensor<T>& memory, const Masks<T>& masks = {}) const {
    const auto packed = Packed<T>::of("MultiheadAttention", x, masks.padding);
    return packed.padding.unpack(
        attend(packed, Packed<T>::of("MultiheadAttention", memory, masks.memory_padding), masks));
  }

  /// The weights [batch, heads, queries, keys] of the same calls, before dropout.
  Tensor<T> weights(const Tensor<T>& x, const Masks<T>& masks = {}) const {
    const auto packed = Packed<T>::of("MultiheadAttention", x, masks.padding);
    return weights(packed, packed, masks);
  }

  Tensor<T> weights(const Tensor<T>& x, const Tensor<T>& memory, const Masks<T>& masks = {}) const {
    return weights(Packed<T>::of("MultiheadAttention", x, masks.padding),
                   Packed<T>::of("MultiheadAttention", memory, masks.memory_padding), masks);
  }

  Tensor<T> weights(const Packed<T>& x, const Packed<T>& source, const Masks<T>& masks) const {
    require_one_batch(x.padding.sequences(), source.padding.sequences());
    const Tensor<T> queries = rotated(query(x.tokens), heads, masks);
    const Tensor<T> keys = rotated(key(source.tokens), key_heads, masks);
    AttentionOptions<T> options = options_for(masks, queries, keys, x.padding);
    detail::require_distances(options, heads,
                              std::max(x.padding.sequences().longest(), source.padding.sequences().longest()));
    options.bias =
        detail::score_bias(options, {x.padding.shape()[0], heads, x.padding.shape()[1], source.padding.shape()[1]});
    options.allowed = (x.padding.mask().unsqueeze(2) & source.padding.mask().unsqueeze(1)).unsqueeze(1);
    return detail::weights_at(from_end(x.padding).unsqueeze(2) - from_end(source.padding).unsqueeze(1),
                              by_head(queries, x.padding), by_head(keys, source.padding), options);
  }

  /// What a block calls. The source's keys and values join the cache, if there is one; without a source, the cache
  /// has them all. The paddings are those of the packed tokens, not of `masks`.
  Tensor<T> attend(const Packed<T>& x, const Packed<T>& source, const Masks<T>& masks, const Tail<T>& tail = {},
                   AttentionCache<T>* cache = nullptr) const {
    const auto [q, k, v] = project(x.tokens, source.tokens, cache == nullptr || source.tokens.defined());
    const Tensor<T> queries = rotated(q, heads, masks);
    const auto over = [&](const Tensor<T>& keys, const Tensor<T>& values, const Sequences& sequences) {
      require_one_batch(x.padding.sequences(), sequences);
      const AttentionOptions<T> options = options_for(masks, queries, keys, x.padding);
      return out(detail::attend(queries, keys, values, x.padding.sequences(), sequences, options).flatten(1), tail);
    };
    if (k.defined()) {
      const Tensor<T> keys = rotated(k, key_heads, masks);
      const Tensor<T> values = split_heads(v, key_heads);
      if (cache == nullptr) return over(keys, values, source.padding.sequences());
      cache->append(keys, values, source.padding.sequences());
    }
    return over(cache->keys(), cache->values(), cache->sequences());
  }

 private:
  Index checked_head_size(Index width, const MultiheadAttentionOptions& options) const {
    require(heads > 0 && (options.head_size || width % heads == 0),
            "MultiheadAttention: the heads must divide the width ", width, ", got ", heads);
    require(key_heads > 0 && heads % key_heads == 0, "MultiheadAttention: the key heads must divide the ", heads,
            " heads, got ", key_heads);
    return options.head_size.value_or(width / heads);
  }

  static Linear<T> projection(Index in, Index size, double fans, const MultiheadAttentionOptions& options) {
    return {in, size, {options.bias, options.init_std.value_or(std::sqrt(2 / (fans * static_cast<double>(in))))}};
  }

  /// The queries of `x`, and the keys and values of the source if they are wanted.
  std::array<Tensor<T>, 3> project(const Tensor<T>& x, const Tensor<T>& source, bool with_source) const {
    if (!with_source) return {query(x)};
    if (x.is_same(source)) return detail::apply_together<T>(x, {}, query, key, value);
    return {query(x), key(source), value(source)};
  }

  static void require_one_batch(const Sequences& queries, const Sequences& keys) {
    require(queries.batch() == keys.batch(), "MultiheadAttention: input and memory must have one batch size, got ",
            queries.batch(), " and ", keys.batch());
  }

  /// Positions that count from each row's last real token, where causal masks line up.
  static Tensor<Index> from_end(const Padding& padding) { return padding.positions() - sum(padding.mask(), 1, true); }

  /// [tokens, heads, size] to [batch, heads, length, size].
  static Tensor<T> by_head(const Tensor<T>& tokens, const Padding& padding) {
    return padding.unpack(tokens).transpose(1, 2);
  }

  Tensor<T> split_heads(const Tensor<T>& tokens, Index count) const {
    require(tokens.size(1) == count * head_size, "MultiheadAttention: a projection must give ", count * head_size,
            " values for ", count, " heads, got ", tokens.size(1));
    return tokens.reshape({tokens.size(0), count, head_size});
  }

  Tensor<T> rotated(const Tensor<T>& tokens, Index count, const Masks<T>& masks) const {
    const Tensor<T> split = split_heads(tokens, count);
    return masks.positions.rotation.defined() ? rotate(split, masks.positions.rotation) : split;
  }

  AttentionOptions<T> options_for(const Masks<T>& masks, const Tensor<T>& queries, const Tensor<T>& keys,
                                  const Padding& padding) const {
    const PositionSignals<T>& signals = masks.positions;
    AttentionOptions<T> options{masks.causal, masks.allowed, masks.bias,           dropout.active_rate(),
                                scale,        window,        signals.distance_bias};
    if (!signals.distance_vectors.defined()) return options;
    require(key_heads == heads, "MultiheadAttention: disentangled positions need a key head for each of ", heads,
            " heads, got ", key_heads);
    // Each token meets every distance's vector, and then each pair picks its own: [batch, heads, tokens, others].
    const auto meet = [&](const Tensor<T>& tokens, const Linear<T>& project, const Tensor<Index>& rows) {
      const Tensor<T> vectors =
          split_heads(project(signals.distance_vectors), heads) * detail::score_scale(options, head_size);
      return gather(matmul(by_head(tokens, padding), vectors.permute({1, 2, 0})), 3,
                    rows.unsqueeze(1).expand({-1, heads, -1, -1}));
    };
    const auto add = [&](const Tensor<T>& term) { options.bias = options.bias.defined() ? options.bias + term : term; };
    if (signals.disentangled.content_to_position)
      add(meet(queries, position_key ? *position_key : key, signals.distance_rows));
    if (signals.disentangled.position_to_content)
      add(meet(keys, position_query ? *position_query : query, signals.distance_rows.transpose(1, 2)).transpose(2, 3));
    return options;
  }
};

}  // namespace heed::nn
