#pragma once

// Ways to tell attention how far apart two tokens are. Distances count real tokens, so padding may be anywhere.

#include <bit>
#include <numbers>

#include "heed/nn/embedding.hpp"

namespace heed::nn {

/// Rotary positions, as in Llama: queries and keys are turned by angles that grow with their positions.
struct Rotary {
  std::vector<float> frequencies;  ///< For each pair of elements, in radians a token.

  explicit Rotary(Index head_size, double base = 10'000) {
    require(head_size > 0 && head_size % 2 == 0 && base > 0,
            "Rotary: the head size must be even and the base positive, got ", head_size, " and ", base);
    for (Index i = 0; i < head_size; i += 2)
      frequencies.push_back(1 /
                            std::pow(static_cast<float>(base), static_cast<float>(i) / static_cast<float>(head_size)));
  }

  /// What `rotate` takes, [tokens, head size], for positions [tokens].
  template <Real T = float>
  Tensor<T> rotation(const Tensor<Index>& positions) const {
    const Tensor<T> angles = positions.to<T>().unsqueeze(1) * tensor(frequencies).template to<T>();
    return cat({cos(angles), sin(angles)}, 1);
  }
};

/// ALiBi: each head loses interest in a key in proportion to its distance. This is a `distance_bias`.
template <Real T = float>
Tensor<T> alibi(Index heads, Index reach) {
  require(heads > 0 && reach >= 0, "alibi: the heads must be positive and the reach not negative, got ", heads, " and ",
          reach);
  // The slopes halve evenly down to 1/256. Heads beyond a power of two go between those.
  const auto even = static_cast<Index>(std::bit_floor(to_size(heads)));
  const Tensor<T> slopes = detail::generated<T>({heads, 1}, [even](Index head) {
    const double step = head < even ? static_cast<double>(head + 1) : static_cast<double>(head - even) + 0.5;
    return std::exp2(-8 * step / static_cast<double>(even));
  });
  return -slopes * abs(arange(-reach, reach + 1).to<T>());
}

/// How a `RelativePositionBias` groups distances.
struct RelativePositionBiasOptions {
  Index buckets = 32;        ///< In both directions together.
  Index max_distance = 128;  ///< All greater distances share a bucket.
  bool causal = false;       ///< Spends no buckets on later keys.
};

/// T5's learned bias for each head and bucket of distances. Near ones have their own, and far ones share.
template <Real T = float>
struct RelativePositionBias {
  Embedding<T> table;                   ///< [buckets, heads]
  RelativePositionBiasOptions options;  ///< As they were given.

  RelativePositionBias(Index heads, const RelativePositionBiasOptions& given = {})
      : table(given.buckets, heads, {.init_std = 0.02}), options(given) {
    require(options.buckets >= 4 && options.max_distance > exact(),
            "RelativePositionBias: it needs 4 buckets or more, and ", "a max_distance beyond the exact ones, got ",
            options.buckets, " and ", options.max_distance);
  }

  static void members(auto& self, auto&& visit) { visit("", self.table); }

  /// A `distance_bias`.
  Tensor<T> operator()(Index reach) const {
    return table(detail::generated<Index>({2 * reach + 1}, [&](Index i) { return bucket(i - reach); })).transpose(0, 1);
  }

 private:
  Index each_way() const { return options.causal ? options.buckets : options.buckets / 2; }
  Index exact() const { return each_way() / 2; }

  // The rounding is that of the floats with which checkpoints were trained.
  Index bucket(Index distance) const {
    if (distance < 0) return options.causal ? 0 : each_way() + bucket(-distance);
    if (distance < exact()) return distance;
    const auto range =
        static_cast<float>(std::log(static_cast<double>(options.max_distance) / static_cast<double>(exact())));
    const float share = std::log(static_cast<float>(distance) / static_cast<float>(exact())) / range;
    return std::min(exact() + static_cast<Index>(share * static_cast<float>(each_way() - exact())), each_way() - 1);
  }
};

/// How `DisentangledPositions` groups distances, and which terms it adds.
struct DisentangledOptions {
  Index max_distance = 512;         ///< All greater distances share a row.
  Index buckets = 0;                ///< Each way. Far distances then share rows; with 0 each has its own.
  bool content_to_position = true;  ///< Queries meet the distances' keys.
  bool position_to_content = true;  ///< Keys meet the distances' queries.
  double dropout = 0;               ///< On the distances' vectors.
};

/// DeBERTa's vectors for distances. Queries meet their keys, and keys their queries, which adds to the scores.
template <Real T = float>
struct DisentangledPositions {
  DisentangledOptions options;         ///< As they were given.
  Embedding<T> table;                  ///< [2 span, width]
  std::optional<LayerNorm<T>> norm{};  ///< Of the vectors.
  Dropout dropout;                     ///< On the vectors.

  DisentangledPositions(Index width, const DisentangledOptions& given = {})
      : options(given), table(2 * span(), width, {.init_std = 0.02}), dropout(given.dropout) {
    require(options.buckets == 0 || (options.buckets >= 2 && options.max_distance > options.buckets / 2 + 1),
            "DisentangledPositions: max_distance must be beyond half the buckets, got ", options.max_distance, " and ",
            options.buckets);
  }

  static void members(auto& self, auto&& visit) {
    visit("", self.table);
    visit("norm", self.norm);
    visit("dropout", self.dropout);
  }

  /// [2 reach + 1]: the table's row for each distance.
  Tensor<Index> rows(Index reach) const {
    return detail::generated<Index>(
        {2 * reach + 1}, [&](Index i) { return std::clamp<Index>(bucket(i - reach) + span(), 0, 2 * span() - 1); });
  }

 private:
  Index span() const { return options.buckets > 0 ? options.buckets : options.max_distance; }

  Index bucket(Index distance) const {
    const Index exact = options.buckets / 2;
    if (options.buckets == 0 || std::abs(distance) <= exact) return distance;
    if (distance < 0) return -bucket(-distance);
    const auto stretch = [exact](Index far) { return std::log(static_cast<float>(far) / static_cast<float>(exact)); };
    return exact + static_cast<Index>(std::ceil(stretch(distance) / stretch(options.max_distance - 1) *
                                                static_cast<float>(exact - 1)));
  }
};

/// What the layers of a stack get to know about positions in one call.
template <Real T>
struct PositionSignals {
  Tensor<T> rotation{};                ///< For the packed tokens.
  Tensor<T> distance_bias{};           ///< As in `AttentionOptions`.
  Tensor<T> distance_vectors{};        ///< [rows, width]: those of disentangled attention that this call needs.
  Tensor<Index> distance_rows{};       ///< [batch, queries, keys]: the row of each pair.
  DisentangledOptions disentangled{};  ///< Which terms those vectors add.
};

/// The position schemes of a stack's self-attention. Set any of them: `encoder.positions.rotary = nn::Rotary(64)`.
template <Real T = float>
struct RelativePositions {
  std::optional<Rotary> rotary{};                          ///< As in Llama.
  Index alibi_heads = 0;                                   ///< Turns ALiBi on.
  std::optional<RelativePositionBias<T>> bias{};           ///< As in T5.
  std::optional<DisentangledPositions<T>> disentangled{};  ///< As in DeBERTa.

  static void members(auto& self, auto&& visit) {
    visit("bias", self.bias);
    visit("disentangled", self.disentangled);
  }

  /// `past` has the lengths of a cache's rows, if there is one.
  PositionSignals<T> operator()(const Padding& padding, std::span<const Index> past = {}) const {
    PositionSignals<T> signals;
    const Index earlier = past.empty() ? 0 : *std::max_element(past.begin(), past.end());
    const Index reach = std::max<Index>(earlier + padding.sequences().longest() - 1, 0);
    if (rotary) signals.rotation = rotary->template rotation<T>(padding.sequences().counts(past));
    if (alibi_heads > 0) signals.distance_bias = alibi<T>(alibi_heads, reach);
    if (bias) signals.distance_bias = alibi_heads > 0 ? signals.distance_bias + (*bias)(reach) : (*bias)(reach);
    if (disentangled) {
      require(past.empty(), "DisentangledPositions: they cannot continue from a cache");
      const Tensor<Index> rows = disentangled->rows(reach);
      const Tensor<T> vectors = disentangled->table.weight.slice(0, rows.at({0}), rows.at({-1}) + 1);
      signals.distance_vectors = disentangled->dropout(disentangled->norm ? (*disentangled->norm)(vectors) : vectors);
      const Tensor<Index> places = padding.positions();
      const Tensor<Index> distances = places.unsqueeze(2) - places.unsqueeze(1);
      signals.distance_rows =
          index_select(rows - rows.at({0}), 0, distances.flatten() + reach).reshape(distances.shape());
      signals.disentangled = disentangled->options;
    }
    return signals;
  }
};

}  // namespace heed::nn
