#pragma once

#include "heed/data/lines.hpp"
#include "heed/pretrained/config.hpp"
#include "heed/text/tokenizer.hpp"

namespace heed {
namespace detail {

/// The `tokenizer.json` that BERT's older files stand for: a token a line, and a few settings.
inline Json bert_tokenizer(const std::vector<Line>& tokens, const Config& settings) {
  settings["do_basic_tokenize"].implemented_only_as(true);
  settings["never_split"].implemented_only_as(nullptr);
  const std::string kind = settings["tokenizer_class"].text_or("BertTokenizer");
  if (!kind.starts_with("BertTokenizer") && !kind.starts_with("DistilBert") && !kind.starts_with("Electra"))
    settings["tokenizer_class"].not_implemented();
  Json vocabulary = Json::object();
  for (const Line& token : tokens) vocabulary[token.text] = token.number - 1;
  Json special = Json::array();
  for (const char* token : {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}) {
    require(vocabulary.contains(token), "vocab.txt must have the token ", token);
    special.push_back({{"id", vocabulary[token]}, {"content", token}, {"special", true}, {"normalized", false}});
  }
  return {
      {"added_tokens", special},
      {"normalizer",
       {{"type", "BertNormalizer"},
        {"clean_text", true},
        {"handle_chinese_chars", settings.flag("tokenize_chinese_chars", true)},
        {"strip_accents", settings["strip_accents"].json()},
        {"lowercase", settings.flag("do_lower_case", true)}}},
      {"pre_tokenizer", {{"type", "BertPreTokenizer"}}},
      {"post_processor",
       {{"type", "BertProcessing"}, {"cls", {"[CLS]", vocabulary["[CLS]"]}}, {"sep", {"[SEP]", vocabulary["[SEP]"]}}}},
      {"decoder", {{"type", "WordPiece"}, {"prefix", "##"}, {"cleanup", true}}},
      {"model",
       {{"type", "WordPiece"},
        {"unk_token", "[UNK]"},
        {"continuing_subword_prefix", "##"},
        {"max_input_chars_per_word", 100},
        {"vocab", vocabulary}}}};
}

}  // namespace detail

/// The token that stands for a hidden word: [MASK] or <mask>.
inline Index mask_id(const Tokenizer& tokenizer) {
  return tokenizer.id(tokenizer.find("<mask>") ? "<mask>" : "[MASK]");
}

/// A model's tokenizer, from its `tokenizer.json` or from BERT's `vocab.txt`.
inline Tokenizer load_tokenizer(const ModelFiles& files) {
  if (files.find("tokenizer.json") || !files.find("vocab.txt")) return Tokenizer::load(files.get("tokenizer.json"));
  require(Config::find(files, "added_tokens.json").json.empty(), files.name(),
          ": added_tokens.json is not implemented; save the tokenizer as tokenizer.json");
  const Path path = files.get("vocab.txt");
  const std::vector<Line> tokens = read_lines(path);
  const Config settings = Config::find(files, "tokenizer_config.json");
  return Tokenizer::from_json(
      detail::reading(files, "tokenizer_config.json", [&] { return detail::bert_tokenizer(tokens, settings); }),
      path.string());
}

}  // namespace heed
