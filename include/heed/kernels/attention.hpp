#pragma once

// Tiled attention with an online softmax. Memory is linear in the length: backward computes the weights again from
// two numbers for each query and head, its `statistics`: the peak score and the inverse of the softmax's sum.

#include "heed/kernels/attention_query.hpp"
#include "heed/kernels/product.hpp"
#include "heed/kernels/reduce.hpp"

namespace heed::kernels::inline HEED_ISA {

/// Zeroed room for [rows, queries rounded up to whole registers].
template <class T>
Matrix<T> query_columns(Scratch<T>& scratch, Index rows, TokenRange queries) {
  const Index columns = round_up(queries.count, lanes<T>);
  const Matrix<T> matrix{scratch.take(rows * columns), rows, columns};
  fill<T>(matrix.data, rows * columns, 0);
  return matrix;
}

template <class Format, class T>
Right<T> pack_right(Scratch<T>& scratch, Matrix<const T> right) {
  return pack_right<Format>(right, scratch.take(right_size<Format>(right.rows, right.columns)));
}

template <class T>
void scale_column(Matrix<T> matrix, Index column, Vec<T> factor) {
  for (Index row = 0; row < matrix.rows; ++row)
    store(matrix.row(row) + column, load(matrix.row(row) + column) * factor);
}

/// The dropout masks of a block of keys, whose columns are the queries.
template <class T>
struct KeyMasks {
  bool active;
  DropoutRow<T> rows[keys_per_block];

  KeyMasks(const DropoutMask& mask, TokenRange keys) : active(mask) {
    for (Index key = 0; active && key < keys.count; ++key) rows[key] = mask.row<T>(keys.first + key);
  }
  Vec<T> apply(Vec<T> values, Index key, Index query) const { return active ? rows[key].apply(values, query) : values; }
};

template <class T>
struct ForwardPanel {
  TokenRange range;
  Right<T> queries;   // [size, queries]
  Matrix<T> output;   // [value size, queries], not yet divided by the sums
  Matrix<T> running;  // [2, queries]: the peak and the sum so far

  /// Turns a block's scores into weights relative to the new peak, and moves what came before to that peak too.
  void absorb(Matrix<T> scores, T scale, const KeyMasks<T>& masks, bool first_block) const {
    for (Index column = 0; column < scores.columns; column += lanes<T>) {
      const Vec<T> old_peak = first_block ? splat(std::numeric_limits<T>::lowest()) : load(running.row(0) + column);
      Vec<T> peak = old_peak;
      for (Index key = 0; key < scores.rows; ++key) peak = max(load(scores.row(key) + column), peak);
      const Vec<T> fade = exp_nonpositive(old_peak - peak, scale);
      if (!first_block) scale_column(output, column, fade);
      Vec<T> sum = load(running.row(1) + column) * fade;
      for (Index key = 0; key < scores.rows; ++key) {
        const Vec<T> weight = exp_nonpositive(load(scores.row(key) + column) - peak, scale);
        sum += weight;
        store(scores.row(key) + column, masks.apply(weight, key, range.first + column));
      }
      store(running.row(0) + column, peak);
      store(running.row(1) + column, sum);
    }
  }

  /// A query that saw no key gets zeros.
  void finish(Matrix<T> out, Matrix<T> statistics) const {
    for (Index column = 0; column < output.columns; column += lanes<T>) {
      const Vec<T> sum = load(running.row(1) + column);
      const Vec<T> inverse = sum == 0 ? 0 : 1 / sum;
      store(running.row(1) + column, inverse);
      scale_column(output, column, inverse);
    }
    transpose<T>(output.column_block(0, range.count), out);
    for (Index query = 0; query < range.count; ++query) {
      for (const Index which : {0, 1}) statistics.row(query)[which] = running.row(which)[query];
    }
  }
};

template <class Format, class T>
void attend_group(const Attention<T>& problem, const AttentionHead<Format>& head, TokenRange group, Heads<T> out,
                  Heads<T> statistics) {
  constexpr Index width = queries_per_panel;
  Scratch<T> scratch;
  T* const scores_room = scratch.take(keys_per_block * width);
  T* const weights_room = scratch.take(right_size<Format>(keys_per_block, width));
  T* const keys_room = scratch.take(left_size<Format>(keys_per_block, problem.keys.size));
  T* const values_room = scratch.take(left_size<Format>(problem.values.size, keys_per_block));
  ForwardPanel<T> storage[panels_per_group];
  const std::span panels(storage, to_size(ceil_div(group.count, width)));
  for (Index first = group.first; ForwardPanel<T> & panel : panels) {
    const TokenRange range = head.queries_from(std::exchange(first, first + width), width);
    panel = {range, pack_right<Format>(scratch, head.by_query(problem.queries, range).transposed()),
             query_columns(scratch, problem.values.size, range), query_columns(scratch, 2, range)};
  }

  for (TokenRange block = head.first_keys(group); block.count > 0; block = head.keys_from(block.end(), group)) {
    const Left<T> keys = pack_left<Format>(head.by_key(problem.keys, block), keys_room);
    const Left<T> values = pack_left<Format>(head.by_key(problem.values, block).transposed(), values_room);
    const KeyMasks<T> masks(head.dropout(), block);
    for (const ForwardPanel<T>& panel : panels) {
      const TokenRange seen = head.keys_from(block.first, panel.range);
      if (seen.count <= 0) continue;
      const Matrix<T> weights = head.scores(keys, seen, panel.queries, panel.range, scores_room);
      panel.absorb(weights, problem.scale, masks, head.starts(block, panel.range));
      multiply<Format>(values, pack_right<Format>(weights, weights_room), seen.count, panel.output,
                       addend_if(!head.starts(block, panel.range), panel.output));
    }
  }
  for (const ForwardPanel<T>& panel : panels)
    panel.finish(head.by_query(out, panel.range), head.by_query(statistics, panel.range));
}

/// How many heads make a task: one, unless sequences are short.
template <class T>
Index heads_per_task(const Attention<T>& problem) {
  const Index queries = round_up(problem.query_ranges[0].count + 1, lanes<T>);
  return ceil_div(terms_per_task,
                  queries * (problem.key_ranges[0].count + 8) * (problem.keys.size + problem.values.size));
}

/// out = dropout(softmax(queries * keys^T * scale + bias)) * values, for each head of each sequence.
template <class T>
void attention_forward(const Attention<T>& problem, Heads<T> out, Heads<T> statistics) {
  Index groups = 0;
  for (const TokenRange range : problem.query_ranges)
    groups = std::max(groups, ceil_div(range.count, queries_per_group));
  if (groups == 0) return;
  if (has_single_queries(problem)) return attend_single_queries(problem, out, statistics);
  with_format<T>(problem.precision, [&]<class Format>(Format) {
    parallel_for(problem.sequences() * problem.heads * groups, heads_per_task(problem), [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        const AttentionHead<Format> head(problem, task / groups / problem.heads, task / groups % problem.heads);
        const TokenRange group = head.queries_from(task % groups * queries_per_group, queries_per_group);
        if (group.count > 0) attend_group(problem, head, group, out, statistics);
      }
    });
  });
}

template <class T>
struct AttentionGradients {
  Heads<const T> out;
  Heads<const T> statistics;
  Heads<const T> dout;
  Heads<T> dqueries;
  Heads<T> dkeys;
  Heads<T> dvalues;
  ScoreTable<T> dbias;              // Zeroed, or null if it is not wanted.
  DistanceTable<T> ddistance_bias;  // Likewise, with entries for each sequence.
};

template <class T>
struct BackwardPanel {
  TokenRange range;
  Right<T> queries;      // [size, queries]
  Right<T> query_rows;   // [queries, size]
  Right<T> dout;         // [value size, queries]
  Right<T> dout_rows;    // [queries, value size]
  Matrix<T> dqueries;    // [size, queries]
  Matrix<T> statistics;  // [3, queries]: those of forward, then the dot product of out and dout

  void recall(Matrix<const T> saved, Matrix<const T> out, Matrix<const T> grad) const {
    for (Index query = 0; query < range.count; ++query) {
      for (const Index which : {0, 1}) statistics.row(which)[query] = saved.row(query)[which];
      Vec<T> dot{};
      for_vecs<T>(out.columns, [&](auto at) { dot = fma(at.load(out.row(query)), at.load(grad.row(query)), dot); });
      statistics.row(2)[query] = sum_lanes(dot);
    }
  }

  /// Turns scores into the weights that forward used, and those weights' gradients into the scores'.
  void differentiate(Matrix<T> scores, Matrix<T> gradients, T scale, const KeyMasks<T>& masks) const {
    for (Index column = 0; column < scores.columns; column += lanes<T>) {
      const Vec<T> peak = load(statistics.row(0) + column);
      const Vec<T> inverse_sum = load(statistics.row(1) + column);
      const Vec<T> mean = load(statistics.row(2) + column);
      for (Index key = 0; key < scores.rows; ++key) {
        const Vec<T> weight = exp_nonpositive(load(scores.row(key) + column) - peak, scale) * inverse_sum;
        const Vec<T> kept = masks.apply(weight, key, range.first + column);
        store(scores.row(key) + column, kept);
        store(gradients.row(key) + column, (kept * load(gradients.row(key) + column) - weight * mean) * scale);
      }
    }
  }
};

template <class Format, class T>
void differentiate_group(const Attention<T>& problem, const AttentionHead<Format>& head, TokenRange group,
                         const AttentionGradients<T>& io) {
  constexpr Index width = queries_per_panel;
  Scratch<T> scratch;
  T* const scores_room = scratch.take(keys_per_block * width);
  T* const gradients_room = scratch.take(keys_per_block * width);
  T* const tile_room = scratch.take(left_size<Format>(keys_per_block, width));  // Also holds it as a right factor.
  T* const keys_room = scratch.take(left_size<Format>(keys_per_block, problem.keys.size));
  T* const key_columns_room = scratch.take(left_size<Format>(problem.keys.size, keys_per_block));
  T* const values_room = scratch.take(left_size<Format>(keys_per_block, problem.values.size));
  BackwardPanel<T> storage[panels_per_group];
  const std::span panels(storage, to_size(ceil_div(group.count, width)));
  for (Index first = group.first; BackwardPanel<T> & panel : panels) {
    const TokenRange range = head.queries_from(std::exchange(first, first + width), width);
    const Matrix<const T> queries = head.by_query(problem.queries, range);
    const Matrix<const T> dout = head.by_query(io.dout, range);
    panel = {range,
             pack_right<Format>(scratch, queries.transposed()),
             pack_right<Format>(scratch, queries),
             pack_right<Format>(scratch, dout.transposed()),
             pack_right<Format>(scratch, dout),
             query_columns(scratch, queries.columns, range),
             query_columns(scratch, 3, range)};
    panel.recall(head.by_query(io.statistics, range), head.by_query(io.out, range), dout);
  }

  for (TokenRange block = head.first_keys(group); block.count > 0; block = head.keys_from(block.end(), group)) {
    const Left<T> keys = pack_left<Format>(head.by_key(problem.keys, block), keys_room);
    const Left<T> key_columns = pack_left<Format>(head.by_key(problem.keys, block).transposed(), key_columns_room);
    const Left<T> values = pack_left<Format>(head.by_key(problem.values, block), values_room);
    const KeyMasks<T> masks(head.dropout(), block);
    for (const BackwardPanel<T>& panel : panels) {
      const TokenRange seen = head.keys_from(block.first, panel.range);
      if (seen.count <= 0) continue;
      const Matrix<T> weights = head.scores(keys, seen, panel.queries, panel.range, scores_room);
      const Matrix<T> dscores{gradients_room, weights.rows, weights.columns};
      multiply<Format>(values, panel.dout, problem.values.size, dscores);
      panel.differentiate(weights, dscores, problem.scale, masks);
      if (io.dbias.data != nullptr) {
        head.for_entries(io.dbias, seen, panel.range, dscores,
                         [&](T& entry, T score) { entry = score / problem.scale; });
      }
      for (Index key = 0; io.ddistance_bias.data != nullptr && key < seen.count; ++key) {
        T* const sums = head.by_distance(io.ddistance_bias, seen.first + key, panel.range.first);
        for_vecs<T>(panel.range.count,
                    [&](auto at) { at.store(sums, at.load(sums) + at.load(dscores.row(key)) / problem.scale); });
      }
      const auto add_over_queries = [&](Matrix<T> tile, Right<T> rows, Matrix<T> sum) {
        const Left<T> left = pack_left<Format>(tile.column_block(0, panel.range.count), tile_room);
        multiply<Format>(left, rows, panel.range.count, sum, addend_if(true, sum));
      };
      add_over_queries(weights, panel.dout_rows, head.by_key(io.dvalues, seen));
      add_over_queries(dscores, panel.query_rows, head.by_key(io.dkeys, seen));
      multiply<Format>(key_columns, pack_right<Format>(dscores, tile_room), seen.count, panel.dqueries,
                       addend_if(!head.starts(block, panel.range), panel.dqueries));
    }
  }
  for (const BackwardPanel<T>& panel : panels) {
    transpose<T>(panel.dqueries.column_block(0, panel.range.count), head.by_query(io.dqueries, panel.range));
  }
}

/// One task owns all the sums of a key head, which fixes their order. No two sequences may share keys.
template <class T>
void attention_backward(const Attention<T>& problem, const AttentionGradients<T>& io) {
  if (problem.sequences() == 0) return;
  with_format<T>(problem.precision, [&]<class Format>(Format) {
    parallel_for(problem.sequences() * problem.key_heads, heads_per_task(problem), [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        const Index sequence = task / problem.key_heads;
        const Index key_head = task % problem.key_heads;
        for (const Heads<T>& sums : {io.dkeys, io.dvalues}) {
          const Matrix<T> sum = sums.of(sequence, problem.key_ranges[to_size(sequence)], key_head);
          for (Index key = 0; key < sum.rows; ++key) fill<T>(sum.row(key), sum.columns, 0);
        }
        for (Index member = 0; member < problem.group(); ++member) {
          const AttentionHead<Format> head(problem, sequence, key_head * problem.group() + member);
          for (TokenRange group; (group = head.queries_from(group.end(), queries_per_group)).count > 0;) {
            differentiate_group(problem, head, group, io);
          }
        }
      }
    });
  });
}

}  // namespace heed::kernels::inline HEED_ISA
