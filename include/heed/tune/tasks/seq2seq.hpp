#pragma once

#include "heed/data/pairs.hpp"
#include "heed/train/bleu.hpp"
#include "heed/tune/tasks/task.hpp"

namespace heed::tasks {

/// A text for a text, with an encoder-decoder, from the columns `text` and `label`, or `source` and `target`.
struct Seq2Seq : TaskOptions {
  /// One row of the data.
  using Example = TextPair;
  /// Some of those.
  using Examples = std::span<const Example>;
  /// What is tuned.
  using Model = TextModel;

  /// The examples of a table.
  std::vector<Example> read(const Table& table) const {
    auto sources = table.texts(detail::column(table, text, {"text", "source", "input"}));
    auto targets = table.texts(detail::column(table, label, {"label", "target", "output", "summary"}));
    std::vector<Example> examples(sources.size());
    for (std::size_t row = 0; row < sources.size(); ++row)
      examples[row] = {std::move(sources[row]), std::move(targets[row])};
    return examples;
  }

  /// A model with the head that the examples need.
  static Model load(const std::string& name, Examples, LoadOptions options = {}) {
    options.task = Task::seq2seq_lm;
    return Model::load(name, options);
  }

  /// The examples as `loss` takes them.
  std::vector<Sample> encode(const Model& model, Examples examples) const {
    const PrepareOptions options{.max_length = limit(model)};
    auto targets = model.tokenizer.prepare_batch(each(examples, &Example::target), options);
    std::vector<Sample> samples;
    for (Encoding& source : model.tokenizer.prepare_batch(each(examples, &Example::source), options))
      samples.push_back({.inputs = {std::move(source)}, .labels = std::move(targets[samples.size()].ids)});
    return samples;
  }

  /// The objective.
  static Loss<float> loss(const Model& model, Samples samples) { return seq2seq_loss(model.model, samples); }

  /// `loss` and `accuracy` of the next token, and the `bleu` of greedy outputs, from 0 to 100.
  Json evaluate(const Model& model, Examples examples) const {
    GenerateOptions options = model.model.generation_defaults();
    options.beams = 1;
    options.min_new_tokens = 0;
    std::vector<std::string> outputs;
    for (const std::vector<Sample>& batch : batches_of(encode(model, examples))) {
      std::vector<std::vector<Index>> sources;
      options.max_new_tokens = 8;
      for (const Sample& sample : batch) {
        sources.push_back(sample.inputs[0].ids);
        options.max_new_tokens = std::max(options.max_new_tokens, 2 * std::ssize(sample.labels));
      }
      for (const Generated& output : model.model.generate(sources, options))
        outputs.push_back(model.tokenizer.decode(output.tokens));
    }
    Json figures = detail::loss_figures(*this, model, examples);
    figures["bleu"] = corpus_bleu(outputs, each(examples, &Example::target));
    return figures;
  }

  /// The figure that picks the best model.
  static const char* metric(Examples) { return "loss"; }
};

}  // namespace heed::tasks
