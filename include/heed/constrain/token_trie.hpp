#pragma once

#include <cstdint>
#include <memory>

#include "heed/text/tokenizer.hpp"

namespace heed {

/// The bytes that each token adds to a text, sorted so that tokens with one start are tried together. Making one
/// decodes the whole vocabulary, so share it among a model's constraints; copies are cheap.
class TokenTrie {
 public:
  /// The nodes come in the order of a walk down the trie.
  struct Node {
    std::uint32_t end;          ///< The first node after all that lie under this one.
    std::uint32_t first_token;  ///< The tokens of `sorted` from here up to the next node's have just these bytes.
    std::uint32_t depth;        ///< From 1.
    unsigned char byte;         ///< The one that leads here.
  };

  TokenTrie(const Tokenizer& tokenizer) : data_(std::make_shared<const Data>(tokenizer)) {}

  /// How many tokens there are.
  Index size() const { return std::ssize(data_->bytes); }

  /// None for a special token, or for an id beyond the vocabulary. They may be a part of a character.
  std::string_view bytes(Index id) const {
    return 0 <= id && id < size() ? data_->bytes[to_size(id)] : std::string_view();
  }

  /// Whether the first token of a text loses its leading space, as in SentencePiece.
  bool drops_first_space() const { return data_->drops_first_space; }
  /// The tokens that lose more than that there.
  std::span<const Index> unfit_to_start() const { return data_->unfit_to_start; }

  /// Visits the tokens, in the order of their bytes. `enter(node)` says whether to go on with those that start as the
  /// node does, and `visit(id, length)` whether to go on at all.
  template <class Enter, class Visit>
  void walk(Enter&& enter, Visit&& visit) const {
    const Node* nodes = data_->nodes.data();
    for (std::size_t i = 0, count = data_->nodes.size() - 1; i < count;) {
      if (!enter(nodes[i])) {
        i = nodes[i].end;
        continue;
      }
      for (std::size_t k = nodes[i].first_token; k < nodes[i + 1].first_token; ++k) {
        if (!visit(data_->sorted[k], nodes[i].depth)) return;
      }
      ++i;
    }
  }

  /// The bytes of the longest token.
  std::size_t longest() const { return data_->longest; }

 private:
  struct Data {
    std::vector<std::string> bytes;
    std::vector<Index> sorted;
    std::vector<Node> nodes;  // And one more, which ends the last one's tokens.
    std::size_t longest = 0;
    bool drops_first_space = false;
    std::vector<Index> unfit_to_start;

    explicit Data(const Tokenizer& tokenizer) {
      // Decoders treat the start of a text apart, so each token is decoded after a letter.
      const std::vector<Index> letter = tokenizer.encode("a");
      const std::string start = text_of(tokenizer, letter);
      require(!start.empty(), "TokenTrie: the tokenizer must be able to write the letter a");
      std::vector<Index> ids = letter;
      ids.push_back(0);
      for (Index& id = ids.back(); id < tokenizer.size(); ++id) {
        bytes.push_back(raw_bytes(tokenizer.token(id), text_of(tokenizer, ids).erase(0, start.size())));
        if (!bytes.back().empty()) sorted.push_back(id);
      }
      note_first_spaces(tokenizer);
      std::ranges::sort(sorted, {}, [&](Index id) -> const std::string& { return bytes[to_size(id)]; });
      add_nodes();
    }

    static std::string text_of(const Tokenizer& tokenizer, std::span<const Index> ids) {
      return tokenizer.decode(ids, {.skip_unknown_token = true});
    }

    /// Decoding hides a part of a character behind U+FFFD. Then the token's own spelling tells the bytes.
    static std::string raw_bytes(const std::string& token, const std::string& text) {
      if (text.find("\uFFFD") == std::string::npos) return text;
      if (const std::optional<char> byte = detail::byte_of_token(token)) return {*byte};
      const std::string spelled = detail::letters_to_bytes(token);
      return detail::repair_utf8(spelled) == text ? spelled : text;
    }

    void note_first_spaces(const Tokenizer& tokenizer) {
      const auto alone = [&](Index id) { return text_of(tokenizer, {&id, 1}); };
      const auto starts_with_space = [&](Index id) { return bytes[to_size(id)][0] == ' '; };
      const auto spaced = std::ranges::find_if(sorted, starts_with_space);
      drops_first_space = spaced != sorted.end() && alone(*spaced) != detail::repair_utf8(bytes[to_size(*spaced)]);
      if (!drops_first_space) return;
      for (const Index id : sorted) {
        if (starts_with_space(id) && alone(id) != detail::repair_utf8(bytes[to_size(id)].substr(1)))
          unfit_to_start.push_back(id);
      }
    }

    void add_nodes() {
      const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
      std::vector<std::size_t> path;
      const auto climb_to = [&](std::size_t depth) {
        for (; path.size() > depth; path.pop_back()) nodes[path.back()].end = narrow(nodes.size());
      };
      std::string_view previous;
      for (std::size_t place = 0; place < sorted.size(); ++place) {
        const std::string_view own = bytes[to_size(sorted[place])];
        climb_to(to_size(std::ranges::mismatch(own, previous).in1 - own.begin()));
        for (const char byte : own.substr(path.size())) {
          path.push_back(nodes.size());
          nodes.push_back({0, narrow(place), narrow(path.size()), static_cast<unsigned char>(byte)});
        }
        previous = own;
        longest = std::max(longest, own.size());
      }
      climb_to(0);
      nodes.push_back({0, narrow(sorted.size()), 0, 0});
    }
  };

  std::shared_ptr<const Data> data_;
};

}  // namespace heed
