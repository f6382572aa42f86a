#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/core/parallel.hpp"
#include "heed/io/file.hpp"
#include "heed/io/json.hpp"
#include "heed/text/decoders.hpp"
#include "heed/text/encoder.hpp"
#include "heed/text/encoding.hpp"
#include "heed/text/post_processor.hpp"

namespace heed {

/// Of `Tokenizer::encode`.
struct EncodeOptions {
  /// Whether a special token that is typed in the text gives its id. Leave it off for text from strangers.
  bool match_special_tokens = false;
};

/// Of `Tokenizer::decode` and `TextStream`.
struct DecodeOptions {
  /// Whether to leave out special tokens. The unknown token stays, since it stands for text.
  bool skip_special_tokens = true;
  /// Whether the unknown token is skipped like the other special ones, as it is in Python's `tokenizers`.
  bool skip_unknown_token = false;
};

/// Turns text into ids and back. It never changes, so copies are cheap and threads can share one.
class Tokenizer {
 public:
  /// Builds the tokenizer that the contents of a `tokenizer.json` describe. Errors name `source`.
  static Tokenizer from_json(const Json& description, const std::string& source) {
    return Tokenizer(description, description.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n", source);
  }

  /// Reads a `tokenizer.json`. A part that would change the result and is not implemented is an error.
  /// The file's `truncation` and `padding` are ignored: `PrepareOptions` and `pad` decide those.
  static Tokenizer load(const Path& path) {
    std::string file = read_file(path, max_settings_bytes);
    const Json description = parse_json(file, path.string());
    return Tokenizer(description, std::move(file), path.string());
  }

  /// Writes a `tokenizer.json`.
  void save(const Path& path) const { write_file(path, stages_->file); }

  /// What `save` writes.
  const std::string& json_text() const { return stages_->file; }

  /// The ids of a UTF-8 text. No start or end token is added.
  std::vector<Index> encode(std::string_view text, const EncodeOptions& options = {}) const {
    detail::require_utf8(text, "encode: the text");
    return stages_->encoder.encode(text, options.match_special_tokens, /*with_offsets=*/false).ids;
  }

  /// `encode` for each text, on all threads.
  std::vector<std::vector<Index>> encode_batch(std::span<const std::string> texts,
                                               const EncodeOptions& options = {}) const {
    return for_each_text<std::vector<Index>>(texts, [&](std::size_t i) { return encode(texts[i], options); });
  }

  /// A UTF-8 text as the model's input: with special tokens around it, and cut to length.
  Encoding prepare(std::string_view text, const PrepareOptions& options = {}) const {
    const detail::EncodedText texts[] = {encoded(text, options)};
    return stages_->post_processor.process(texts, options);
  }

  /// Two texts, such as a question and a passage, as one input.
  Encoding prepare_pair(std::string_view first, std::string_view second, const PrepareOptions& options = {}) const {
    const detail::EncodedText texts[] = {encoded(first, options), encoded(second, options)};
    return stages_->post_processor.process(texts, options);
  }

  /// `prepare` for each text, on all threads.
  std::vector<Encoding> prepare_batch(std::span<const std::string> texts, const PrepareOptions& options = {}) const {
    return for_each_text<Encoding>(texts, [&](std::size_t i) { return prepare(texts[i], options); });
  }

  /// `prepare_pair` for each first text and the second in its place, on all threads.
  std::vector<Encoding> prepare_pair_batch(std::span<const std::string> firsts, std::span<const std::string> seconds,
                                           const PrepareOptions& options = {}) const {
    require(firsts.size() == seconds.size(), "prepare_pair_batch: there must be as many first texts as second, got ",
            firsts.size(), " and ", seconds.size());
    return for_each_text<Encoding>(firsts, [&](std::size_t i) { return prepare_pair(firsts[i], seconds[i], options); });
  }

  /// The text of the ids, always valid UTF-8. Ids outside the vocabulary, as a padded model may give, are left out.
  std::string decode(std::span<const Index> ids, const DecodeOptions& options = {}) const {
    return detail::TextDecoder(stages_->decoder).decode(tokens_to_decode(ids, options), /*is_last=*/true);
  }

  /// The text as `encode` sees it before cutting it up: in lower case, for example.
  std::string normalize(std::string_view text) const {
    detail::require_utf8(text, "normalize: the text");
    return detail::normalized(text, stages_->encoder.normalizer());
  }

  /// How many tokens there are, special ones included.
  Index size() const { return vocabulary().size(); }

  /// The id of a token, if it is in the vocabulary.
  std::optional<Index> find(std::string_view token) const { return vocabulary().find(token); }

  /// The id of a token that must be in the vocabulary.
  Index id(std::string_view token) const {
    if (const auto found = find(token)) return *found;
    fail("Tokenizer::id: the token must be in the vocabulary, got \"", token, "\"");
  }

  /// A token as the vocabulary spells it. Byte-level BPE writes a space as `Ġ`, and SentencePiece as `▁`.
  const std::string& token(Index id) const {
    require(vocabulary().contains(id), "Tokenizer::token: the id must be in [0, ", size(), "), got ", id);
    return vocabulary().token(id);
  }

 private:
  friend class TextStream;

  struct Stages {
    Stages(const detail::Setting& setting, std::string text)
        : encoder(setting),
          post_processor(setting["post_processor"], encoder.vocabulary()),
          decoder(setting["decoder"]),
          file(std::move(text)) {}

    detail::TextEncoder encoder;
    detail::PostProcessor post_processor;
    detail::TextDecoder decoder;
    std::string file;  // what `save` writes, so that no stage needs code to describe itself
  };

  Tokenizer(const Json& description, std::string file, const std::string& source) {
    try {
      stages_ = std::make_shared<const Stages>(detail::Setting(description), std::move(file));
    } catch (const Error& error) {
      fail(source, ": ", error.what());
    }
  }

  template <class Result>
  static std::vector<Result> for_each_text(std::span<const std::string> texts, FunctionRef<Result(std::size_t)> make) {
    std::size_t bytes = 0;
    for (const std::string& text : texts) bytes += text.size();
    std::vector<Result> results(texts.size());
    parallel_for(std::ssize(texts), grain_for(static_cast<Index>(bytes / (texts.size() + 1))),
                 [&](Index begin, Index end) {
                   for (std::size_t i = to_size(begin); i < to_size(end); ++i) results[i] = make(i);
                 });
    return results;
  }

  detail::EncodedText encoded(std::string_view text, const PrepareOptions& options) const {
    detail::require_utf8(text, "prepare: the text");
    return {text, stages_->encoder.encode(text, options.match_special_tokens, options.offsets)};
  }

  std::vector<std::string> tokens_to_decode(std::span<const Index> ids, const DecodeOptions& options) const {
    std::vector<std::string> tokens;
    for (const Index id : ids) {
      if (!vocabulary().contains(id)) continue;
      const bool stands_for_text = stages_->encoder.is_unknown(id) && !options.skip_unknown_token;
      if (options.skip_special_tokens && vocabulary().is_special(id) && !stands_for_text) continue;
      tokens.push_back(stages_->encoder.matched_text(id));
    }
    return tokens;
  }

  const detail::Vocabulary& vocabulary() const { return stages_->encoder.vocabulary(); }

  std::shared_ptr<const Stages> stages_;
};

}  // namespace heed
