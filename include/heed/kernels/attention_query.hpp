#pragma once

// Attention for a single query, as in decoding.

#include "heed/kernels/attention_scores.hpp"
#include "heed/kernels/scratch.hpp"
#include "heed/kernels/softmax.hpp"
#include "heed/kernels/vector_products.hpp"

namespace heed::kernels::inline HEED_ISA {

/// The problem has no dropout, and no bias but by distance.
template <class Format, class T>
void attend_query(const Attention<T>& problem, const AttentionHead<Format>& head, TokenRange query, Heads<T> out,
                  Heads<T> statistics) {
  TokenRange keys = head.visible_keys(query);
  keys.count = std::max<Index>(keys.count, 0);
  Scratch<T> scratch;
  T* const scores = scratch.take(keys.count);
  dot_rows<1, T>(head.by_query(problem.queries, query), head.by_key(problem.keys, keys), {}, {scores, 1, keys.count});
  for (Index key = 0; problem.distance_bias.data != nullptr && key < keys.count; ++key)
    scores[key] += *head.by_distance(problem.distance_bias, keys.first + key, query.first) / problem.scale;

  const SoftmaxScale<T> softmax = exponentiate(scores, keys.count, scores, problem.scale);
  const T inverse = softmax.inverse_sum();
  const Matrix<T> result = head.by_query(out, query);
  mix_rows(scores, head.by_key(problem.values, keys), result.data);
  for_vecs<T>(result.columns, [&](auto at) { at.store(result.data, at.load(result.data) * inverse); });
  head.by_query(statistics, query).data[0] = softmax.peak;
  head.by_query(statistics, query).data[1] = inverse;
}

}  // namespace heed::kernels::inline HEED_ISA
