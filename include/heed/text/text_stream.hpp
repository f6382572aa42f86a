#pragma once

#include <span>
#include <string>
#include <utility>

#include "heed/core/index.hpp"
#include "heed/text/decoders.hpp"
#include "heed/text/tokenizer.hpp"

namespace heed {

/// Decodes ids as a model gives them, in constant time for each. The pieces, joined, are what `decode` adds to the
/// prompt's text when the ids follow the prompt.
class TextStream {
 public:
  /// The prompt gives no text, but decides such things as whether the next word gets a space.
  explicit TextStream(Tokenizer tokenizer, std::span<const Index> prompt = {}, DecodeOptions options = {})
      : tokenizer_(std::move(tokenizer)), options_(options), decoder_(tokenizer_.stages_->decoder) {
    decoder_.decode(tokenizer_.tokens_to_decode(prompt, options_), /*is_last=*/false);
  }

  /// The text that the id adds, as valid UTF-8. The bytes of an unfinished character wait for the rest of it.
  std::string push(Index id) {
    return decoder_.decode(tokenizer_.tokens_to_decode({&id, 1}, options_), /*is_last=*/false);
  }

  /// What was still waiting: U+FFFD for an unfinished character, and otherwise nothing.
  std::string finish() { return decoder_.decode({}, /*is_last=*/true); }

 private:
  Tokenizer tokenizer_;
  DecodeOptions options_;
  detail::TextDecoder decoder_;
};

}  // namespace heed
