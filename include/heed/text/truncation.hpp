#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/text/encoding.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

/// How many tokens each of one or two texts keeps, so that they fit in `max_length` with the special tokens.
inline std::vector<Index> kept_lengths(std::vector<Index> lengths, Index special_count, const PrepareOptions& options) {
  if (options.max_length == 0) return lengths;
  const Index room = options.max_length - special_count;
  require(room >= 0, "prepare: max_length must be 0 or hold the ", special_count, " special tokens, got ",
          options.max_length);
  const bool is_pair = lengths.size() == 2;
  const Index excess = lengths[0] + (is_pair ? lengths[1] : 0) - room;
  if (excess <= 0) return lengths;
  if (options.truncation == Truncation::longest_first) {
    if (!is_pair) return {room};
    const std::size_t shorter = lengths[0] <= lengths[1] ? 0 : 1;
    lengths[shorter] = std::min(lengths[shorter], room / 2);
    lengths[1 - shorter] = room - lengths[shorter];
    return lengths;
  }
  const std::size_t cut = options.truncation == Truncation::only_first ? 0 : 1;
  require(cut < lengths.size(), "prepare: Truncation::only_second needs a pair, got one text");
  require(lengths[cut] > excess, "prepare: the text to cut must have more than the ", excess,
          " tokens that exceed max_length, got ", lengths[cut]);
  lengths[cut] -= excess;
  return lengths;
}

/// The first `kept` of a text's tokens and, with `overflow`, further windows of that size up to its end.
inline std::vector<Range> token_windows(Index length, Index kept, const PrepareOptions& options) {
  std::vector<Range> windows = {{0, to_size(kept)}};
  if (!options.overflow || kept == length) return windows;
  require(0 <= options.stride && options.stride < kept, "prepare: stride must be 0 or more, and below the ", kept,
          " tokens of a window, got ", options.stride);
  while (windows.back().end < to_size(length)) {
    const std::size_t begin = windows.back().end - to_size(options.stride);
    windows.push_back({begin, std::min(begin + to_size(kept), to_size(length))});
  }
  return windows;
}

}  // namespace heed::detail
