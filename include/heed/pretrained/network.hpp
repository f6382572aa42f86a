#pragma once

// The one network that every family's checkpoints load into. A family decides which of its parts exist.

#include "heed/pretrained/input_convolution.hpp"
#include "heed/pretrained/task_head.hpp"

namespace heed {

/// The ids are [batch, length], and so are the type ids and the padding, where they are given.
struct ModelInputs {
  Tensor<Index> ids{};       ///< The tokens.
  Tensor<Index> type_ids{};  ///< Which text of a pair each is from.
  Padding padding{};         ///< Which tokens are real.
  /// For an encoder-decoder. Without them its decoder gets the start token, then the ids.
  Tensor<Index> decoder_ids{};
  Padding decoder_padding{};  ///< Which of those are real.
  /// If given, each attention adds its weights [batch, heads, queries, keys] here, in the order in which they run.
  std::vector<Tensor<float>>* attention = nullptr;
};

/// The packed tokens that have a label, and those labels.
struct LabelledRows {
  Tensor<Index> rows;    ///< Among the packed tokens.
  Tensor<Index> labels;  ///< One for each.

  /// From a label or `ignored_label` for each packed token.
  static LabelledRows of(const Tensor<Index>& all) {
    std::vector<Index> scored;
    for (Index row = 0; const Index label : all.to_vector()) {
      if (label != ignored_label) scored.push_back(row);
      ++row;
    }
    return {tensor(scored), index_select(all, 0, tensor(scored))};
  }
};

/// An embedding and a stack, which is causal in a decoder-only model; a decoder, if there is one; and a head.
struct Network {
  /// The second stack of an encoder-decoder.
  struct Decoder {
    nn::InputEmbedding<float> embedding;  ///< From ids to the stack's input.
    nn::TransformerDecoder<float> body;   ///< The blocks.
    Index start_id;                       ///< Its first token.
    nn::Dropout dropout{0};               ///< On the stack's result.

    static void members(auto& self, auto&& visit) {
      visit("embedding", self.embedding);
      visit("body", self.body);
      visit("dropout", self.dropout);
    }
  };

  nn::InputEmbedding<float> embedding;                    ///< From ids to the stack's input.
  nn::TransformerEncoder<float> body;                     ///< The blocks.
  bool causal = false;                                    ///< True in a decoder-only model.
  nn::Dropout dropout{0};                                 ///< On the stack's result.
  std::optional<detail::InputConvolution> convolution{};  ///< Only DeBERTa v2 has one.
  std::optional<Decoder> decoder{};                       ///< Only an encoder-decoder has one.
  TaskHead head{};                                        ///< From hidden states to the task's outputs.
  std::optional<TaskHead> sentence_head{};  ///< In pretraining, it tells whether a pair's second text follows.

  static void members(auto& self, auto&& visit) {
    visit("embedding", self.embedding);
    visit("body", self.body);
    visit("dropout", self.dropout);
    visit("convolution", self.convolution);
    visit("decoder", self.decoder);
    visit("head", self.head);
    visit("sentence_head", self.sentence_head);
  }

  /// That of the hidden states.
  Index width() const { return body.layers[0].feed_forward_norm.weight.size(0); }

  /// The first stack's result. With a cache, the ids continue what it has seen. If packed tokens are `kept`, it has
  /// those alone, which saves work.
  nn::Packed<float> encode(const ModelInputs& inputs, nn::KeyValueCache<float>* cache = nullptr,
                           const Tensor<Index>& kept = {}) const {
    const nn::Packed<float> x = embed(embedding, inputs.ids, inputs.type_ids, inputs.padding, cache);
    const auto convolve = [&](std::size_t depth, Tensor<float>& result) {
      if (convolution && depth == 0) result = (*convolution)(x, result);
    };
    nn::BlockContext<float> context{.self = {.causal = causal}, .weights = inputs.attention, .kept = kept};
    if (convolution) context.after_layer = convolve;
    return x.with(dropout(body.forward(x, context, cache).tokens));
  }

  /// The decoder's result. With a cache, the memory is needed only the first time.
  nn::Packed<float> decode(const ModelInputs& inputs, const nn::Packed<float>& memory,
                           nn::KeyValueCache<float>* cache = nullptr, const Tensor<Index>& kept = {}) const {
    if (!decoder) fail("Network: this model has no decoder");
    const nn::Packed<float> x = embed(decoder->embedding, inputs.decoder_ids, {}, inputs.decoder_padding, cache);
    const nn::BlockContext<float> context{
        .self = {.causal = true}, .memory = memory, .weights = inputs.attention, .kept = kept};
    return x.with(decoder->dropout(decoder->body.forward(x, context, cache).tokens));
  }

  /// The last stack's result, or its `kept` tokens.
  nn::Packed<float> hidden(ModelInputs inputs, const Tensor<Index>& kept = {}) const {
    if (!decoder) return encode(inputs, nullptr, kept);
    const nn::Packed<float> encoded = encode(inputs);
    if (!inputs.decoder_ids.defined()) {
      inputs.decoder_padding = encoded.padding;
      inputs.decoder_ids = after_start(inputs.ids, encoded.padding, decoder->start_id);
    }
    return decode(inputs, encoded, nullptr, kept);
  }

  /// That of the last stack.
  Padding last_padding(const ModelInputs& inputs) const {
    return decoder && inputs.decoder_ids.defined() ? fitted(inputs.decoder_ids, inputs.decoder_padding)
                                                   : fitted(inputs.ids, inputs.padding);
  }

  /// What the head reads: all the packed tokens, or one for each sequence.
  Tensor<float> features(const ModelInputs& inputs) const {
    return hidden(inputs, head.rows(last_padding(inputs))).tokens;
  }

  /// What the head gives; see `Task`. Padding comes out as zeros.
  Tensor<float> operator()(const ModelInputs& inputs) const {
    const Tensor<float> result = head(features(inputs));
    return head.pooling == TaskHead::Pooling::none ? last_padding(inputs).unpack(result) : result;
  }

  /// The cross-entropy of a head that scores each token or each sequence, with a label for each or `ignored_label`.
  /// The labels are not shifted here.
  Loss<float> loss(const ModelInputs& inputs, const Tensor<Index>& labels) const {
    if (head.pooling != TaskHead::Pooling::none) return head.loss(features(inputs), labels);
    const LabelledRows scored = LabelledRows::of(last_padding(inputs).pack(labels));
    return head.loss(hidden(inputs, scored.rows).tokens, scored.labels);
  }

 private:
  static Padding fitted(const Tensor<Index>& ids, const Padding& given) {
    require(ids.defined() && ids.dim() == 2, "Network: the ids must be [batch, length], got shape ",
            ids.defined() ? ids.shape() : Shape());
    return given.fitted("Network", ids.shape());
  }

  static nn::Packed<float> embed(const nn::InputEmbedding<float>& table, const Tensor<Index>& ids,
                                 const Tensor<Index>& type_ids, const Padding& given,
                                 const nn::KeyValueCache<float>* cache) {
    const Padding padding = fitted(ids, given);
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
