#pragma once

// An attention problem, and the masked scores that its forward and backward both start from.
//
// Scores are held as [keys, queries]: a register spans queries, so a softmax over the keys never crosses lanes, and
// a tile of weights is already a right factor for the next product.

#include <span>

#include "heed/kernels/dropout.hpp"
#include "heed/kernels/math.hpp"
#include "heed/kernels/tile.hpp"

namespace heed {

/// Some consecutive tokens.
struct TokenRange {
  Index first = 0;  ///< From 0.
  Index count = 0;  ///< May be 0.

  /// The one after the last.
  Index end() const { return first + count; }
};

}  // namespace heed

namespace heed::kernels::inline HEED_ISA {

/// A view of [batch, tokens, heads, size]. When sequences are packed end to end, the batch's stride is 0.
template <class T>
struct Heads {
  T* data = nullptr;
  Index batch_stride = 0;
  Index token_stride = 0;
  Index head_stride = 0;
  Index size = 0;

  Matrix<T> of(Index sequence, TokenRange tokens, Index head) const {
    return {data + sequence * batch_stride + tokens.first * token_stride + head * head_stride, tokens.count, size,
            token_stride};
  }
};

/// A view of [batch, heads, query positions, key positions].
template <class T>
struct ScoreTable {
  T* data = nullptr;
  Index strides[4] = {};
};

/// A view of [batch, heads, 2 reach + 1], by how far a query is after a key.
template <class T>
struct DistanceTable {
  T* data = nullptr;
  Index batch_stride = 0;
  Index reach = 0;
};

template <class T>
struct Attention {
  std::span<const TokenRange> query_ranges;  // One for each sequence.
  std::span<const TokenRange> key_ranges;
  Index heads = 0;
  Index key_heads = 0;
  Heads<const T> queries{};
  Heads<const T> keys{};
  Heads<const T> values{};
  T scale = 1;
  bool causal = false;  // The last query sees the last key.
  DropoutMask dropout{};
  ScoreTable<const T> bias{};
  const Index* query_positions = nullptr;  // Each token's position in `bias`. Null counts from its sequence's start.
  const Index* key_positions = nullptr;
  Precision precision = Precision::fp32;
  Index window = 0;  // If positive, a causal query sees this many keys at most, its own included.
  DistanceTable<const T> distance_bias{};

  Index sequences() const { return std::ssize(query_ranges); }
  Index group() const { return heads / key_heads; }
};

/// Keys go by in blocks, and each block meets a group of panels of queries while it is in the cache.
inline constexpr Index keys_per_block = 2 * strip_rows;
inline constexpr Index queries_per_panel = std::max<Index>(panel_columns<float>, 32);  // A depth, in backward.
inline constexpr Index panels_per_group = 256 / queries_per_panel;
inline constexpr Index queries_per_group = panels_per_group * queries_per_panel;

/// One head of one sequence. Its ranges count from the sequence's start.
template <class Format, class T = typename Format::Scalar>
class AttentionHead {
 public:
  AttentionHead(const Attention<T>& problem, Index sequence, Index head)
      : problem_(problem),
        sequence_(sequence),
        head_(head),
        queries_(problem.query_ranges[to_size(sequence)]),
        keys_(problem.key_ranges[to_size(sequence)]),
        dropout_(problem.dropout.split(sequence * problem.heads + head)) {}

  const DropoutMask& dropout() const { return dropout_; }

  template <class Element>
  Matrix<Element> by_query(const Heads<Element>& heads, TokenRange queries) const {
    return heads.of(sequence_, {queries_.first + queries.first, queries.count}, head_);
  }

  template <class Element>
  Matrix<Element> by_key(const Heads<Element>& heads, TokenRange keys) const {
    return heads.of(sequence_, {keys_.first + keys.first, keys.count}, head_ / problem_.group());
  }

  /// The queries of a group, or of a panel, that starts at `first`.
  TokenRange queries_from(Index first, Index most) const { return {first, std::min(most, queries_.count - first)}; }

  /// The keys that any of these queries may see. The count is not positive if there are none.
  TokenRange visible_keys(TokenRange queries) const {
    const Index first = problem_.window > 0 ? std::max<Index>(last_key(queries.first) + 1 - problem_.window, 0) : 0;
    return {first, (problem_.causal ? last_key(queries.end() - 1) + 1 : keys_.count) - first};
  }

  /// The block of keys at `first`, as far as these queries see. The count is not positive if they see none of it.
  TokenRange keys_from(Index first, TokenRange queries) const {
    const TokenRange visible = visible_keys(queries);
    return {first, first + keys_per_block > visible.first ? std::min(keys_per_block, visible.end() - first) : 0};
  }

  TokenRange first_keys(TokenRange queries) const { return keys_from(visible_keys(queries).first, queries); }

  /// Whether these queries see no block before this one.
  bool starts(TokenRange keys, TokenRange queries) const { return keys.first <= visible_keys(queries).first; }

  /// The entries for a key, and for the queries from `query` on.
  template <class Element>
  Element* by_distance(const DistanceTable<Element>& table, Index key, Index query) const {
    return table.data + sequence_ * table.batch_stride + head_ * (2 * table.reach + 1) + table.reach + last_key(query) -
           key;
  }

  /// Writes [keys, queries rounded up to whole registers]: unscaled scores, and minus infinity where masked.
  Matrix<T> scores(Left<T> key_block, TokenRange keys, Right<T> query_panel, TokenRange queries, T* room) const {
    const Matrix<T> scores{room, keys.count, round_up(queries.count, lanes<T>)};
    multiply<Format>(key_block, query_panel, problem_.queries.size, scores);
    if (problem_.bias.data != nullptr) {
      const T unscale = 1 / problem_.scale;
      for_entries(problem_.bias, keys, queries, scores, [=](const T& bias, T& score) { score += bias * unscale; });
    }
    for (Index key = 0; problem_.distance_bias.data != nullptr && key < keys.count; ++key) {
      const T* const bias = by_distance(problem_.distance_bias, keys.first + key, queries.first);
      for_vecs<T>(queries.count, [=, row = scores.row(key), unscale = 1 / problem_.scale](auto at) {
        at.store(row, at.load(row) + at.load(bias) * unscale);
      });
    }
    if (problem_.causal) hide_unseen(keys, queries, scores);
    return scores;
  }

  /// Calls `body(entry, score)` for each score of a tile and its entry in the table.
  template <class Element, class Body>
  void for_entries(const ScoreTable<Element>& table, TokenRange keys, TokenRange queries, Matrix<T> tile,
                   Body body) const {
    const auto position = [](const Index* positions, Index start, Index index) {
      return positions ? positions[start + index] : index;
    };
    Index offsets[queries_per_panel];
    for (Index query = 0; query < queries.count; ++query) {
      offsets[query] = position(problem_.query_positions, queries_.first, queries.first + query) * table.strides[2];
    }
    for (Index key = 0; key < keys.count; ++key) {
      Element* const entries = table.data + sequence_ * table.strides[0] + head_ * table.strides[1] +
                               position(problem_.key_positions, keys_.first, keys.first + key) * table.strides[3];
      for (Index query = 0; query < queries.count; ++query) body(entries[offsets[query]], tile.row(key)[query]);
    }
  }

 private:
  Index last_key(Index query) const { return query + keys_.count - queries_.count; }

  void hide_unseen(TokenRange keys, TokenRange queries, Matrix<T> scores) const {
    const Index window = problem_.window > 0 ? problem_.window : keys_.count;
    for (Index key = 0; key < keys.count; ++key) {
      const Index nearest = last_key(queries.first) - keys.first - key;  // The first query's distance.
      if (nearest >= 0 && nearest + queries.count <= window) continue;
      const auto first = static_cast<T>(-nearest);
      const auto end = static_cast<T>(window - nearest);
      for (Index column = 0; column < scores.columns; column += lanes<T>) {
        const Vec<T> query = lane_numbers<T>() + static_cast<T>(column);
        store(scores.row(key) + column, query < first || query >= end ? -infinity<T> : load(scores.row(key) + column));
      }
    }
  }

  const Attention<T>& problem_;
  Index sequence_;
  Index head_;
  TokenRange queries_;
  TokenRange keys_;
  DropoutMask dropout_;
};

}  // namespace heed::kernels::inline HEED_ISA
