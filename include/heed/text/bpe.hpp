#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/index.hpp"
#include "heed/text/flat_map.hpp"
#include "heed/text/model.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/symbol_chain.hpp"
#include "heed/text/tournament.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

/// Byte-pair encoding: a word starts as characters, and neighbours join in the order of the model's merges.
/// The vocabulary must outlive it.
class Bpe final : public TokenModel {
 public:
  Bpe(const Setting& model, const Vocabulary& vocabulary)
      : TokenModel(read_unknown_token(model, vocabulary)),
        vocabulary_(&vocabulary),
        bytes_(model, vocabulary),
        drops_unknown_(!model["unk_token"].is_set()),
        fuses_unknown_(model["fuse_unk"].flag_or(false)),
        tries_whole_word_(model["ignore_merges"].flag_or(false)) {
    model["dropout"].implemented_only_as(0);
    for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"}) model[affix].implemented_only_as("");
    vocabulary.for_each_ordinary([&](std::string_view token, Index id) {
      if (count_characters(token) == 1) characters_[pair_key(0, first_character(token).code)] = id;
    });
    const std::vector<Setting> merges = model["merges"].items();
    ranks_.reserve(merges.size());
    for (const Setting& merge : merges) add_merge(merge);
  }

  void encode(std::string_view word, std::vector<Piece>& pieces) const override {
    if (const auto id = tries_whole_word_ ? vocabulary_->find_ordinary(word) : std::nullopt) {
      return pieces.push_back({*id, {0, word.size()}});
    }
    spell(word, pieces);
    apply_merges(pieces);
  }

 private:
  // Old files write "left right", new ones ["left", "right"].
  static std::pair<std::string_view, std::string_view> read_sides(const Setting& merge) {
    if (merge.json().is_array()) {
      const auto [left, right] = merge.pair("two tokens");
      return {left.text(), right.text()};
    }
    const std::string_view text = merge.text();
    merge.require_that(std::ranges::count(text, ' ') == 1, "two tokens");
    const std::size_t space = text.find(' ');
    return {text.substr(0, space), text.substr(space + 1)};
  }

  void add_merge(const Setting& merge) {
    const auto id_of = [&](std::string_view token) {
      const Index id = vocabulary_->find(token).value_or(SymbolChain::none);
      merge.require_that(id != SymbolChain::none, "two tokens that are in the vocabulary, apart and joined");
      return id;
    };
    const auto [left, right] = read_sides(merge);
    const auto key = pair_key(id_of(left), id_of(right));
    const Index joined = id_of(std::string(left).append(right));
    if (!vocabulary_->is_ordinary(joined)) return;
    ranks_[key] = static_cast<std::uint32_t>(joined_.size());
    joined_.push_back(static_cast<std::int32_t>(joined));
  }

  // The tokens before any merge. As in `tokenizers`, a character that is dropped takes up no place.
  void spell(std::string_view word, std::vector<Piece>& pieces) const {
    std::size_t done = 0;
    const auto add = [&](Index id, std::size_t length) {
      pieces.push_back({id, {done, done + length}});
      done += length;
    };
    for_each_character(word, [&](const Character& character) {
      const std::size_t length = character.bytes.size();
      if (const Index* id = characters_.find(pair_key(0, character.code))) {
        add(*id, length);
      } else if (bytes_.can_spell(character.bytes)) {
        for (const char byte : character.bytes) add(bytes_.id(byte), 1);
      } else if (fuses_unknown_ && !pieces.empty() && pieces.back().id == unknown_id()) {
        pieces.back().place.end = done += length;
      } else if (!drops_unknown_) {
        add(unknown(word, place_in(word, character.bytes)).id, length);
      }
    });
  }

  void apply_merges(std::vector<Piece>& pieces) const {
    if (pieces.size() < 2) return;
    SymbolChain chain;
    chain.reserve(pieces.size());
    for (const Piece& piece : pieces) chain.push_back(piece.id);

    const auto rank_at = [&](Index position) {
      if (!chain.starts_pair(position)) return Tournament::absent;
      const std::uint32_t* rank = ranks_.find(pair_key(chain.id(position), chain.id(chain.next(position))));
      return rank == nullptr ? Tournament::absent : *rank;
    };
    Tournament ranks(chain.size(), rank_at);
    while (ranks.lowest() != Tournament::absent) {
      const Index position = ranks.position_of_lowest(), before = chain.previous(position), gone = chain.next(position);
      pieces[to_size(position)].place.end = pieces[to_size(gone)].place.end;
      chain.join(position, joined_[ranks.lowest()]);
      const std::uint32_t rank_before = rank_at(before), rank_here = rank_at(position);
      ranks.set(gone, Tournament::absent);
      if (before != SymbolChain::none) ranks.set(before, rank_before);
      ranks.set(position, rank_here);
    }
    for (Index position = 0; Piece & piece : pieces) piece.id = chain.id(position++);
    std::erase_if(pieces, [](const Piece& piece) { return piece.id == SymbolChain::none; });
  }

  const Vocabulary* vocabulary_;
  ByteTokens bytes_;
  bool drops_unknown_, fuses_unknown_, tries_whole_word_;
  FlatMap<1, Index> characters_;      // by code point
  FlatMap<1, std::uint32_t> ranks_;   // by the ids of a merge's two sides
  std::vector<std::int32_t> joined_;  // by rank: the id that the merge gives
};

}  // namespace heed::detail
