#pragma once

#include "heed/ops/linear.hpp"
#include "heed/ops/math.hpp"
#include "heed/ops/padding.hpp"
#include "heed/ops/softmax.hpp"
#include "heed/ops/tail.hpp"

namespace heed {

/// `allowed` and `bias` are [queries, keys], or broadcast from four dimensions to [batch, heads, queries, keys].
template <Real T>
struct AttentionOptions {
  bool causal = false;            ///< A query sees no later key. The last query lines up with the last key.
  Tensor<bool> allowed{};         ///< True where a query may see a key.
  Tensor<T> bias{};               ///< Added to the scaled scores. Gradients flow to it.
  double dropout = 0;             ///< On the weights.
  std::optional<double> scale{};  ///< 1 / sqrt(head size) unless given.
  Index window = 0;               ///< If positive, a causal query sees only this many keys, its own included.
  /// [heads, 2 reach + 1], where the reach spans the sequences. Entry reach + d is added to the scaled score of a query
  /// that comes d tokens after its key. Gradients flow to it.
  Tensor<T> distance_bias{};
};

namespace detail {

/// `allowed` and `bias` as one bias, or none.
template <class T>
Tensor<T> score_bias(const AttentionOptions<T>& options, const Shape& scores) {
  const auto check = [&](const char* name, const auto& mask) {
    if (!mask.defined()) return;
    bool fits = mask.dim() == 2 || mask.dim() == 4;
    for (Index dim = 1; fits && dim <= mask.dim(); ++dim)
      fits = mask.size(-dim) == 1 || mask.size(-dim) == scores[4 - dim];
    require(fits, "attention: ", name, " must have 2 or 4 dimensions and broadcast to ", scores, ", got ",
            mask.shape());
  };
  check("allowed", options.allowed);
  check("bias", options.bias);
  if (!options.allowed.defined()) return options.bias;
  return where(options.allowed, options.bias.defined() ? options.bias : zeros<T>({}), -kernels::infinity<T>);
}

template <class T>
T score_scale(const AttentionOptions<T>& options, Index head_size) {
  const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(head_size)));
  require(scale > 0 && std::isfinite(scale), "attention: the scale must be positive, got ", scale);
  return static_cast<T>(scale);
}

/// Checks the options that depend on distances, for sequences of up to `longest` tokens.
template <class T>
void require_distances(const AttentionOptions<T>& options, Index heads, Index longest) {
  require(options.window == 0 || (options.window > 0 && options.causal),
          "attention: a window must be 0, or positive with a causal mask, got ", options.window);
  const Tensor<T>& table = options.distance_bias;
  if (!table.defined()) return;
  require(table.dim() == 2 && table.size(0) == heads && table.size(1) % 2 == 1 && table.size(1) / 2 + 1 >= longest,
          "attention: distance_bias must be [", heads, ", an odd size of at least ", 2 * longest - 1, "], got ",
          table.shape());
}

/// Of [tokens, heads, size], packed, or [batch, tokens, heads, size].
template <class Element, class T>
kernels::Heads<Element> heads_of(Element* data, const Tensor<T>& x) {
  const Index last = x.dim() - 1;
  return {data, last == 3 ? x.strides()[0] : 0, x.strides()[last - 2], x.strides()[last - 1], x.shape()[last]};
}

template <class T>
kernels::Heads<const T> read_heads(const Tensor<T>& x) {
  return heads_of(x.data(), x);
}

template <class T>
kernels::Heads<T> write_heads(Tensor<T>& x) {
  return heads_of(x.mutable_data(), x);
}

template <class T>
Tensor<T> with_contiguous_vectors(const Tensor<T>& x) {
  return x.strides().back() == 1 ? x : x.clone();
}

template <class Element, class T>
kernels::ScoreTable<Element> score_table(Element* data, const Tensor<T>& x, const Shape& scores) {
  const Shape strides = x.detach().expand(scores).strides();
  return {data, {strides[0], strides[1], strides[2], strides[3]}};
}

/// Attention on [tokens, heads, size] or [batch, tokens, heads, size], whose shapes and sequences are known to fit.
template <class T>
Tensor<T> attend(const Tensor<T>& query, const Tensor<T>& key, const Tensor<T>& value, const Sequences& queries,
                 const Sequences& keys, const AttentionOptions<T>& options) {
  const Tensor<T> q = with_contiguous_vectors(query);
  const Tensor<T> k = with_contiguous_vectors(key);
  const Tensor<T> v = with_contiguous_vectors(value);
  const Shape scores{queries.batch(), q.size(-2), queries.length, keys.length};
  const Tensor<T> bias = score_bias(options, scores);
  require_distances(options, q.size(-2), std::max(queries.longest(), keys.longest()));
  const Tensor<T> by_distance = contiguous_if_any(options.distance_bias);
  const Index reach = by_distance.defined() ? by_distance.size(1) / 2 : 0;
  const auto problem = [=, by_distance = Saved(by_distance), window = options.window, q = Saved(q), k = Saved(k),
                        v = Saved(v), bias = Saved(bias), causal = options.causal,
                        scale = score_scale(options, q.size(-1)), dropout = draw_dropout("attention", options.dropout),
                        precision = current_precision()] {
    return kernels::Attention<T>{
        queries.ranges,
        keys.ranges,
        q->size(-2),
        k->size(-2),
        read_heads(*q),
        read_heads(*k),
        read_heads(*v),
        scale,
        causal,
        dropout,
        bias->defined() ? score_table(bias->data(), *bias, scores) : kernels::ScoreTable<const T>(),
        data_or_null(queries.positions),
        data_or_null(keys.positions),
        precision,
        window,
        {data_or_null(*by_distance), 0, reach}};
  };
  Tensor<T> out = empty<T>(q.shape().with(q.dim() - 1, v.size(-1)));
  Tensor<T> statistics = empty<T>(q.shape().with(q.dim() - 1, 2));
  kernels::attention_forward(problem(), write_heads(out), write_heads(statistics));

  return record("attention", out, std::tie(q, k, v, bias, by_distance),
                [problem, statistics, scores, reach, out = Saved(out.detach()),
                 shapes = std::array{q.shape(), k.shape(), v.shape()}](
                    auto grad, auto& to_query, auto& to_key, auto& to_value, auto& to_bias, auto& to_distances) {
                  const Tensor<T> dout = with_contiguous_vectors(grad);
                  Tensor<T> dq = empty<T>(shapes[0]);
                  Tensor<T> dk = empty<T>(shapes[1]);
                  Tensor<T> dv = empty<T>(shapes[2]);
                  Tensor<T> dbias = to_bias ? zeros<T>(scores) : Tensor<T>();
                  Tensor<T> ddistances = to_distances ? zeros<T>({scores[0], scores[1], 2 * reach + 1}) : Tensor<T>();
                  kernels::attention_backward<T>(
                      problem(),
                      {read_heads(*out),
                       read_heads(statistics),
                       read_heads(dout),
                       write_heads(dq),
                       write_heads(dk),
                       write_heads(dv),
                       to_bias ? score_table(dbias.mutable_data(), dbias, scores) : kernels::ScoreTable<T>(),
                       {to_distances ? ddistances.mutable_data() : nullptr, scores[1] * (2 * reach + 1), reach}});
                  to_query += std::move(dq);
                  to_key += std::move(dk);
                  to_value += std::move(dv);
                  to_bias += std::move(dbias);
                  to_distances += std::move(ddistances);
                });
}

template <class T>
void require_attention_shapes(const Tensor<T>& query, const Tensor<T>& key) {
  require(query.dim() == 4 && key.dim() == 4 && query.size(0) == key.size(0) && query.size(3) == key.size(3) &&
              key.size(3) > 0,
          "attention: query and key must be [batch, heads, length, size] of one batch and size, got ", query.shape(),
          " and ", key.shape());
  require(key.size(1) > 0 && query.size(1) > 0 && query.size(1) % key.size(1) == 0,
          "attention: the query's heads must be a multiple of the key's, got ", query.shape(), " and ", key.shape());
}

}  // namespace detail

/// softmax(query * key^T * scale + bias) * value, for [batch, heads, length, size], in memory linear in the length.
/// Key and value may have fewer heads, each shared by a group of the query's. A query that sees no key gives zeros.
template <Real T>
Tensor<T> scaled_dot_product_attention(const Tensor<T>& query, const Tensor<T>& key, const Tensor<T>& value,
                                       const AttentionOptions<T>& options = {}) {
  detail::require_attention_shapes(query, key);
  require(value.dim() == 4 && value.shape().without(3) == key.shape().without(3) && value.size(3) > 0,
          "attention: there must be a value for each key, got ", value.shape(), " and ", key.shape());
  const auto whole = [](const Tensor<T>& x) {
    return Sequences{std::vector(to_size(x.size(0)), TokenRange{0, x.size(2)}), x.size(2)};
  };
  return detail::attend(query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), whole(query), whole(key),
                        options)
      .transpose(1, 2);
}

}  // namespace heed
