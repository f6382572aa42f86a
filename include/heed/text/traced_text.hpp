#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/text/unicode.hpp"

namespace heed::detail {

/// A text on its way through a tokenizer, which can tell where each part of it came from.
struct TracedText {
  std::string bytes{};
  std::vector<Range> origins{};  ///< For each byte, a character of the original. Empty if nobody wants offsets.
  bool at_start = true;          ///< Whether the first character comes from the original's first.

  /// A part of the original, as yet unchanged.
  static TracedText from(std::string_view original, Range part, bool with_origins) {
    TracedText text{.at_start = part.begin == 0};
    text.bytes.reserve(part.size() + 32);  // later stages add a little
    text.bytes = part.of(original);
    if (!with_origins) return text;
    text.origins.reserve(part.size());
    for_each_character(part.of(original), [&](const Character& character) {
      std::fill_n(std::back_inserter(text.origins), character.bytes.size(), place_in(original, character.bytes));
    });
    return text;
  }

  bool has_origins() const { return !origins.empty(); }

  /// Where a part that is not empty lies in the original.
  Range origin_of(Range part) const { return {origins[part.begin].begin, origins[part.end - 1].end}; }

  /// Appends a part of another text as it is.
  void append(const TracedText& source, Range part) {
    if (bytes.empty()) at_start = source.at_start && part.begin == 0;
    bytes += part.of(source.bytes);
    if (source.has_origins())
      origins.insert(origins.end(), source.origins.data() + part.begin, source.origins.data() + part.end);
  }

  /// Appends new content, which stands for the character that has the byte `position` of another text.
  void append(std::string_view content, const TracedText& source, std::size_t position) {
    if (bytes.empty()) at_start = source.at_start && start_of_character(source.bytes, position) == 0;
    bytes += content;
    if (source.has_origins()) std::fill_n(std::back_inserter(origins), content.size(), source.origins[position]);
  }

  TracedText slice(Range part) const {
    TracedText text;
    text.append(*this, part);
    return text;
  }
};

/// Edits a text from left to right, and keeps what it is not told to change. The text changes at `finish`.
/// New characters get the origins that Python's `tokenizers` gives them, since offsets must be the same.
class Rewriter {
 public:
  explicit Rewriter(TracedText& text) : source_(&text) {}

  void keep_until(std::size_t position) {
    if (result_.bytes.empty()) result_.bytes.reserve(source_->bytes.size());
    result_.append(*source_, {std::exchange(done_, position), position});
  }

  /// Replaces a part that is not empty. All of the content stands for the part's last character.
  void replace(Range part, std::string_view content) {
    keep_until(part.begin);
    done_ = part.end;
    put(content, 0);
  }

  /// Writes content in place of the next `count` characters. It stands for the first, or if none for the one before.
  void put(std::string_view content, std::size_t count) {
    result_.append(content, *source_, count == 0 && done_ > 0 ? done_ - 1 : done_);
    for (; count > 0; --count) done_ += first_character(std::string_view(source_->bytes).substr(done_)).bytes.size();
  }

  void finish() {
    if (done_ == 0) return;
    keep_until(source_->bytes.size());
    *source_ = std::move(result_);
  }

 private:
  TracedText* source_;
  TracedText result_;
  std::size_t done_ = 0;  // bytes of the source
};

}  // namespace heed::detail
