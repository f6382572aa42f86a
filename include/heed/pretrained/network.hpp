#pragma once

// The one network that every family's checkpoints load into. A family decides which of its parts exist.

#include "heed/nn.hpp"

namespace heed {

/// What a model's head gives. The names are those of transformers' `AutoModelFor...` classes.
enum class Task {
  features,            ///< No head: [batch, length, width].
  causal_lm,           ///< [batch, length, vocabulary]
  masked_lm,           ///< [batch, length, vocabulary]
  seq2seq_lm,          ///< [batch, decoder length, vocabulary]
  classification,      ///< [batch, labels], for a text or a pair.
  tagging,             ///< [batch, length, labels]
  multiple_choice,     ///< [batch, 1], with a row for each choice.
  question_answering,  ///< [batch, length, 2]: where the answer starts, and where it ends.
};

/// The ids are [batch, length], and so are the type ids and the padding, where they are given.
struct ModelInputs {
  Tensor<Index> ids{};
  Tensor<Index> type_ids{};
  Padding padding{};
  /// For an encoder-decoder. Without them its decoder gets the start token, then the ids.
  Tensor<Index> decoder_ids{};
  Padding decoder_padding{};
  /// If given, each attention adds its weights [batch, heads, queries, keys] here, in the order in which they run.
  std::vector<Tensor<float>>* attention = nullptr;
};

/// out(dropout(norm(activation(dense(input_dropout(x * scale)))))), of which any part may be absent.
struct TaskHead {
  /// Which token stands for its sequence, if one does.
  enum class Pooling { none, first, last } pooling = Pooling::none;
  double scale = 1;
  nn::Dropout input_dropout{0};
  std::optional<nn::Linear<float>> dense{};
  Activation activation = Activation::none;
  std::optional<nn::LayerNorm<float>> norm{};
  nn::Dropout dropout{0};
  std::optional<nn::Linear<float>> out{};

  static void members(auto& self, auto&& visit) {
    visit("input_dropout", self.input_dropout);
    visit("dense", self.dense);
    visit("norm", self.norm);
    visit("dropout", self.dropout);
    visit("out", self.out);
  }

  /// All but `out`, on [rows, width].
  Tensor<float> transform(Tensor<float> x) const {
    x = input_dropout(scale == 1 ? x : x * scale);
    if (dense) x = (*dense)(x, {.activation = activation});
    return dropout(norm ? (*norm)(x) : x);
  }

  Tensor<float> operator()(const Tensor<float>& x) const { return out ? (*out)(transform(x)) : transform(x); }

  /// The rows that the head reads: all the packed tokens, or one for each sequence.
  Tensor<float> pool(const nn::Packed<float>& hidden) const {
    if (pooling == Pooling::none) return hidden.tokens;
    std::vector<Index> rows;
    for (const TokenRange range : hidden.padding.sequences().ranges) {
      require(range.count > 0, "TaskHead: each sequence must have a token, got none in row ", rows.size());
      rows.push_back(pooling == Pooling::first ? range.first : range.end() - 1);
    }
    return index_select(hidden.tokens, 0, tensor(rows));
  }
};

/// DeBERTa v2's convolution over the embeddings, which joins the result of the first layer.
struct InputConvolution {
  Tensor<float> weight;  ///< [out, in, taps]
  Tensor<float> bias;
  Activation activation;
  nn::Dropout dropout;
  nn::LayerNorm<float> norm;

  static void members(auto& self, auto&& visit) {
    visit("weight", self.weight);
    visit("bias", self.bias);
    visit("dropout", self.dropout);
    visit("norm", self.norm);
  }

  Tensor<float> operator()(const nn::Packed<float>& input, const Tensor<float>& residual) const {
    const Index taps = weight.size(2);
    const Tensor<float> x = input.unpack();
    const Tensor<float> margin = zeros({x.size(0), taps / 2, x.size(2)});
    const Tensor<float> wide = cat({margin, x, margin}, 1);
    std::vector<Tensor<float>> shifted(to_size(taps));
    for (Index tap = 0; tap < taps; ++tap) shifted[to_size(tap)] = wide.slice(1, tap, tap + x.size(1));
    const Tensor<float> mixed = linear(input.padding.pack(stack(shifted, 3)).flatten(1), weight.flatten(1), bias);
    return norm(apply_tail(dropout(mixed), {.activation = activation, .residual = residual}));
  }
};

/// An embedding and a stack, which is causal in a decoder-only model; a decoder, if there is one; and a head.
struct Network {
  struct Decoder {
    nn::InputEmbedding<float> embedding;
    nn::TransformerDecoder<float> body;
    Index start_id;
    nn::Dropout dropout{0};

    static void members(auto& self, auto&& visit) {
      visit("embedding", self.embedding);
      visit("body", self.body);
      visit("dropout", self.dropout);
    }
  };

  nn::InputEmbedding<float> embedding;
  nn::TransformerEncoder<float> body;
  bool causal = false;
  nn::Dropout dropout{0};  ///< On the stack's result.
  std::optional<InputConvolution> convolution{};
  std::optional<Decoder> decoder{};
  TaskHead head{};

  static void members(auto& self, auto&& visit) {
    visit("embedding", self.embedding);
    visit("body", self.body);
    visit("dropout", self.dropout);
    visit("convolution", self.convolution);
    visit("decoder", self.decoder);
    visit("head", self.head);
  }

  /// The first stack's result. With a cache, the ids continue what it has seen.
  nn::Packed<float> encode(const ModelInputs& inputs, nn::KeyValueCache<float>* cache = nullptr) const {
    const nn::Packed<float> x = embed(embedding, inputs.ids, inputs.type_ids, inputs.padding, cache);
    const auto convolve = [&](std::size_t depth, Tensor<float>& result) {
      if (convolution && depth == 0) result = (*convolution)(x, result);
    };
    const nn::BlockContext<float> context{
        .self = {.causal = causal}, .weights = inputs.attention, .after_layer = convolve};
    return x.with(dropout(body.forward(x, context, cache).tokens));
  }

  /// The decoder's result. With a cache, the memory is needed only the first time.
  nn::Packed<float> decode(const ModelInputs& inputs, const nn::Packed<float>& memory,
                           nn::KeyValueCache<float>* cache = nullptr) const {
    if (!decoder) fail("Network: this model has no decoder");
    const nn::Packed<float> x = embed(decoder->embedding, inputs.decoder_ids, {}, inputs.decoder_padding, cache);
    const nn::BlockContext<float> context{.self = {.causal = true}, .memory = memory, .weights = inputs.attention};
    return x.with(decoder->dropout(decoder->body.forward(x, context, cache).tokens));
  }

  /// The last stack's result.
  nn::Packed<float> hidden(ModelInputs inputs) const {
    nn::Packed<float> encoded = encode(inputs);
    if (!decoder) return encoded;
    if (!inputs.decoder_ids.defined()) {
      inputs.decoder_padding = encoded.padding;
      inputs.decoder_ids = after_start(inputs.ids, encoded.padding, decoder->start_id);
    }
    return decode(inputs, encoded);
  }

  /// What the head gives; see `Task`. Padding comes out as zeros.
  Tensor<float> operator()(const ModelInputs& inputs) const {
    const nn::Packed<float> last = hidden(inputs);
    const Tensor<float> result = head(head.pool(last));
    return head.pooling == TaskHead::Pooling::none ? last.padding.unpack(result) : result;
  }

  /// The cross-entropy of a head that scores each token or each sequence, with a label for each or `ignored_label`.
  /// The labels are not shifted here.
  Loss<float> loss(const ModelInputs& inputs, const Tensor<Index>& labels) const {
    if (!head.out) fail("Network::loss: this model has no head");
    const nn::Packed<float> last = hidden(inputs);
    return linear_cross_entropy(head.transform(head.pool(last)), head.out->weight, head.out->bias,
                                head.pooling == TaskHead::Pooling::none ? last.padding.pack(labels) : labels);
  }

 private:
  static nn::Packed<float> embed(const nn::InputEmbedding<float>& table, const Tensor<Index>& ids,
                                 const Tensor<Index>& type_ids, const Padding& given,
                                 const nn::KeyValueCache<float>* cache) {
    require(ids.defined() && ids.dim() == 2, "Network: the ids must be [batch, length], got shape ",
            ids.defined() ? ids.shape() : Shape());
    const Padding padding = given.fitted("Network", ids.shape());
    const Tensor<Index> places = padding.sequences().counts(cache ? cache->lengths() : std::vector<Index>());
    return {table(padding.pack(ids), places, type_ids.defined() ? padding.pack(type_ids) : type_ids), padding};
  }

  static Tensor<Index> after_start(const Tensor<Index>& ids, const Padding& padding, Index start_id) {
    const Tensor<Index> tokens = padding.pack(ids);
    const Tensor<Index> before = index_select(tokens, 0, maximum(arange(tokens.numel()) - 1, 0));
    return padding.unpack(where(padding.sequences().counts() == 0, start_id, before));
  }
};

}  // namespace heed
