#pragma once

#include "heed/pretrained/tokenizer_files.hpp"
#include "heed/tune/pretraining/framing.hpp"
#include "heed/tune/pretraining/passages.hpp"

namespace heed {

/// Makes the sample of one passage. Another key gives other noise.
using Noise = std::function<Sample(const Passages&, Index passage, RandomKey)>;

namespace noise {

/// For `token_loss`, `replaced_token_loss` and `distilled_token_loss`.
inline Noise masking(const Tokenizer& tokenizer, const MaskingOptions& options = {}) {
  return
      [=, frame = Framing(tokenizer), mask = mask_id(tokenizer)](const Passages& passages, Index index, RandomKey key) {
        return mask_tokens(frame(flattened(passages[index])), mask, tokenizer.size(), key, options);
      };
}

/// For `token_loss` on a decoder. Each token is predicted, the first from `start_id`.
inline Noise next_tokens(Index start_id) {
  return [=](const Passages& passages, Index index, RandomKey) {
    const std::vector<Index> ids = flattened(passages[index]);
    Sample sample{.inputs = {{{start_id}}}, .labels = ids};
    sample.inputs[0].ids.insert(sample.inputs[0].ids.end(), ids.begin(), ids.end() - 1);
    return sample;
  };
}

/// What a pair's label tells.
enum class Pairs {
  next_sentence,   ///< Whether the second part is from elsewhere, as in BERT.
  sentence_order,  ///< Whether the parts are swapped, as in ALBERT.
};

/// For `masked_pair_loss`.
inline Noise masked_pairs(const Tokenizer& tokenizer, Pairs kind, const MaskingOptions& options = {}) {
  return
      [=, frame = Framing(tokenizer), mask = mask_id(tokenizer)](const Passages& passages, Index index, RandomKey key) {
        const SentencePair pair = kind == Pairs::next_sentence ? next_sentence_pair(passages, index, key.split(0))
                                                               : sentence_order_pair(passages[index], key.split(0));
        Sample sample = mask_tokens(pair.second.empty() ? frame(pair.first) : frame(pair.first, pair.second), mask,
                                    tokenizer.size(), key.split(1), options);
        sample.label = pair.label;
        return sample;
      };
}

/// For `seq2seq_loss`, with the sentinels <extra_id_0>, <extra_id_1> and so on.
inline Noise span_corruption(const Tokenizer& tokenizer, const SpanOptions& options = {}) {
  std::vector<Index> sentinels{tokenizer.id("<extra_id_0>")};
  while (const std::optional<Index> next = tokenizer.find(to_text("<extra_id_", sentinels.size(), '>')))
    sentinels.push_back(*next);
  return [=, frame = Framing(tokenizer)](const Passages& passages, Index index, RandomKey key) {
    const IdPair pair = corrupt_spans(flattened(passages[index]), sentinels, key, options);
    return Sample{.inputs = {frame(pair.source)}, .labels = frame(pair.target).ids};
  };
}

/// For `seq2seq_loss`.
inline Noise denoising(const Tokenizer& tokenizer, const DenoisingOptions& options = {}) {
  return
      [=, frame = Framing(tokenizer), mask = mask_id(tokenizer)](const Passages& passages, Index index, RandomKey key) {
        std::vector<Index> noisy = add_noise(passages[index], mask, key, options);
        noisy.resize(std::min(noisy.size(), to_size(passages.most_tokens())));  // Empty spans can make it longer.
        return Sample{.inputs = {frame(noisy)}, .labels = frame(flattened(passages[index])).ids};
      };
}

}  // namespace noise

/// Batches of passages, with new noise in each epoch. A passage's noise depends on the seed and the epoch alone.
class NoisyBatches {
 public:
  NoisyBatches(Passages passages, Noise noise, const BatchOptions& options = {})
      : passages_(std::move(passages)),
        noise_(std::move(noise)),
        key_(RandomKey{options.seed}.split(-1)),
        numbers_(numbered_batches(passages_.size(), options)) {}

  /// The batches in an epoch.
  Index size() const { return numbers_.size(); }
  /// How many examples a batch has.
  Index examples_in(Index index) const { return numbers_.examples_in(index); }

  /// One batch of an epoch, or a rank's share of it.
  std::vector<Sample> at(Index epoch, Index index, Share share = {}) {
    std::vector<Sample> samples;
    for (const Index passage : numbers_.at(epoch, index, share))
      samples.push_back(noise_(passages_, passage, key_.split(epoch).split(passage)));
    return samples;
  }

 private:
  Passages passages_;
  Noise noise_;
  RandomKey key_;
  Batches<Index, std::vector<Index>> numbers_;
};

}  // namespace heed
