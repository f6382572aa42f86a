#pragma once

// The ways in which pretraining damages a text. Each depends on its key alone.

#include "heed/tune/sample.hpp"

namespace heed {

/// Sentences as ids.
using Passage = std::vector<std::vector<Index>>;

/// The sentences, end to end.
inline std::vector<Index> flattened(std::span<const std::vector<Index>> sentences) {
  std::vector<Index> ids;
  for (const std::vector<Index>& sentence : sentences) ids.insert(ids.end(), sentence.begin(), sentence.end());
  return ids;
}

/// Of `mask_tokens`. The defaults are BERT's.
struct MaskingOptions {
  double share = 0.15;  ///< Of the tokens are scored.
  double masked = 0.8;  ///< Of those become the mask,
  double random = 0.1;  ///< and this many any token. The others stay.
};

/// BERT's masking. The special tokens around the texts take no part.
inline Sample mask_tokens(Encoding input, Index mask_id, Index vocabulary, RandomKey key,
                          const MaskingOptions& options = {}) {
  std::vector<Index> labels(input.ids.size(), ignored_label);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const RandomKey own = key.split(static_cast<Index>(i));
    if ((i < input.sequence.size() && input.sequence[i] < 0) || own.uniform(0) >= options.share) continue;
    labels[i] = input.ids[i];
    if (own.uniform(1) < options.masked + options.random)
      input.ids[i] = own.uniform(1) < options.masked ? mask_id : own.below(vocabulary, 2);
  }
  return {.inputs = {std::move(input)}, .labels = std::move(labels)};
}

namespace detail {

/// `parts` positive sizes that add up to `total`, each such split as likely as any other.
inline std::vector<Index> random_sizes(Index total, Index parts, RandomKey key) {
  std::vector<Index> ends = key.permutation(total - 1);
  ends.resize(to_size(parts - 1));
  ends.push_back(total - 1);
  std::ranges::sort(ends);
  std::adjacent_difference(ends.begin(), ends.end(), ends.begin());
  ++ends[0];
  return ends;
}

/// The count at which the Poisson distribution passes `draw`, which is uniform from 0 to 1.
inline Index poisson(double mean, double draw) {
  Index count = 0;
  for (double chance = std::exp(-mean); (draw -= chance) > 0 && chance > 0;)
    chance *= mean / static_cast<double>(++count);
  return count;
}

}  // namespace detail

/// Of `corrupt_spans`. The defaults are T5's.
struct SpanOptions {
  double share = 0.15;     ///< Of the tokens are taken out,
  double mean_length = 3;  ///< in spans of this length.
};

/// T5's span corruption. The source has a sentinel in place of each span, and the target each sentinel and its span.
inline IdPair corrupt_spans(std::span<const Index> ids, std::span<const Index> sentinels, RandomKey key,
                            const SpanOptions& options = {}) {
  require(!ids.empty() && !sentinels.empty(), "corrupt_spans: there must be tokens and sentinels, got ", ids.size(),
          " and ", sentinels.size());
  const Index length = std::ssize(ids);
  const Index noise = std::clamp<Index>(std::llround(options.share * static_cast<double>(length)), 1, length);
  const Index spans = std::clamp<Index>(std::llround(static_cast<double>(noise) / options.mean_length), 1,
                                        std::min({noise, length - noise + 1, std::ssize(sentinels)}));
  // Spans do not touch, but the first and the last gap may be empty: each is counted one longer than it is.
  std::vector<Index> gaps = detail::random_sizes(length - noise + 2, spans + 1, key.split(0));
  --gaps.front();
  IdPair pair;
  auto next = ids.begin();
  const auto move = [&](Index count, std::vector<Index>& to) {
    to.insert(to.end(), next, next + count);
    next += count;
  };
  for (std::size_t span = 0; const Index size : detail::random_sizes(noise, spans, key.split(1))) {
    move(gaps[span], pair.source);
    pair.source.push_back(sentinels[span]);
    pair.target.push_back(sentinels[span++]);
    move(size, pair.target);
  }
  move(ids.end() - next, pair.source);
  return pair;
}

/// BART's kinds of noise. The defaults are what it was trained with.
struct DenoisingOptions {
  double mask = 0;      ///< The share of tokens that each become the mask.
  double deletion = 0;  ///< The share that are left out.
  double infill = 0.3;  ///< The share in spans of Poisson(3) tokens that become one mask. An empty span adds one.
  bool shuffle = true;  ///< Whether the sentences come in any order.
  bool rotate = false;  ///< Whether the text starts at any of its tokens, and wraps around.
};

/// A passage as BART's encoder gets it.
inline std::vector<Index> add_noise(const Passage& passage, Index mask_id, RandomKey key,
                                    const DenoisingOptions& options = {}) {
  require(options.mask >= 0 && options.deletion >= 0 && options.infill >= 0 &&
              options.mask + options.deletion + options.infill < 1,
          "add_noise: the shares must not be negative, and must leave some tokens, got ", options.mask, ", ",
          options.deletion, " and ", options.infill);
  Passage ordered = passage;
  if (options.shuffle) {
    for (std::size_t i = 0; const Index from : key.split(0).permutation(std::ssize(passage)))
      ordered[i++] = passage[to_size(from)];
  }
  const std::vector<Index> ids = flattened(ordered);

  // A step starts a span, of 3 tokens on average, or takes one token. These odds give each kind its share of the
  // tokens.
  constexpr double mean_span = 3;
  const double span_chance = options.infill / (options.infill + mean_span * (1 - options.infill));
  std::vector<Index> noisy;
  for (std::size_t next = 0, step = 0; next < ids.size(); ++step) {
    const RandomKey own = key.split(1).split(static_cast<Index>(step));
    const double kind = own.uniform(1) * (1 - options.infill);
    if (own.uniform(0) < span_chance) {
      noisy.push_back(mask_id);
      next += to_size(detail::poisson(mean_span, own.uniform(2)));
    } else if (const Index id = ids[next++]; kind >= options.deletion) {
      noisy.push_back(kind < options.deletion + options.mask ? mask_id : id);
    }
  }
  if (options.rotate && !noisy.empty())
    std::ranges::rotate(noisy, noisy.begin() + key.split(2).below(std::ssize(noisy), 0));
  return noisy;
}

}  // namespace heed
