#pragma once

#include "heed/text/tokenizer.hpp"

namespace heed {

/// Puts a tokenizer's special tokens around ids, as `prepare` does around texts.
class Framing {
 public:
  explicit Framing(const Tokenizer& tokenizer)
      : single_(tokenizer.prepare("a")), pair_(tokenizer.prepare_pair("a", "a")) {}

  /// How many tokens it adds to one text, or to two.
  Index added(bool pair = false) const { return std::ranges::count((pair ? pair_ : single_).sequence, -1); }

  /// The ids, with the special tokens around them.
  Encoding operator()(std::span<const Index> ids) const { return fill(single_, {ids, {}}); }
  Encoding operator()(std::span<const Index> first, std::span<const Index> second) const {
    return fill(pair_, {first, second});
  }

 private:
  static Encoding fill(const Encoding& pattern, std::array<std::span<const Index>, 2> texts) {
    Encoding framed;
    for (std::size_t i = 0; i < pattern.ids.size(); ++i) {
      const Index text = pattern.sequence[i];
      for (const Index id : text < 0 ? std::span(&pattern.ids[i], 1) : std::exchange(texts[to_size(text)], {})) {
        framed.ids.push_back(id);
        framed.type_ids.push_back(pattern.type_ids[i]);
        framed.sequence.push_back(text);
      }
    }
    return framed;
  }

  Encoding single_;
  Encoding pair_;
};

}  // namespace heed
