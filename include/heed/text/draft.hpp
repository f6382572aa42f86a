#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/io/json.hpp"
#include "heed/text/tokenizer.hpp"

namespace heed::detail {

struct WordCount {
  std::string word;
  Index count;
};

/// The stages around a tokenizer's model, as `tokenizer.json` writes them.
struct Stages {
  Json normalizer = nullptr;
  Json pre_tokenizer = nullptr;
  Json post_processor = nullptr;
  Json decoder = nullptr;
};

/// A tokenizer in training: its stages are settled, and its vocabulary grows from the special tokens on.
class TokenizerDraft {
 public:
  TokenizerDraft(const char* operation, const std::vector<std::string>& special_tokens, Stages stages)
      : operation_(operation), stages_(std::move(stages)) {
    for (const std::string& token : special_tokens) {
      require_utf8(token, operation_, ": a special token");
      require(!token.empty() && !vocabulary_.find(token), operation_,
              ": special tokens must be distinct and not empty, got \"", token, "\"");
      vocabulary_.add(token, Vocabulary::Role::special);
    }
  }

  Vocabulary& vocabulary() { return vocabulary_; }

  /// Fails unless the tokens so far fit in a vocabulary of this size.
  void require_room(Index size) const {
    require(size >= vocabulary_.size(), operation_, ": vocabulary_size must hold the ", vocabulary_.size(),
            " fixed tokens, got ", size);
  }

  /// Fails unless the token is a special one. `role` names it.
  void require_special(const std::string& token, const char* role) const {
    require(vocabulary_.find(token) && !vocabulary_.find_ordinary(token), operation_, ": ", role,
            " must be one of special_tokens, but \"", token, "\" is not");
  }

  /// Makes `prepare` give `start a end`, and for a pair `start a end b end`. An empty token is left out.
  void surround_texts(const std::string& start, const std::string& end, Index second_type_id) {
    if (start.empty() && end.empty()) return;
    Json layout = Json::array(), tokens = Json::object();
    const auto add = [&](const char* kind, const std::string& name, Index type_id) {
      if (!name.empty()) layout.push_back({{kind, {{"id", name}, {"type_id", type_id}}}});
    };
    add("SpecialToken", start, 0);
    add("Sequence", "A", 0);
    add("SpecialToken", end, 0);
    const Json single = layout;
    add("Sequence", "B", second_type_id);
    add("SpecialToken", end, second_type_id);
    for (const std::string& token : {start, end}) {
      if (const auto id = vocabulary_.find(token)) {
        tokens[token] = {{"id", token}, {"ids", Json::array({*id})}, {"tokens", Json::array({token})}};
      }
    }
    stages_.post_processor = {
        {"type", "TemplateProcessing"}, {"single", single}, {"pair", layout}, {"special_tokens", tokens}};
  }

  /// The words that the stages find in the texts, in code point order.
  std::vector<WordCount> count_words(std::span<const std::string> texts) const {
    const Normalizer normalize = make_normalizer(Setting(stages_.normalizer));
    const PreTokenizer pre_tokenizer(Setting(stages_.pre_tokenizer));
    TextMap<Index> counts;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      require_utf8(texts[i], operation_, ": texts[", i, "]");
      TracedText text{.bytes = texts[i]};
      normalize(text);
      for (const Range word : pre_tokenizer.split(text)) {
        auto entry = counts.find(word.of(text.bytes));
        if (entry == counts.end()) entry = counts.emplace(word.of(text.bytes), 0).first;
        ++entry->second;
      }
    }
    std::vector<WordCount> words;
    words.reserve(counts.size());
    for (const auto& [word, times] : counts) {
      words.push_back({pre_tokenizer.is_byte_level() ? bytes_to_letters(word) : word, times});
    }
    std::ranges::sort(words, {}, &WordCount::word);
    return words;
  }

  /// Completes a tokenizer whose tokens are the first words that fit in `size`.
  Tokenizer finish_word_level(const std::vector<WordCount>& words, Index size, const std::string& unknown_token) {
    require(unknown_token.empty() || vocabulary_.find(unknown_token), operation_,
            ": unknown_token must be one of special_tokens or empty, got \"", unknown_token, "\"");
    for (const WordCount& entry : words) {
      if (vocabulary_.size() < size && !vocabulary_.find(entry.word)) vocabulary_.add(entry.word);
    }
    return finish({{"type", "WordLevel"}, {"unk_token", unknown_token}});
  }

  /// Completes the tokenizer with a model, whose `vocab` this fills in.
  Tokenizer finish(Json model) const {
    model["vocab"] = Json::object();
    Json added_tokens = Json::array();
    for (Index id = 0; id < vocabulary_.size(); ++id) {
      model["vocab"][vocabulary_.token(id)] = id;
      if (vocabulary_.is_special(id)) added_tokens.push_back(describe_special(id));
    }
    const Json file = {{"version", "1.0"},
                       {"truncation", nullptr},
                       {"padding", nullptr},
                       {"added_tokens", std::move(added_tokens)},
                       {"normalizer", stages_.normalizer},
                       {"pre_tokenizer", stages_.pre_tokenizer},
                       {"model", std::move(model)},
                       {"post_processor", stages_.post_processor},
                       {"decoder", stages_.decoder}};
    return Tokenizer::from_json(file, operation_);
  }

 private:
  Json describe_special(Index id) const {
    Json token = {{"id", id}, {"content", vocabulary_.token(id)}, {"special", true}};
    for (const char* flag : {"single_word", "lstrip", "rstrip", "normalized"}) token[flag] = false;
    return token;
  }

  const char* operation_;
  Stages stages_;
  Vocabulary vocabulary_;
};

}  // namespace heed::detail
