#pragma once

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
  /// BERT's and ALBERT's masked model with a `sentence_head`, or ELECTRA's [batch, length, 1]: was the token replaced?
  pretraining,
};

/// Whether a task's head is a few outputs for labels, and not one that pretraining makes.
inline bool has_labels(Task task) {
  return task == Task::classification || task == Task::tagging || task == Task::multiple_choice ||
         task == Task::question_answering;
}

/// out(dropout(norm(activation(dense(input_dropout(x * scale)))))), of which any part may be absent.
struct TaskHead {
  /// Which token stands for its sequence, if one does.
  enum class Pooling {
    none,   ///< Each token is scored.
    first,  ///< As in an encoder.
    last,   ///< As in a decoder.
  };

  Pooling pooling = Pooling::none;             ///< With `none`, it scores every token.
  double scale = 1;                            ///< Multiplies the input.
  nn::Dropout input_dropout{0};                ///< Before `dense`.
  std::optional<nn::Linear<float>> dense{};    ///< The first layer.
  Activation activation = Activation::none;    ///< After `dense`.
  std::optional<nn::LayerNorm<float>> norm{};  ///< After that.
  nn::Dropout dropout{0};                      ///< Before `out`.
  std::optional<nn::Linear<float>> out{};      ///< The last layer.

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

  /// [rows, width] to [rows, outputs].
  Tensor<float> operator()(const Tensor<float>& x) const { return out ? (*out)(transform(x)) : transform(x); }

  /// The cross-entropy of [rows, width] with a label for each row.
  Loss<float> loss(const Tensor<float>& x, const Tensor<Index>& labels) const {
    return last().loss(transform(x), labels);
  }

  /// The log-probability of each row's label.
  Tensor<float> log_probabilities(const Tensor<float>& x, const Tensor<Index>& labels) const {
    if (last().adapter) return -cross_entropy_per_label((*this)(x), labels);
    return -linear_cross_entropy_per_label(transform(x), last().weight, last().bias, labels);
  }

  /// The packed token that stands for each sequence, or none if the head reads them all.
  Tensor<Index> rows(const Padding& padding) const {
    if (pooling == Pooling::none) return {};
    std::vector<Index> chosen;
    for (const TokenRange range : padding.sequences().ranges) {
      require(range.count > 0, "TaskHead: each sequence must have a token, got none in row ", chosen.size());
      chosen.push_back(pooling == Pooling::first ? range.first : range.end() - 1);
    }
    return tensor(chosen);
  }

 private:
  const nn::Linear<float>& last() const {
    if (!out) fail("TaskHead: this model has no head to score with");
    return *out;
  }
};

}  // namespace heed
