#pragma once

// The file that holds a tokenized corpus. docs/data.md describes its layout.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"
#include "heed/core/random.hpp"
#include "heed/io/file.hpp"

namespace heed::detail {

static_assert(std::endian::native == std::endian::little, "token files are little-endian");

struct TokenFileHeader {
  std::array<char, 8> magic = {'h', 'e', 'e', 'd', 't', 'o', 'k', 's'};
  Index version = 1;
  std::uint64_t text_hash = 0;
  std::uint64_t tokenizer_hash = 0;
  Index vocabulary_size = 0;
  Index tokens = 0;
  Index sentences = 0;
  Index documents = 0;
};

/// Continues a hash, 8 bytes at a time, with zeros to fill the last 8. It notices accidents, not forgery.
inline std::uint64_t hash_words(std::string_view bytes, std::uint64_t hash = 0) {
  for (std::size_t start = 0; start < bytes.size(); start += sizeof hash) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + start, std::min(sizeof word, bytes.size() - start));
    hash = RandomKey{hash ^ word}.bits(0);
  }
  return hash;
}

/// Visits all of an open file from its start.
template <class Visit>
void reread(std::FILE* file, const Path& path, Visit&& visit) {
  require_io(std::fseek(file, 0, SEEK_SET) == 0, path, "read");
  for_each_block(file, path, visit);
}

inline std::uint64_t hash_open_file(std::FILE* file, const Path& path) {
  std::uint64_t hash = 0;
  reread(file, path, [&](std::string_view block) { hash = hash_words(block, hash); });
  return hash;
}

/// Writes a token file as the tokens come. The tables of starts wait on the disk too, in files without a name.
class TokenFileWriter {
 public:
  /// `file` is empty and open for update. `path` is where it will lie.
  TokenFileWriter(std::FILE* file, Path path, const TokenFileHeader& header)
      : file_(file), path_(std::move(path)), header_(header), sentences_(open_scratch()), documents_(open_scratch()) {
    write(file_, header_);
  }

  Index token_count() const { return header_.tokens; }

  /// These take effect at the next token, so that no sentence or document is empty.
  void end_sentence() { in_sentence_ = false; }
  void end_document() { in_sentence_ = in_document_ = false; }

  void add(std::span<const Index> ids) {
    if (ids.empty()) return;
    if (!std::exchange(in_sentence_, true)) add_start(sentences_, header_.sentences);
    if (!std::exchange(in_document_, true)) add_start(documents_, header_.documents);
    for (const Index id : ids) write(file_, static_cast<std::int32_t>(id));
    header_.tokens += std::ssize(ids);
  }

  void finish() {
    if (header_.tokens % 2 != 0) write(file_, std::int32_t{0});
    for (std::FILE* table : {sentences_.get(), documents_.get()}) {
      write(table, header_.tokens);
      require_io(std::fflush(table) == 0, path_, "write");
      reread(table, path_, [&](std::string_view block) { write_bytes(file_, block, path_); });
    }
    require_io(std::fseek(file_, 0, SEEK_SET) == 0, path_, "write");
    write(file_, header_);
    require_io(std::fflush(file_) == 0, path_, "write");
    write(file_, hash_open_file(file_, path_));
  }

 private:
  // Beside the token file, since the folder for temporary files may be in memory.
  File open_scratch() const {
    const Path name = path_.string() + ".starts";
    File file(std::fopen(name.c_str(), "w+b"));
    require_io(file != nullptr && std::remove(name.c_str()) == 0, path_, "write");
    return file;
  }

  void add_start(const File& table, Index& count) {
    write(table.get(), header_.tokens);
    ++count;
  }

  template <class Value>
  void write(std::FILE* file, const Value& value) const {
    write_bytes(file, {reinterpret_cast<const char*>(&value), sizeof value}, path_);
  }

  std::FILE* file_;
  Path path_;
  TokenFileHeader header_;
  File sentences_, documents_;
  bool in_sentence_ = false, in_document_ = false;
};

/// A token file, mapped read-only and checked from end to end.
struct TokenFile {
  explicit TokenFile(const Path& path) {
    const std::string_view bytes = map(path);
    std::memcpy(&header, bytes.data(), sizeof header);
    const TokenFileHeader current;
    require(header.magic == current.magic, path.string(), ": this is not one of heed's token files");
    require(header.version == current.version, path.string(), ": this heed reads token files of version ",
            current.version, ", got version ", header.version);

    const auto require_whole = [&](bool condition, const char* rule) {
      require(condition, path.string(), ": the token file is cut off or damaged: ", rule, "; tokenize the text again");
    };
    const Index size = std::ssize(bytes);
    for (const Index count : {header.tokens, header.sentences, header.documents}) {
      require_whole(count > 0 && count < size, "its size must fit its header");
    }
    const Index tables = Index{sizeof header} + round_up(4 * header.tokens, 8);
    const Index checksum = tables + 8 * (header.sentences + 1 + header.documents + 1);
    require_whole(size == checksum + 8, "its size must fit its header");
    require_whole(hash_words(bytes.substr(0, to_size(checksum))) == array<std::uint64_t>(checksum, 1).front(),
                  "its checksum must fit its contents");

    tokens = array<std::int32_t>(sizeof header, header.tokens);
    sentence_starts = array<Index>(tables, header.sentences + 1);
    document_starts = array<Index>(tables + 8 * (header.sentences + 1), header.documents + 1);
    require_whole(std::ranges::all_of(tokens, [&](Index id) { return id >= 0 && id < header.vocabulary_size; }),
                  "its ids must be in the vocabulary");
    require_whole(covers_tokens(sentence_starts) && covers_tokens(document_starts) &&
                      std::ranges::includes(sentence_starts, document_starts),
                  "its sentences and documents must follow one another");
  }

  TokenFileHeader header;
  std::span<const std::int32_t> tokens;
  std::span<const Index> sentence_starts, document_starts;

 private:
  std::string_view map(const Path& path) {
    const File file = open_file(path, "rb");
    const std::size_t size = to_size(size_of_regular_file(file, path));
    require(size >= sizeof header, path.string(), ": a token file starts with a header of ", sizeof header,
            " bytes, got ", size);
    mapping_ = map_file(file, path, static_cast<Index>(size), /*writable=*/false);
    return {static_cast<const char*>(mapping_.get()), size};
  }

  template <class T>
  std::span<const T> array(Index offset, Index count) const {
    return {reinterpret_cast<const T*>(static_cast<const char*>(mapping_.get()) + offset), to_size(count)};
  }

  bool covers_tokens(std::span<const Index> starts) const {
    return starts.front() == 0 && starts.back() == header.tokens &&
           std::ranges::adjacent_find(starts, std::greater_equal{}) == starts.end();
  }

  std::shared_ptr<void> mapping_;
};

}  // namespace heed::detail
