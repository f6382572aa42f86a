#pragma once

// Attention's weights from plain ops, for those who want to see them. They take memory quadratic in the length.

#include "heed/ops/attention.hpp"

namespace heed {
namespace detail {

/// `distances` [batch or 1, queries, keys] says how far each query comes after each key.
template <class T>
Tensor<T> weights_at(const Tensor<Index>& distances, const Tensor<T>& query, const Tensor<T>& key,
                     const AttentionOptions<T>& options) {
  const Shape shape = query.shape().with(3, key.size(2));
  const Tensor<T> grouped =
      query.reshape({key.size(0), key.size(1), query.size(1) / key.size(1) * query.size(2), key.size(3)});
  Tensor<T> scores = matmul(grouped, key.transpose(2, 3)).reshape(shape) * score_scale(options, key.size(3));
  if (const Tensor<T> bias = score_bias(options, shape); bias.defined()) scores = scores + bias;
  if (options.distance_bias.defined()) {
    const Index reach = options.distance_bias.size(1) / 2;
    const Tensor<Index> entries = minimum(maximum(distances, -reach), reach) + reach;  // Only padding lies beyond.
    scores = scores + embedding(entries, options.distance_bias.transpose(0, 1)).permute({0, 3, 1, 2});
  }
  if (options.causal) {
    const Tensor<bool> seen = options.window > 0 ? (distances >= 0) & (distances < options.window) : distances >= 0;
    scores = where(seen.unsqueeze(1), scores, -kernels::infinity<T>);
  }
  return softmax(scores);
}

}  // namespace detail

/// The weights [batch, heads, queries, keys] that `scaled_dot_product_attention` puts on the values, before dropout.
template <Real T>
Tensor<T> attention_weights(const Tensor<T>& query, const Tensor<T>& key, const AttentionOptions<T>& options = {}) {
  detail::require_attention_shapes(query, key);
  detail::require_distances(options, query.size(1), std::max(query.size(2), key.size(2)));
  const Tensor<Index> distances = arange(-query.size(2), 0).unsqueeze(1) - arange(-key.size(2), 0);
  return detail::weights_at(distances.unsqueeze(0), query, key, options);
}

}  // namespace heed
