#pragma once

#include "heed/nn/layers.hpp"

namespace heed::nn {

/// How an `Embedding` starts and scales.
struct EmbeddingOptions {
  double init_std = 1;  ///< The deviation that weights start with.
  double scale = 1;  ///< Multiplies what is looked up, such as by sqrt(width). A tied head sees the weight without it.
};

/// A vector for each id.
template <Real T = float>
struct Embedding : MoveOnly {
  Tensor<T> weight;  ///< [count, width]
  double scale;      ///< Multiplies what is looked up.

  Embedding(Index count, Index width, const EmbeddingOptions& options = {})
      : weight(init::normal<T>({count, width}, options.init_std)), scale(options.scale) {}

  static void members(auto& self, auto&& visit) { visit("weight", self.weight); }

  /// [...] to [..., width].
  Tensor<T> operator()(const Tensor<Index>& ids) const {
    return scale == 1 ? embedding(ids, weight) : embedding(ids, weight) * scale;
  }
};

/// The fixed table [length, width] of "Attention Is All You Need": columns 2i and 2i + 1 are the sine and cosine of
/// position / 10000^(2i / width).
template <Real T = float>
Tensor<T> sinusoidal_positions(Index length, Index width) {
  return detail::generated<T>({length, width}, [width](Index i) {
    const Index position = i / width;
    const Index column = i % width;
    const double angle = static_cast<double>(position) /
                         std::pow(10000.0, static_cast<double>(column - column % 2) / static_cast<double>(width));
    return column % 2 == 0 ? std::sin(angle) : std::cos(angle);
  });
}

/// What a `PositionalEmbedding` has beside its sizes.
struct PositionalEmbeddingOptions {
  double dropout = 0;       ///< On the sum.
  double init_std = 1;      ///< The deviation that weights start with.
  double scale = 1;         ///< Multiplies the positions' vectors, not the input.
  bool sinusoidal = false;  ///< Uses `sinusoidal_positions`, which are not learned.
};

/// Adds a vector for its position to each token, then applies dropout.
template <Real T = float>
struct PositionalEmbedding {
  Embedding<T> table;  ///< A row for each position.
  Dropout dropout;     ///< On the sum.

  PositionalEmbedding(Index max_length, Index width, const PositionalEmbeddingOptions& options = {})
      : table(max_length, width, {.init_std = options.init_std, .scale = options.scale}), dropout(options.dropout) {
    if (options.sinusoidal) table.weight = sinusoidal_positions<T>(max_length, width);
  }

  static void members(auto& self, auto&& visit) {
    visit("", self.table);
    visit("dropout", self.dropout);
  }

  /// x is [..., length, width], and starts at position `first`.
  Tensor<T> operator()(const Tensor<T>& x, Index first = 0) const {
    require(x.dim() >= 2, "PositionalEmbedding: expected [..., length, width], got shape ", x.shape());
    require(first + x.size(-2) <= table.weight.size(0), "PositionalEmbedding: there are ", table.weight.size(0),
            " positions, got a length of ", first + x.size(-2));
    return (*this)(x, arange(first, first + x.size(-2)));
  }

  /// With a position for each token, such as `Padding::positions` gives for rows padded on the left.
  Tensor<T> operator()(const Tensor<T>& x, const Tensor<Index>& positions) const {
    return dropout(x + table(positions));
  }
};

}  // namespace heed::nn
