#pragma once

#include <sys/file.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <iomanip>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/data/lines.hpp"
#include "heed/data/token_file.hpp"
#include "heed/io/file.hpp"
#include "heed/text/regex.hpp"
#include "heed/text/tokenizer.hpp"

namespace heed {

namespace detail {

/// About how many bytes of a corpus are in memory at a time. A longer line comes in parts.
inline constexpr std::size_t corpus_block_size = std::size_t{1} << 18;

/// Adds a line's tokens. They are cut into sentences by their offsets, so that they stay those of the whole line.
inline void add_sentences(std::string_view line, const Encoding& encoding, TokenFileWriter& writer) {
  static const Regex sentence_end(R"([.!?]["'’”»)\]]*+(?=\s++["'‘“«(¿¡]*+[\p{Lu}\p{Lt}\p{Lo}]))");
  const std::span<const Index> ids = encoding.ids;
  std::size_t done = 0;
  const auto end_sentence = [&](std::string_view stop) {
    const std::size_t first = done;
    while (done < ids.size() && to_size(encoding.offsets[done].first) < place_in(line, stop).end) ++done;
    writer.add(ids.subspan(first, done - first));
    writer.end_sentence();
  };
  sentence_end.split(line, end_sentence, [](std::string_view) {});
  writer.add(ids.subspan(done));
}

inline void write_corpus(const Path& text, const Tokenizer& tokenizer, TokenFileWriter& writer) {
  const File file = open_file(text, "rb");
  LineStream stream(::fileno(file.get()), text);
  bool line_has_text = false;
  for (std::vector<LinePart> parts; !(parts = stream.next_parts(corpus_block_size)).empty();) {
    std::vector<std::string> texts;
    texts.reserve(parts.size());
    for (LinePart& part : parts) texts.push_back(std::move(part.text));
    const auto encodings = tokenizer.prepare_batch(texts, {.add_special_tokens = false, .offsets = true});
    for (std::size_t i = 0; i < texts.size(); ++i) {
      line_has_text = line_has_text || !is_blank(texts[i]);
      if (line_has_text) add_sentences(texts[i], encodings[i], writer);
      if (parts[i].ends_line) std::exchange(line_has_text, false) ? writer.end_sentence() : writer.end_document();
    }
  }
  require(writer.token_count() > 0, text.string(), ": there must be text to train on, got none");
  writer.finish();
}

}  // namespace detail

/// The tokens of a text that may be larger than memory, in a file that is mapped read-only. Copies share the mapping.
/// While one lives, the file may be replaced or deleted, but not changed in place.
class Corpus {
 public:
  /// Tokenizes a UTF-8 file into `token_file` in bounded memory, unless that holds the result already.
  /// A blank line ends a document. A sentence ends with its line, or at `.`, `!` or `?` before a capital.
  static Corpus tokenize(const Path& text, const Tokenizer& tokenizer, const Path& token_file) {
    std::error_code ignored;
    require(!std::filesystem::equivalent(text, token_file, ignored), token_file.string(),
            ": the token file must not be the text itself");
    const detail::File file = detail::open_file(text, "rb");
    detail::size_of_regular_file(file, text);  // it is read twice
    const detail::TokenFileHeader header{.text_hash = detail::hash_open_file(file.get(), text),
                                         .tokenizer_hash = detail::hash_words(tokenizer.json_text()),
                                         .vocabulary_size = tokenizer.size()};
    // Of several processes that start together, one writes the file and the others find it.
    ::flock(::fileno(file.get()), LOCK_EX);
    try {
      if (Corpus found = open(token_file); found.fingerprint() == fingerprint_of(header)) return found;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a file that is absent or damaged is made anew.
    }
    detail::replace_file(token_file, [&](std::FILE* partial) {
      detail::TokenFileWriter writer(partial, token_file, header);
      detail::write_corpus(text, tokenizer, writer);
    });
    return open(token_file);
  }

  /// Opens what `tokenize` wrote, and reads it through once to check it.
  static Corpus open(const Path& token_file) { return Corpus(token_file); }

  /// All the tokens end to end, with no special tokens and no line breaks between them.
  std::span<const std::int32_t> tokens() const { return file_.tokens; }

  /// Rising offsets into `tokens()`, from 0, and last of all its size.
  std::span<const Index> sentence_starts() const { return file_.sentence_starts; }

  /// Likewise. Each is also the start of a sentence.
  std::span<const Index> document_starts() const { return file_.document_starts; }

  /// A hash of the text and the tokenizer, by which a resumed run can refuse other data.
  std::string fingerprint() const { return fingerprint_of(file_.header); }

 private:
  explicit Corpus(const Path& token_file) : file_(token_file) {}

  static std::string fingerprint_of(const detail::TokenFileHeader& header) {
    return to_text(std::hex, std::setfill('0'), std::setw(16), header.text_hash, std::setw(16), header.tokenizer_hash);
  }

  detail::TokenFile file_;
};

/// The lines of a file that are not blank, or an even spread of about `most_bytes` of them, to train a tokenizer on.
inline std::vector<std::string> sample_lines(const Path& text, Index most_bytes) {
  require(most_bytes > 0, "sample_lines: most_bytes must be positive, got ", most_bytes);
  const detail::File file = detail::open_file(text, "rb");
  const Index size = std::max(detail::size_of_regular_file(file, text), most_bytes);
  const double share = static_cast<double>(most_bytes) / static_cast<double>(size);
  LineStream stream(::fileno(file.get()), text);
  std::vector<std::string> sample;
  double allowance = 0;  // in bytes
  for (std::vector<LinePart> parts; !(parts = stream.next_parts(detail::corpus_block_size)).empty();) {
    for (LinePart& part : parts) {
      const auto bytes = static_cast<double>(part.text.size() + 1);
      const bool is_kept = allowance >= 0 && !detail::is_blank(part.text);
      allowance += share * bytes - (is_kept ? bytes : 0);
      if (is_kept) sample.push_back(std::move(part.text));
    }
  }
  return sample;
}

}  // namespace heed
