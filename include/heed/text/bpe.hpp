#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <queue>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "heed/core/index.hpp"
#include "heed/text/model.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/symbol_chain.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

/// Byte-pair encoding: a word starts as characters, and neighbours join in the order of the model's merges.
class Bpe final : public TokenModel {
 public:
  Bpe(Vocabulary tokens, const Setting& setting) : TokenModel(std::move(tokens), setting["unk_token"]) {
    setting["dropout"].implemented_only_as(0);
    for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"})
      setting[affix].implemented_only_as("");
    for (const char* flag : {"fuse_unk", "byte_fallback"}) setting[flag].implemented_only_as(false);
    Index rank = 0;
    for (const Setting& merge : setting["merges"].items()) add_merge(merge, rank++);
    const bool ignore_merges = setting["ignore_merges"].flag_or(false);
    for (Index id = 0; id < vocabulary().size(); ++id) whole_words_.push_back(ignore_merges || merges_lead_to(id));
  }

  void encode(std::string_view word, std::vector<Index>& ids) const override {
    const auto id = vocabulary().find_ordinary(word);
    if (id && whole_words_[to_size(*id)]) return ids.push_back(*id);
    apply_merges(word, ids);
  }

 private:
  struct Merge {
    Index rank, joined;
  };

  // Old files write "left right", new ones ["left", "right"].
  static std::pair<std::string, std::string> read_sides(const Setting& merge) {
    if (merge.json().is_array()) {
      const std::vector<Setting> sides = merge.items();
      merge.require_that(sides.size() == 2, "two tokens");
      return {sides[0].text(), sides[1].text()};
    }
    const std::string& text = merge.text();
    merge.require_that(std::ranges::count(text, ' ') == 1, "two tokens");
    const std::size_t space = text.find(' ');
    return {text.substr(0, space), text.substr(space + 1)};
  }

  void add_merge(const Setting& merge, Index rank) {
    const auto id_of = [&](const std::string& token) {
      const Index id = vocabulary().find(token).value_or(SymbolChain::none);
      merge.require_that(id != SymbolChain::none, "two tokens that are in the vocabulary, apart and joined");
      return id;
    };
    const auto [left, right] = read_sides(merge);
    const TokenPair pair{id_of(left), id_of(right)};
    const Index joined = id_of(left + right);
    if (!vocabulary().is_special(joined)) merges_[pair] = {.rank = rank, .joined = joined};
  }

  bool merges_lead_to(Index id) const {
    const std::string& token = vocabulary().token(id);
    bool can_be_spelled = true;
    for_each_character(token, [&](const Character& character) {
      if (!vocabulary().find_ordinary(character.bytes)) can_be_spelled = false;
    });
    std::vector<Index> ids;
    if (can_be_spelled) apply_merges(token, ids);
    return ids.size() == 1 && ids[0] == id;
  }

  const Merge* merge_at(const SymbolChain& chain, Index position) const {
    if (!chain.starts_pair(position)) return nullptr;
    const auto found = merges_.find(chain.pair(position));
    return found == merges_.end() ? nullptr : &found->second;
  }

  // A heap keeps this O(n log n). Entries that a join has made stale stay in it, and are skipped when they come up.
  void apply_merges(std::string_view word, std::vector<Index>& ids) const {
    SymbolChain chain;
    chain.reserve(word.size());
    for_each_character(word, [&](const Character& character) { chain.push_back(id_or_unknown(character.bytes)); });

    using RankAndPosition = std::pair<Index, Index>;
    std::priority_queue<RankAndPosition, std::vector<RankAndPosition>, std::greater<>> candidates;
    const auto consider = [&](Index position) {
      if (const Merge* merge = merge_at(chain, position)) candidates.emplace(merge->rank, position);
    };
    for (Index position = 0; position < chain.size(); ++position) consider(position);
    while (!candidates.empty()) {
      const auto [rank, position] = candidates.top();
      candidates.pop();
      const Merge* merge = merge_at(chain, position);
      if (merge == nullptr || merge->rank != rank) continue;
      chain.join(position, merge->joined);
      consider(chain.previous(position));
      consider(position);
    }
    for (Index position = 0; position < chain.size(); ++position) {
      if (chain.id(position) != SymbolChain::none) ids.push_back(chain.id(position));
    }
  }

  std::unordered_map<TokenPair, Merge, TokenPairHash> merges_;
  std::vector<bool> whole_words_;  // by id: a word spelled like this token is this token, so most words skip the merges
};

}  // namespace heed::detail
