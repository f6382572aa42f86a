#pragma once

#include <utility>
#include <vector>

#include "heed/core/index.hpp"

namespace heed {

/// A text, or a pair of texts, as a model's input. Each list but `overflow` has one item for each token.
struct Encoding {
  std::vector<Index> ids{};  ///< The tokens.
  /// What BERT adds to its embeddings to tell two texts apart.
  std::vector<Index> type_ids{};
  /// The bytes `[begin, end)` of its own text that each token stands for, and `{0, 0}` for a token of no text.
  std::vector<std::pair<Index, Index>> offsets{};
  /// Which text each token comes from: 0, 1, or -1 for a special token that was put around them.
  std::vector<Index> sequence{};
  /// Which word of its own text each token is a part of, or -1.
  std::vector<Index> words{};
  /// The windows over what truncation cut off, each a whole input.
  std::vector<Encoding> overflow{};

  bool operator==(const Encoding&) const = default;
};

/// Which text of a pair loses its last tokens when the two are too long.
enum class Truncation {
  longest_first,  ///< The longer one, until they are equal, and then both.
  only_first,     ///< The first one. If that is not enough, it is an error.
  only_second,    ///< The second one, likewise.
};

/// How a text becomes a model's input.
struct PrepareOptions {
  /// Whether to add the tokens that the model expects around its input, such as `[CLS]` and `[SEP]`.
  bool add_special_tokens = true;
  /// Whether a special token that is typed in the text gives its id. Leave it off for text from strangers.
  bool match_special_tokens = false;
  /// The most tokens to give, special ones included, or 0 for no limit.
  Index max_length = 0;
  /// Where to cut.
  Truncation truncation = Truncation::longest_first;
  /// How many tokens each window of `overflow` shares with the one before it.
  Index stride = 0;
  /// Whether to fill `overflow`.
  bool overflow = false;
  /// Whether to fill `offsets` and `words`.
  bool offsets = false;
};

}  // namespace heed
