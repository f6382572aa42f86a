#pragma once

// Encoders and decoders, on [batch, length, width]. Padding costs no work, and comes out as zeros.

#include "heed/nn/block.hpp"

namespace heed::nn {

/// `allowed` and `bias` are as in `AttentionOptions`.
template <Real T>
struct EncoderInputs {
  Padding padding{};                  ///< Which tokens are real.
  bool causal = false;                ///< Makes an encoder a decoder-only model.
  Tensor<bool> allowed{};             ///< True where a query may see a key.
  Tensor<T> bias{};                   ///< Added to the scores.
  KeyValueCache<T>* cache = nullptr;  ///< With one, the input continues what came before.
};

/// What a decoder takes beside its input and the memory.
template <Real T>
struct DecoderInputs {
  Padding padding{};                  ///< Which tokens are real.
  Padding memory_padding{};           ///< Which tokens of the memory are real.
  bool causal = true;                 ///< No query sees a later key.
  Tensor<bool> allowed{};             ///< True where a query may see a key.
  Tensor<T> bias{};                   ///< Added to the scores of self-attention.
  Tensor<bool> memory_allowed{};      ///< True where a query may see a token of the memory.
  KeyValueCache<T>* cache = nullptr;  ///< With one, the input continues what came before, and the memory is read once.
};

/// What a `Transformer` takes beside the source and the target.
template <Real T>
struct TransformerInputs {
  Padding source_padding{};       ///< Which tokens of the source are real.
  Padding target_padding{};       ///< And of the target.
  bool causal = true;             ///< In the decoder.
  Tensor<bool> source_allowed{};  ///< True where a query of the encoder may see a key.
  Tensor<bool> target_allowed{};  ///< And of the decoder.
  Tensor<bool> memory_allowed{};  ///< True where a query may see a token of the memory.
};

namespace detail {

/// Blocks in a row, and maybe a norm after them.
template <Real T, class Layer>
struct Stack : MoveOnly {
  std::vector<Layer> layers;
  std::optional<LayerNorm<T>> norm;
  RelativePositions<T> positions;
  bool recompute;

  Stack(Index count, const TransformerOptions& options);

  static void members(auto& self, auto&& visit) {
    visit("positions", self.positions);
    visit("layers", self.layers);
    visit("norm", self.norm);
  }

  Packed<T> forward(Packed<T> x, BlockContext<T> context, KeyValueCache<T>* cache = nullptr) const;

 private:
  Packed<T> run_layers(Packed<T> x, BlockContext<T> context, KeyValueCache<T>* cache) const;

  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

// These stand outside the class, so that they are not inline and `heed::compiled` can build them once.

template <Real T, class Layer>
Stack<T, Layer>::Stack(Index count, const TransformerOptions& options) : recompute(options.recompute) {
  require(count > 0, "Transformer: a stack needs at least one layer, got ", count);
  while (std::ssize(layers) < count) layers.emplace_back(options);
  if (options.final_norm) norm = Block<T>::make_norm(options);
}

template <Real T, class Layer>
Packed<T> Stack<T, Layer>::forward(Packed<T> x, BlockContext<T> context, KeyValueCache<T>* cache) const {
  require(cache == nullptr || context.weights == nullptr, "Transformer: attention weights cannot be had with a cache");
  const auto run = [&] { return run_layers(std::move(x), std::move(context), cache); };
  return cache ? cache->all_or_nothing(run) : run();
}

template <Real T, class Layer>
Packed<T> Stack<T, Layer>::run_layers(Packed<T> x, BlockContext<T> context, KeyValueCache<T>* cache) const {
  context.self.positions = positions(x.padding, cache ? cache->lengths() : std::vector<Index>());
  Tensor<Index> kept = std::exchange(context.kept, {});
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (i + 1 == layers.size() && !context.after_layer) std::swap(context.kept, kept);
    if (!recompute || cache != nullptr || context.weights != nullptr) {
      x = layers[i].forward(std::move(x), context, cache, i);
    } else {
      x.tokens = heed::recompute([x, context, layer = &layers[i], alive = std::weak_ptr(alive_)] {
        require(!alive.expired(), "the model must outlive backward");
        return layer->forward(x, context).tokens;
      });
    }
    if (context.after_layer) context.after_layer(i, x.tokens);
  }
  if (kept.defined()) x.tokens = index_select(x.tokens, 0, kept);
  return norm ? x.with((*norm)(x.tokens)) : x;
}

/// A stack's or a lone layer's result, unpacked.
template <class Body, class T>
Tensor<T> run(const Body& body, const Packed<T>& x, const BlockContext<T>& context, KeyValueCache<T>* cache) {
  const auto unpacked = [&] { return body.forward(x, context, cache).unpack(); };
  return cache ? cache->all_or_nothing(unpacked) : unpacked();
}

template <class Body, class T>
Tensor<T> encode(const char* op, const Body& body, const Tensor<T>& x, const EncoderInputs<T>& inputs) {
  return run(body, Packed<T>::of(op, x, inputs.padding),
             {.self = {.causal = inputs.causal, .allowed = inputs.allowed, .bias = inputs.bias}}, inputs.cache);
}

template <class Body, class T>
Tensor<T> decode(const char* op, const Body& body, const Tensor<T>& x, const Tensor<T>& memory,
                 const DecoderInputs<T>& inputs) {
  const bool memory_is_cached = inputs.cache != nullptr && !inputs.cache->layer(0).cross.empty();
  const BlockContext<T> context{{.causal = inputs.causal, .allowed = inputs.allowed, .bias = inputs.bias},
                                memory_is_cached ? Packed<T>() : Packed<T>::of(op, memory, inputs.memory_padding),
                                {.allowed = inputs.memory_allowed}};
  return run(body, Packed<T>::of(op, x, inputs.padding), context, inputs.cache);
}

}  // namespace detail

/// One block with self-attention and a feed-forward.
template <Real T = float>
struct TransformerEncoderLayer : Block<T> {
  TransformerEncoderLayer(const TransformerOptions& options) : Block<T>(options, false) {}

  /// On [batch, length, width].
  Tensor<T> operator()(const Tensor<T>& x, const EncoderInputs<T>& inputs = {}) const {
    return detail::encode("TransformerEncoderLayer", *this, x, inputs);
  }
};

/// One block with cross-attention too.
template <Real T = float>
struct TransformerDecoderLayer : Block<T> {
  TransformerDecoderLayer(const TransformerOptions& options) : Block<T>(options, true) {}

  /// Both are [batch, a length, width].
  Tensor<T> operator()(const Tensor<T>& x, const Tensor<T>& memory, const DecoderInputs<T>& inputs = {}) const {
    return detail::decode("TransformerDecoderLayer", *this, x, memory, inputs);
  }
};

HEED_PRECOMPILED_CLASS(detail::Stack<float, TransformerEncoderLayer<float>>);
HEED_PRECOMPILED_CLASS(detail::Stack<float, TransformerDecoderLayer<float>>);

/// `encoder_layers` layers, each with its own random weights.
template <Real T = float>
struct TransformerEncoder : detail::Stack<T, TransformerEncoderLayer<T>> {
  TransformerEncoder(const TransformerOptions& options) : TransformerEncoder::Stack(options.encoder_layers, options) {}

  /// On [batch, length, width].
  Tensor<T> operator()(const Tensor<T>& x, const EncoderInputs<T>& inputs = {}) const {
    return detail::encode("TransformerEncoder", *this, x, inputs);
  }
};

/// `decoder_layers` layers. It is causal unless told otherwise.
template <Real T = float>
struct TransformerDecoder : detail::Stack<T, TransformerDecoderLayer<T>> {
  TransformerDecoder(const TransformerOptions& options) : TransformerDecoder::Stack(options.decoder_layers, options) {}

  /// Both are [batch, a length, width].
  Tensor<T> operator()(const Tensor<T>& x, const Tensor<T>& memory, const DecoderInputs<T>& inputs = {}) const {
    return detail::decode("TransformerDecoder", *this, x, memory, inputs);
  }
};

/// An encoder and a decoder. As in PyTorch, embeddings and the head are not part of it.
template <Real T = float>
struct Transformer {
  TransformerEncoder<T> encoder;  ///< It turns the source into the memory.
  TransformerDecoder<T> decoder;  ///< It reads the target and the memory.

  Transformer(const TransformerOptions& options) : encoder(options), decoder(options) {}

  static void members(auto& self, auto&& visit) {
    visit("encoder", self.encoder);
    visit("decoder", self.decoder);
  }

  /// Both are [batch, a length, width]. The result has the target's shape.
  Tensor<T> operator()(const Tensor<T>& source, const Tensor<T>& target,
                       const TransformerInputs<T>& inputs = {}) const {
    const Packed<T> memory = encoder.forward(Packed<T>::of("Transformer", source, inputs.source_padding),
                                             {.self = {.allowed = inputs.source_allowed}});
    const BlockContext<T> context{
        {.causal = inputs.causal, .allowed = inputs.target_allowed}, memory, {.allowed = inputs.memory_allowed}};
    return decoder.forward(Packed<T>::of("Transformer", target, inputs.target_padding), context).unpack();
  }
};

}  // namespace heed::nn
