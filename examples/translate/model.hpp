#pragma once

// The network: embeddings, a Transformer, and a head that shares the target embedding's weight.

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
  Index width = 0;
  Index heads = 0;
  Index layers = 0;         ///< In the encoder, and as many in the decoder.
  Index max_tokens = 0;     ///< In a sentence, without its two marks.
  bool shared_bpe = false;  ///< One BPE for both languages. Otherwise each has its own lower-case words.
  Index source_vocabulary = 0;
  Index target_vocabulary = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Config, width, heads, layers, max_tokens, shared_bpe, source_vocabulary,
                                   target_vocabulary)

struct Model {
  Config config;
  // Small weights suit the head; scaled up, they suit the body too.
  double scale = std::sqrt(static_cast<double>(config.width));
  nn::Embedding<float> source{config.source_vocabulary, config.width, {.init_std = 0.02, .scale = scale}};
  nn::Embedding<float> target{config.target_vocabulary, config.width, {.init_std = 0.02, .scale = scale}};
  nn::PositionalEmbedding<float> position{config.max_tokens + 2, config.width, {.init_std = 0.02, .scale = scale}};
  nn::Transformer<float> body{{.d_model = config.width,
                               .heads = config.heads,
                               .encoder_layers = config.layers,
                               .decoder_layers = config.layers,
                               .norm_first = true}};
  nn::Linear<float> head{config.width, config.target_vocabulary};
  bool training = true;

  explicit Model(const Config& sizes) : config(sizes) {
    if (config.shared_bpe) target.weight = source.weight;
    head.weight = target.weight;
  }

  static void members(auto& self, auto&& visit) {
    visit("source", self.source);
    visit("target", self.target);
    visit("position", self.position);
    visit("body", self.body);
    visit("head", self.head);
  }

  heed::Loss<float> loss(const heed::PairBatch& batch) const {
    const auto hidden = body(position(source(batch.source)), position(target(batch.target)),
                             {.source_padding = batch.source_padding, .target_padding = batch.target_padding});
    return heed::linear_cross_entropy(hidden, head.weight, head.bias, batch.labels,
                                      {.label_smoothing = training ? 0.1 : 0});
  }

  /// Encodes a batch of sentences once, then decodes a token at a time.
  std::vector<heed::Generated> translate(std::span<const std::vector<Index>> sentences, Index beams) const {
    const auto guard = heed::no_grad();
    const heed::PaddedIds batch = heed::pad_sequences(sentences);
    const auto memory = body.encoder(position(source(batch.ids)), {.padding = batch.padding});
    nn::KeyValueCache<float> cache;
    const auto step = [&](const heed::Tensor<Index>& last) {
      return head(body.decoder(position(target(last), cache.length()), memory,
                               {.memory_padding = batch.padding, .cache = &cache}));
    };
    return heed::generate(
        step, cache, std::vector<Index>(sentences.size(), start),
        {.max_new_tokens = config.max_tokens + 1, .end_ids = {end}, .suppressed_ids = {pad, start}, .beams = beams});
  }
};

}  // namespace translate
