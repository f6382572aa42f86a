#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/index.hpp"
#include "heed/text/model.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/trie.hpp"

namespace heed::detail {

/// SentencePiece's model: of all the ways to spell a word, the one whose tokens' scores have the greatest sum.
class Unigram final : public TokenModel {
 public:
  /// Reads the tokens of a list of `[token, score]`.
  static Vocabulary read_tokens(const Setting& vocab) {
    Vocabulary vocabulary;
    vocabulary.reserve(vocab.json().size());
    for (const Setting& entry : vocab.items()) vocabulary.add(entry.pair(entry_rule).first.text());
    return vocabulary;
  }

  Unigram(const Setting& model, const Vocabulary& vocabulary)
      : TokenModel(model["unk_id"].is_set() ? std::optional(read_id(model["unk_id"], vocabulary)) : std::nullopt),
        bytes_(model, vocabulary) {
    for (const Setting& entry : model["vocab"].items()) {
      scores_.push_back(rounded_twice(entry.pair(entry_rule).second.number()));
    }
    model["vocab"].require_that(!scores_.empty(), "one token or more");
    unknown_score_ = std::ranges::min(scores_) - 10;
    vocabulary.for_each_ordinary([&](std::string_view token, Index id) { tokens_.insert(token, id); });
  }

  void encode(std::string_view word, std::vector<Piece>& pieces) const override {
    const std::vector<Path> best = best_paths(word);
    for (std::size_t end = word.size(); end > 0; end = pieces.back().place.begin) {
      Range place{best[end].last_begin, end};
      if (best[end].last_id != no_token) {
        pieces.push_back({best[end].last_id, place});
        continue;
      }
      while (place.begin > 0 && best[place.begin].last_id == no_token) place.begin = best[place.begin].last_begin;
      if (!bytes_.can_spell(place.of(word))) {
        pieces.push_back(unknown(word, place));
        continue;
      }
      for (std::size_t byte = place.end; byte-- > place.begin;) pieces.push_back({bytes_.id(word[byte]), place});
    }
    std::ranges::reverse(pieces);
  }

 private:
  static constexpr const char* entry_rule = "a token and its score";
  static constexpr Index no_token = -1;

  struct Path {
    bool found = false;
    double score = 0;
    Index last_id = no_token;
    std::size_t last_begin = 0;
  };

  // `tokenizers` reads a score as its digits over a power of ten, which can be off in the last bit. That bit decides
  // between spellings with the same tokens in another order, as in a row of dashes.
  static double rounded_twice(double score) {
    char text[19];  // so that the digits fit in 64 bits
    const auto [end, error] = std::to_chars(text, std::end(text), std::abs(score), std::chars_format::fixed);
    if (error != std::errc()) return score;
    std::uint64_t digits = 0;
    double divisor = 1;
    for (bool after_point = false; const char letter : std::string_view(text, end)) {
      if (after_point) divisor *= 10;
      after_point = after_point || letter == '.';
      if (letter != '.') digits = 10 * digits + static_cast<std::uint64_t>(letter - '0');
    }
    return std::copysign(static_cast<double>(digits) / divisor, score);
  }

  // Viterbi's algorithm: for each position, the best way to spell the word up to there. Of equals, the first stays.
  std::vector<Path> best_paths(std::string_view word) const {
    std::vector<Path> best(word.size() + 1);
    for_each_character(word, [&](const Character& character) {
      const std::size_t begin = place_in(word, character.bytes).begin;
      const auto extend = [&](Index id, std::size_t length, double score) {
        const Path path{.found = true, .score = best[begin].score + score, .last_id = id, .last_begin = begin};
        if (Path& rival = best[begin + length]; !rival.found || path.score > rival.score) rival = path;
      };
      bool is_known = false;
      tokens_.for_each_prefix(word.substr(begin), [&](const Trie::Match& match) {
        extend(match.id, match.length, scores_[to_size(match.id)]);
        is_known = is_known || match.length == character.bytes.size();
      });
      if (!is_known) extend(no_token, character.bytes.size(), unknown_score_);
    });
    return best;
  }

  Trie tokens_;
  ByteTokens bytes_;
  std::vector<double> scores_;  // by id
  double unknown_score_ = 0;
};

}  // namespace heed::detail
