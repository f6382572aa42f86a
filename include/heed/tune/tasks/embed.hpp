#pragma once

#include "heed/tune/tasks/regress.hpp"

namespace heed::tasks {

/// Vectors whose cosine tells how alike two texts are, from the columns `text`, `text2` and `score`.
struct Embed : TaskOptions {
  /// One row of the data.
  using Example = ScoredText;
  /// Some of those.
  using Examples = std::span<const Example>;
  /// What is tuned.
  using Model = SentenceEncoder;

  /// Learns to tell each pair from the batch's other texts, and needs no scores. If there are any, it trains on the
  /// pairs that have at least 0.8 of the highest.
  bool contrastive = false;

  /// The examples of a table.
  std::vector<Example> read(const Table& table) const {
    std::vector<Example> examples = detail::read_texts<Example>(table, *this, true);
    const std::string scores = detail::column(table, label, {"score", "label"}, "");
    require(contrastive || !scores.empty(), table.path().string(),
            ": the cosine loss needs a column \"score\"; name another, or use the contrastive loss");
    for (std::size_t row = 0;
         const double score : scores.empty() ? std::vector(examples.size(), 1.0) : table.numbers(scores))
      examples[row++].score = score;
    return examples;
  }

  /// A model with the head that the examples need.
  static Model load(const std::string& name, Examples, const LoadOptions& options = {}) {
    return Model::load(name, options);
  }

  /// The most tokens in an input.
  Index limit(const Model& model) const {
    return max_length > 0 || model.max_length == 0 ? TaskOptions::limit(model) : model.max_length;
  }

  /// Scores that go beyond 1, such as from 0 to 5, are divided by the highest.
  std::vector<Sample> encode(const Model& model, Examples examples) const {
    const double top = highest(examples);
    std::vector<Sample> samples = pairs(model, examples);
    for (std::size_t i = 0; i < samples.size(); ++i)
      samples[i].scores = {static_cast<float>(examples[i].score / std::max(top, 1.0))};
    if (contrastive)
      std::erase_if(samples, [&](const Sample& pair) { return pair.scores[0] < 0.8 * std::min(top, 1.0); });
    return samples;
  }

  /// The objective.
  Loss<float> loss(const Model& model, Samples samples) const {
    return contrastive ? contrastive_loss(model, samples) : cosine_loss(model, samples);
  }

  /// `spearman` and the cosines' squared error as `loss`; or without scores, the contrastive `loss` and its `accuracy`
  /// among 32 texts.
  Json evaluate(const Model& model, Examples examples) const {
    if (!has_scores(examples)) return detail::loss_figures(*this, model, examples);
    const auto guard = no_grad();
    std::vector<Tensor<float>> parts;
    for (const std::vector<Sample>& batch : batches_of(pairs(model, examples))) {
      const auto [first, second] = detail::vector_pairs(model, batch);
      parts.push_back(detail::cosines(first, second));
    }
    const Tensor<double> cosines = cat(parts).to<double>();
    const std::vector<double> scores = each(examples, &Example::score);
    return {{"loss", mse_loss(cosines, tensor(scores) / std::max(highest(examples), 1.0)).item()},
            {"spearman", spearman(cosines.span(), scores)}};
  }

  /// The figure that picks the best model.
  static const char* metric(Examples examples) { return has_scores(examples) ? "spearman" : "loss"; }

 private:
  static double highest(Examples examples) {
    return examples.empty() ? 1 : std::ranges::max_element(examples, {}, &Example::score)->score;
  }

  static bool has_scores(Examples examples) {
    return std::ranges::any_of(examples, [&](const Example& example) { return example.score != examples[0].score; });
  }

  std::vector<Sample> pairs(const Model& model, Examples examples) const {
    std::vector<Sample> samples(examples.size());
    for (const auto side : {&Example::text, &Example::second}) {
      for (std::size_t i = 0;
           Encoding & input : model.tokenizer.prepare_batch(each(examples, side), {.max_length = limit(model)}))
        samples[i++].inputs.push_back(std::move(input));
    }
    return samples;
  }
};

}  // namespace heed::tasks
