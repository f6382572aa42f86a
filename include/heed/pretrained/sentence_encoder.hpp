#pragma once

#include "heed/pretrained/text_model.hpp"

namespace heed {

/// A vector for each text, as a sentence-transformers folder describes it. Any other encoder gets the mean of its
/// tokens.
struct SentenceEncoder : TextModel {
  /// How a text's tokens become one vector.
  enum class Pooling {
    first,             ///< The first token's vector.
    max,               ///< The largest of each value.
    mean,              ///< The mean vector.
    mean_sqrt_length,  ///< The sum over the root of the count.
    last,              ///< The last token's vector.
  };

  std::vector<Pooling> pooling{Pooling::mean};  ///< Their results stand side by side.
  bool normalize = false;                       ///< To length 1.
  /// Longer texts are cut, as they were in training. 0 is no limit.
  Index max_length = model.max_length().value_or(0);

  /// From a folder, or by a name on the hub.
  static SentenceEncoder load(const std::string& name, LoadOptions options = {}) {
    options.task = Task::features;
    SentenceEncoder encoder{TextModel::load(name, options)};
    encoder.read_settings(encoder.model.files());
    return encoder;
  }

  /// [texts, size]
  Tensor<float> operator()(std::span<const std::string> texts) const {
    const auto pooled = [&](std::size_t, const Tensor<float>& tokens) { return pool(tokens); };
    const auto vectors = run(tokenizer.prepare_batch(texts, {.max_length = max_length}), pooled);
    return vectors.empty() ? zeros({0, 0}) : stack(vectors);
  }

  /// One text's hidden states [tokens, width] to its vector. Gradients flow through it.
  Tensor<float> pool(const Tensor<float>& tokens) const {
    std::vector<Tensor<float>> parts(pooling.size());
    std::ranges::transform(pooling, parts.begin(), [&](Pooling mode) {
      const auto count = static_cast<double>(std::max<Index>(tokens.size(0), 1));
      if (mode == Pooling::first || mode == Pooling::last) return tokens[mode == Pooling::first ? 0 : -1];
      return mode == Pooling::max ? amax(tokens, 0)
                                  : sum(tokens, 0) / (mode == Pooling::mean ? count : std::sqrt(count));
    });
    const Tensor<float> vector = parts.size() == 1 ? parts[0] : cat(parts);
    return normalize ? vector * rsqrt(sum(vector * vector) + 1e-24) : vector;
  }

 private:
  void read_settings(const ModelFiles& files) {
    const Config modules = Config::find(files, "modules.json");
    if (modules.json.empty()) return;
    detail::reading(files, "modules.json", [&] {
      for (const detail::Setting& module : detail::Setting(modules.json).items()) {
        if (module.type().ends_with(".Pooling")) {
          read_pooling(Config(read_json(files.get(module["path"].text() + "/config.json"))));
        } else if (module.type().ends_with(".Normalize")) {
          normalize = true;
        } else if (module.type().ends_with(".Transformer")) {
          module["path"].implemented_only_as("");
        } else {
          module["type"].not_implemented();
        }
      }
    });
    const Config settings = Config::find(files, "sentence_bert_config.json");
    detail::reading(files, "sentence_bert_config.json", [&] {
      settings["do_lower_case"].implemented_only_as(false);
      max_length = settings.size("max_seq_length", max_length);
    });
  }

  /// Newer folders name their modes; older ones have a flag for each.
  void read_pooling(const Config& config) {
    static constexpr std::tuple<Pooling, const char*, const char*> modes[] = {
        {Pooling::first, "cls", "cls_token"},
        {Pooling::max, "max", "max_tokens"},
        {Pooling::mean, "mean", "mean_tokens"},
        {Pooling::mean_sqrt_length, "mean_sqrt_len_tokens", "mean_sqrt_len_tokens"},
        {Pooling::last, "lasttoken", "lasttoken"}};
    config["pooling_mode_weightedmean_tokens"].implemented_only_as(false);
    pooling.clear();
    for (const auto& [mode, name, flag] : modes) {
      if (config["pooling_mode"].json() == name || config.flag(to_text("pooling_mode_", flag), false))
        pooling.push_back(mode);
    }
    if (pooling.empty()) config["pooling_mode"].not_implemented();
  }
};

}  // namespace heed
