#pragma once

// Attention for a single query in each sequence, as in decoding. It waits for the keys and values, so all the heads
// that share them go by together. Threads take parts of the keys, and the parts' softmaxes are joined afterwards.

#include "heed/kernels/attention_scores.hpp"
#include "heed/kernels/product.hpp"
#include "heed/kernels/softmax.hpp"

namespace heed::kernels::inline HEED_ISA {

/// Shorter parts would suit more threads, but memory is read faster in long runs.
inline constexpr Index keys_per_part = 384;

template <class T>
bool has_single_queries(const Attention<T>& problem) {
  return problem.bias.data == nullptr && !problem.dropout &&
         std::ranges::all_of(problem.query_ranges, [](TokenRange range) { return range.count == 1; });
}

/// Attends from the heads of a key head to one part of its keys. A head's row of `results` gets the weighted values,
/// the sum of the weights, and the peak score to which both are relative.
template <class T>
void attend_part(const Attention<T>& problem, Index sequence, Index key_head, Index part, Matrix<T> results) {
  const Index first_head = key_head * results.rows;
  const AttentionHead<Exact<T>> head(problem, sequence, first_head);
  const TokenRange visible = head.visible_keys({0, 1});
  const Index each = even_part(visible.count, keys_per_part);
  const Index first = std::min(visible.first + part * each, visible.end());
  const TokenRange keys{first, std::min(each, visible.end() - first)};
  const Matrix<const T> queries{head.by_query(problem.queries, {0, 1}).data, results.rows, problem.queries.size,
                                problem.queries.head_stride};
  const Matrix<T> scores{Scratch<T>().take(results.rows * keys_per_part), results.rows, keys.count, keys_per_part};
  dot_rows<T>(queries, head.by_key(problem.keys, keys), {}, scores);
  for (Index member = 0; member < results.rows; ++member) {
    T* const row = scores.row(member);
    if (problem.distance_bias.data != nullptr) {
      const T* const bias =
          AttentionHead<Exact<T>>(problem, sequence, first_head + member).by_distance(problem.distance_bias, first, 0);
      for (Index key = 0; key < keys.count; ++key) row[key] += bias[-key] / problem.scale;
    }
    const SoftmaxScale<T> softmax = exponentiate(row, keys.count, row, problem.scale);
    results.row(member)[problem.values.size] = softmax.sum;
    results.row(member)[problem.values.size + 1] = softmax.peak;
  }
  mix_rows<T>(scores, head.by_key(problem.values, keys), results.column_block(0, problem.values.size));
}

/// Joins one head's rows of results, one for each part.
template <class T>
void join_parts(Matrix<const T> results, T scale, Matrix<T> out, T* statistics) {
  T* const fades = Scratch<T>().take(results.rows);
  for (Index part = 0; part < results.rows; ++part) fades[part] = results.row(part)[out.columns + 1];
  SoftmaxScale<T> softmax{exponentiate(fades, results.rows, fades, scale).peak, 0};
  for (Index part = 0; part < results.rows; ++part) softmax.sum += fades[part] * results.row(part)[out.columns];
  const T inverse = softmax.inverse_sum();
  for (Index part = 0; part < results.rows; ++part) fades[part] *= inverse;
  mix_rows<T>({fades, 1, results.rows}, results.column_block(0, out.columns), out);
  statistics[0] = softmax.peak;
  statistics[1] = inverse;
}

template <class T>
void attend_single_queries(const Attention<T>& problem, Heads<T> out, Heads<T> statistics) {
  Index most_keys = 1;
  for (const TokenRange range : problem.key_ranges) most_keys = std::max(most_keys, range.count);
  if (problem.window > 0) most_keys = std::min(most_keys, problem.window);
  const Index parts = ceil_div(most_keys, keys_per_part);
  const Index group = problem.group();
  const Index width = round_up(out.size + 2, 16);
  const Index tasks = problem.sequences() * problem.key_heads * parts;
  const detail::Buffer buffer(tasks * group * width * Index{sizeof(T)});
  T* const results = buffer.as<T>();  // [sequences, key heads, parts, group, width]

  const Index elements_each = std::min(most_keys, keys_per_part) * (problem.keys.size + out.size);
  parallel_for(tasks, grain_for(elements_each), [=, &problem](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      attend_part<T>(problem, task / parts / problem.key_heads, task / parts % problem.key_heads, task % parts,
                     {results + task * group * width, group, width});
    }
  });
  parallel_for(problem.sequences() * problem.heads, grain_for(parts * width), [&](Index begin, Index end) {
    for (Index index = begin; index < end; ++index) {
      const AttentionHead<Exact<T>> head(problem, index / problem.heads, index % problem.heads);
      join_parts<T>({results + (index / group * parts * group + index % group) * width, parts, width, group * width},
                    problem.scale, head.by_query(out, {0, 1}), head.by_query(statistics, {0, 1}).data);
    }
  });
}

}  // namespace heed::kernels::inline HEED_ISA
