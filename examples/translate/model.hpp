#pragma once

// Two networks: a Transformer, and the pair of GRUs that it beats. Both heads share the target embedding's weight.

#include "heed/data.hpp"
#include "heed/generate.hpp"
#include "heed/heed.hpp"
#include "heed/io.hpp"

namespace translate {

namespace nn = heed::nn;
using heed::Index;

/// The ids that every vocabulary starts with.
enum Mark : Index { pad, unknown, start, end };

struct Config {
  bool recurrent = false;  ///< A `GruModel`, and not a `TransformerModel`.
  Index width = 0;
  Index hidden = 2048;  ///< Of the feed-forward, or of the GRUs.
  Index heads = 1;
  Index layers = 1;         ///< In the encoder, and as many in the decoder.
  Index max_tokens = 20;    ///< In a sentence, without its two marks.
  bool shared_bpe = false;  ///< One BPE for both languages. Otherwise each has its own lower-case words.
  Index source_vocabulary = 15'000;
  Index target_vocabulary = 15'000;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Config, recurrent, width, hidden, heads, layers, max_tokens, shared_bpe,
                                   source_vocabulary, target_vocabulary)

/// Small weights suit a head; scaled up, they suit the body too.
inline nn::EmbeddingOptions scaled(const Config& config) {
  return {.init_std = 0.02, .scale = std::sqrt(static_cast<double>(config.width))};
}

/// The two ends of either network.
struct Vocabularies {
  Config config;
  nn::Embedding<float> source{config.source_vocabulary, config.width, scaled(config)};
  nn::Embedding<float> target{config.target_vocabulary, config.width, scaled(config)};
  nn::Linear<float> head{config.width, config.target_vocabulary};
  bool training = true;

  explicit Vocabularies(const Config& sizes) : config(sizes) {
    if (config.shared_bpe) target.weight = source.weight;
    head.weight = target.weight;
  }

  static void members(auto& self, auto&& visit) {
    visit("source", self.source);
    visit("target", self.target);
    visit("head", self.head);
  }

  heed::Loss<float> score(const heed::Tensor<float>& hidden, const heed::Tensor<Index>& labels) const {
    return head.loss(hidden, labels, {.label_smoothing = training ? 0.1 : 0});
  }

  /// `step` takes each row's last token to a vector, and moves `state` on.
  std::vector<heed::Generated> search(const auto& step, auto& state, Index rows, Index beams) const {
    return heed::generate(
        [&](const heed::Tensor<Index>& last) { return head(step(target(last))); }, state,
        std::vector(heed::to_size(rows), std::vector<Index>{start}),
        {.max_new_tokens = config.max_tokens + 1, .end_ids = {end}, .suppressed_ids = {pad, start}, .beams = beams});
  }
};

struct TransformerModel : Vocabularies {
  nn::PositionalEmbedding<float> position{
      config.max_tokens + 2, config.width, {.init_std = 0.02, .scale = scaled(config).scale}};
  nn::Transformer<float> body{{.d_model = config.width,
                               .heads = config.heads,
                               .encoder_layers = config.layers,
                               .decoder_layers = config.layers,
                               .dim_feedforward = config.hidden,
                               .norm_first = true}};

  using Vocabularies::Vocabularies;

  static void members(auto& self, auto&& visit) {
    Vocabularies::members(self, visit);
    visit("position", self.position);
    visit("body", self.body);
  }

  heed::Loss<float> loss(const heed::PairBatch& batch) const {
    return score(body(position(source(batch.source)), position(target(batch.target)),
                      {.source_padding = batch.source_padding, .target_padding = batch.target_padding}),
                 batch.labels);
  }

  /// Encodes the sentences once, then decodes a token at a time.
  std::vector<heed::Generated> translate(const heed::PaddedIds& batch, Index beams) const {
    const auto memory = body.encoder(position(source(batch.ids)), {.padding = batch.padding});
    nn::KeyValueCache<float> cache;
    const auto step = [&](const heed::Tensor<float>& last) {
      return body.decoder(position(last, cache.length()), memory, {.memory_padding = batch.padding, .cache = &cache});
    };
    return search(step, cache, batch.ids.size(0), beams);
  }
};

/// It has no attention: the whole source sentence must fit into the decoder's first state.
struct GruModel : Vocabularies {
  nn::GRU<float> encoder{config.width, config.hidden, {.bidirectional = true}};
  nn::GRU<float> decoder{config.width, config.hidden};
  nn::Dropout dropout{0.2};
  nn::Sequential<float> narrow{dropout, nn::Linear<float>{config.hidden, config.width},
                               nn::LayerNorm<float>{config.width}};

  using Vocabularies::Vocabularies;

  static void members(auto& self, auto&& visit) {
    Vocabularies::members(self, visit);
    visit("encoder", self.encoder);
    visit("decoder", self.decoder);
    visit("dropout", self.dropout);
    visit("narrow", self.narrow);
  }

  /// The sum of the two directions' last states.
  nn::RecurrentState<float> encode(const heed::Tensor<Index>& ids, const heed::Padding& padding) const {
    return {sum(encoder(dropout(source(ids)), {.padding = padding}).state.hidden, 0, true)};
  }

  heed::Loss<float> loss(const heed::PairBatch& batch) const {
    const auto hidden =
        decoder(dropout(target(batch.target)), {batch.target_padding, encode(batch.source, batch.source_padding)})
            .output;
    return score(narrow(batch.target_padding.pack(hidden)), batch.target_padding.pack(batch.labels));
  }

  std::vector<heed::Generated> translate(const heed::PaddedIds& batch, Index beams) const {
    nn::RecurrentState<float> state = encode(batch.ids, batch.padding);
    const auto step = [&](const heed::Tensor<float>& last) {
      const nn::RecurrentResult<float> result = decoder(last, {.state = state});
      state = result.state;
      return narrow(result.output);
    };
    return search(step, state, batch.ids.size(0), beams);
  }
};

}  // namespace translate
