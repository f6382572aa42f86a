#pragma once

// A model with its tokenizers: text in, text out, and the folder that holds them.

#include "heed/text.hpp"
#include "model.hpp"

namespace translate {

inline constexpr int folder_version = 1;

inline Config read_config(const heed::Path& folder) {
  const heed::Path path = folder / "config.json";
  try {
    const heed::Json description = heed::read_json(path);
    heed::require(description.at("translator_version") == folder_version, path.string(), ": version ",
                  description.at("translator_version"), " needs a newer translate");
    const auto config = description.get<Config>();
    for (const Index size : {config.width, config.hidden, config.heads, config.layers, config.max_tokens}) {
      heed::require(1 <= size && size <= 16'384, path.string(), ": the sizes must be from 1 to 16384, got ", size);
    }
    return config;
  } catch (const heed::Json::exception& error) {
    heed::fail(path.string(), ": not a translator's config: ", error.what());
  }
}

template <class Model>
struct Translator {
  heed::Tokenizer source;
  heed::Tokenizer target;
  Model model;

  /// Learns the vocabularies, of at most the config's sizes, and starts a model for them.
  static Translator untrained(Config config, std::span<const heed::TextPair> pairs) {
    std::vector<std::string> sources;
    std::vector<std::string> targets;
    for (const heed::TextPair& pair : pairs) {
      sources.push_back(pair.source);
      (config.shared_bpe ? sources : targets).push_back(pair.target);
    }
    const std::vector<std::string> marks{"[pad]", "UNK", "[start]", "[end]"};  // BLEU reads UNK as one word.
    const auto learn = [&](const std::vector<std::string>& texts, Index size) {
      if (config.shared_bpe)
        return heed::train_bpe_tokenizer(texts,
                                         {.vocabulary_size = size, .special_tokens = marks, .add_prefix_space = true});
      return heed::train_word_tokenizer(texts, {.vocabulary_size = size,
                                                .special_tokens = marks,
                                                .unknown_token = marks[unknown],
                                                .lowercase = true,
                                                .strip_punctuation = true});
    };
    const heed::Tokenizer source = learn(sources, config.source_vocabulary);
    const heed::Tokenizer target = config.shared_bpe ? source : learn(targets, config.target_vocabulary);
    config.source_vocabulary = source.size();
    config.target_vocabulary = target.size();
    return {source, target, Model(config)};
  }

  /// Writes all but the weights, which the training loop saves.
  void describe_in(const heed::Path& folder) const {
    heed::Json description = model.config;
    description["translator_version"] = folder_version;
    heed::write_file(folder / "config.json", description.dump(2) + '\n');
    source.save(folder / tokenizer_name(model.config, "source"));
    if (!model.config.shared_bpe) target.save(folder / tokenizer_name(model.config, "target"));
  }

  static Translator load(const heed::Path& folder) {
    const Config config = read_config(folder);
    const auto tokenizer = [&](const std::string& side, Index size) {
      const heed::Path path = folder / tokenizer_name(config, side);
      heed::Tokenizer loaded = heed::Tokenizer::load(path);
      heed::require(loaded.size() == size, path.string(), ": the model needs ", size, " tokens, got ", loaded.size());
      return loaded;
    };
    Translator translator{tokenizer("source", config.source_vocabulary), tokenizer("target", config.target_vocabulary),
                          Model(config)};
    heed::load(translator.model, folder / "model.safetensors");
    nn::eval(translator.model);
    return translator;
  }

  /// The ids to train on. A sentence that is too long for the model is cut, and counted in `cut`.
  std::vector<heed::IdPair> encode(std::span<const heed::TextPair> pairs, Index& cut) const {
    const auto ids = [&](const heed::Tokenizer& tokenizer, const std::string& text) {
      const std::vector<Index> all = tokenizer.encode(text);
      if (std::ssize(all) > model.config.max_tokens) ++cut;
      return marked_piece(all, 0);
    };
    std::vector<heed::IdPair> encoded;
    for (const heed::TextPair& pair : pairs) encoded.push_back({ids(source, pair.source), ids(target, pair.target)});
    return encoded;
  }

  /// A text that is too long for the model is translated piece by piece.
  std::vector<std::string> translate(std::span<const std::string> texts, Index beams = 1) const {
    const auto guard = heed::no_grad();
    std::vector<std::vector<Index>> pieces;
    std::vector<std::size_t> owners;
    for (std::size_t text = 0; text < texts.size(); ++text) {
      const std::vector<Index> ids = source.encode(texts[text]);
      for (Index first = 0; first < std::ssize(ids); first += model.config.max_tokens) {
        pieces.push_back(marked_piece(ids, first));
        owners.push_back(text);
      }
    }
    std::vector<std::string> translations(texts.size());
    const auto batch_size = heed::to_size(heed::ceil_div(256, beams));
    for (std::size_t piece = 0; piece < pieces.size();) {
      const auto batch = std::span(pieces).subspan(piece, std::min(batch_size, pieces.size() - piece));
      for (const heed::Generated& generated : model.translate(heed::pad_sequences(batch), beams)) {
        std::string& translation = translations[owners[piece++]];
        translation += (translation.empty() ? "" : " ") + target.decode(generated.tokens);
      }
    }
    return translations;
  }

 private:
  static std::string tokenizer_name(const Config& config, const std::string& side) {
    return config.shared_bpe ? "tokenizer.json" : side + "_tokenizer.json";
  }

  /// As many ids from `first` on as the model takes, between the start and end marks.
  std::vector<Index> marked_piece(const std::vector<Index>& ids, Index first) const {
    const Index count = std::min(std::ssize(ids) - first, model.config.max_tokens);
    std::vector<Index> piece(heed::to_size(count + 2), end);
    piece.front() = start;
    std::copy_n(ids.begin() + first, count, piece.begin() + 1);
    return piece;
  }
};

}  // namespace translate
