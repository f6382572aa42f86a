#pragma once

#include "heed/nn/embedding.hpp"

namespace heed::nn {

/// All that may stand before a stack: the sum of vectors for the token, its position and its type, a norm, and a
/// projection where the vectors are narrower than the stack. Only the tokens are needed.
template <Real T = float>
struct InputEmbedding {
  Embedding<T> tokens;                      ///< A row for each id.
  std::optional<Embedding<T>> positions{};  ///< A row for each place.
  Index first_position = 0;                 ///< The row of a sequence's first token.
  std::optional<Embedding<T>> types{};      ///< A row for each text of a pair.
  std::optional<LayerNorm<T>> norm{};       ///< Of the sum.
  Dropout dropout{0};                       ///< After the norm.
  std::optional<Linear<T>> projection{};    ///< To the stack's width.
  bool project_first = false;               ///< Before the norm, and not after the dropout.

  static void members(auto& self, auto&& visit) {
    visit("tokens", self.tokens);
    visit("positions", self.positions);
    visit("types", self.types);
    visit("norm", self.norm);
    visit("dropout", self.dropout);
    visit("projection", self.projection);
  }

  /// The most tokens in a sequence, if the positions set a limit.
  std::optional<Index> max_length() const {
    return positions ? std::optional(positions->weight.size(0) - first_position) : std::nullopt;
  }

  /// Ids, places from 0 and type ids, of one shape [...], to [..., width]. Without type ids, all are 0.
  Tensor<T> operator()(const Tensor<Index>& ids, const Tensor<Index>& places,
                       const Tensor<Index>& type_ids = {}) const {
    Tensor<T> x = tokens(ids);
    if (types) x = x + (*types)(type_ids.defined() ? type_ids : zeros<Index>({}));
    if (positions) {
      const Index length = places.numel() > 0 ? amax(places).item() + 1 : 0;
      const Index limit = positions->weight.size(0) - first_position;
      require(length <= limit, "InputEmbedding: there are ", limit, " positions, got a length of ", length);
      x = x + (*positions)(places + first_position);
    }
    if (projection && project_first) x = (*projection)(x);
    x = dropout(norm ? (*norm)(x) : x);
    return projection && !project_first ? (*projection)(x) : x;
  }
};

}  // namespace heed::nn
