#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/io/file.hpp"
#include "heed/io/json.hpp"
#include "heed/text/bpe.hpp"
#include "heed/text/decoders.hpp"
#include "heed/text/model.hpp"
#include "heed/text/normalizers.hpp"
#include "heed/text/pre_tokenizers.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/special_tokens.hpp"
#include "heed/text/unicode.hpp"

namespace heed {

struct EncodeOptions {
  /// Whether a special token that is typed in the text gives its id. Leave it off for text from strangers.
  bool match_special_tokens = false;
};

struct DecodeOptions {
  /// Whether to leave out special tokens. The unknown token always stays, since it stands for text.
  bool skip_special_tokens = true;
};

/// Turns text into ids and back. It never changes, so copies are cheap and threads can share one.
class Tokenizer {
 public:
  /// Builds the tokenizer that the contents of a `tokenizer.json` describe. Errors name `source`.
  static Tokenizer from_json(const Json& description, const std::string& source) {
    try {
      return Tokenizer(detail::Setting(description));
    } catch (const Error& error) {
      fail(source, ": ", error.what());
    }
  }

  /// Reads a `tokenizer.json`. A part that would change the result and is not implemented is an error.
  static Tokenizer load(const Path& path) { return from_json(read_json(path), path.string()); }

  /// Writes a `tokenizer.json`.
  void save(const Path& path) const { write_file(path, *description_); }

  /// The ids of a UTF-8 text. No start or end token is added.
  std::vector<Index> encode(std::string_view text, const EncodeOptions& options = {}) const {
    detail::require_utf8(text, "encode: the text");
    std::vector<Index> ids;
    const auto encode_ordinary = [&](std::string_view stretch) {
      pre_tokenizer_(normalizer_(stretch), [&](std::string_view word) { model_->encode(word, ids); });
    };
    if (options.match_special_tokens) {
      special_tokens_->split(text, [&](Index id) { ids.push_back(id); }, encode_ordinary);
    } else {
      encode_ordinary(text);
    }
    return ids;
  }

  /// The text of the ids, always valid UTF-8. Ids outside the vocabulary, as a padded model may give, are left out.
  std::string decode(std::span<const Index> ids, const DecodeOptions& options = {}) const {
    std::vector<std::string> pieces;
    for (const Index id : ids) {
      if (!vocabulary().contains(id)) continue;
      if (options.skip_special_tokens && vocabulary().is_special(id) && !model_->is_unknown(id)) continue;
      pieces.push_back(vocabulary().token(id));
    }
    decoder_(pieces);
    return detail::concatenate(pieces);
  }

  /// The text as `encode` sees it before cutting it up: in lower case, for example.
  std::string normalize(std::string_view text) const {
    detail::require_utf8(text, "normalize: the text");
    return normalizer_(text);
  }

  /// How many tokens there are, special ones included.
  Index size() const { return vocabulary().size(); }

  /// The id of a token that is in the vocabulary.
  Index id(std::string_view token) const {
    if (const auto found = vocabulary().find(token)) return *found;
    fail("Tokenizer::id: the token must be in the vocabulary, got \"", token, "\"");
  }

  /// A token as the vocabulary spells it. Byte-level BPE writes a space as `Ġ`.
  const std::string& token(Index id) const {
    require(vocabulary().contains(id), "Tokenizer::token: the id must be in [0, ", size(), "), got ", id);
    return vocabulary().token(id);
  }

 private:
  explicit Tokenizer(const detail::Setting& file)
      : normalizer_(detail::make_normalizer(file["normalizer"])),
        pre_tokenizer_(detail::make_pre_tokenizer(file["pre_tokenizer"])),
        decoder_(detail::make_decoder(file["decoder"])) {
    for (const char* stage : {"truncation", "padding"}) file[stage].implemented_only_as(nullptr);
    // The byte-level post-processor changes no ids.
    if (const auto post = file["post_processor"]; post.is_set()) post["type"].implemented_only_as("ByteLevel");
    read_model(file["model"], file["added_tokens"]);
    description_ = std::make_shared<const std::string>(file.json().dump() + "\n");
  }

  void read_model(const detail::Setting& model, const detail::Setting& added_tokens) {
    const std::string type = model_type(model);
    if (type != "BPE" && type != "WordLevel") fail("model.type = \"", type, "\" is not implemented");
    detail::Vocabulary tokens = detail::read_vocabulary(model["vocab"]);
    special_tokens_ = std::make_shared<const detail::SpecialTokens>(added_tokens, tokens);
    if (type == "BPE") {
      model_ = std::make_shared<const detail::Bpe>(std::move(tokens), model);
    } else {
      model_ = std::make_shared<const detail::WordLevel>(std::move(tokens), model);
    }
  }

  // Old files leave the type out.
  static std::string model_type(const detail::Setting& model) {
    if (model["type"].is_set()) return model["type"].text();
    if (model["merges"].is_set()) return "BPE";
    return model["vocab"].json().is_array() ? "Unigram" : "WordPiece";
  }

  const detail::Vocabulary& vocabulary() const { return model_->vocabulary(); }

  detail::Normalizer normalizer_;
  detail::PreTokenizer pre_tokenizer_;
  detail::Decoder decoder_;
  std::shared_ptr<const detail::TokenModel> model_;
  std::shared_ptr<const detail::SpecialTokens> special_tokens_;
  std::shared_ptr<const std::string>
      description_;  // what `save` writes, so that no stage needs code to describe itself
};

}  // namespace heed
