#include "heed/data/corpus.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "text/stages.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

constexpr const char* corpus_v1_text = "The cat. It sat.\nYes\n\nEl niño.\n";

Tokenizer corpus_bpe() { return Tokenizer::load(fixture("text/bpe.json")); }

Ids corpus_ids(const Corpus& corpus) { return {corpus.tokens().begin(), corpus.tokens().end()}; }

/// The text between each start and the next.
Texts corpus_stretches(const Corpus& corpus, std::span<const Index> starts, const Tokenizer& tokenizer) {
  const Ids ids = corpus_ids(corpus);
  Texts texts;
  for (std::size_t i = 1; i < starts.size(); ++i) {
    texts.push_back(
        tokenizer.decode(std::span(ids).subspan(to_size(starts[i - 1]), to_size(starts[i] - starts[i - 1]))));
  }
  return texts;
}

}  // namespace

TEST_CASE("corpus: blank lines end documents, and stops before capitals end sentences") {
  const TemporaryFolder folder;
  const Tokenizer bpe = corpus_bpe();
  const Path text = folder.with("a.txt", "\uFEFF\nGo. \"Why?\" Él said e.g. no 3.5!  ¿Y?\r\nYes\n \n\n[end]");
  const Corpus corpus = Corpus::tokenize(text, bpe, folder / "a.tokens");
  CHECK(corpus_stretches(corpus, corpus.sentence_starts(), bpe) ==
        Texts{"Go.", " \"Why?\"", " Él said e.g. no 3.5!", "  ¿Y?", "Yes", "[end]"});
  CHECK(corpus_stretches(corpus, corpus.document_starts(), bpe) ==
        Texts{"Go. \"Why?\" Él said e.g. no 3.5!  ¿Y?Yes", "[end]"});
  CHECK(std::ranges::distance(std::filesystem::directory_iterator(folder.path())) == 2);
}

TEST_CASE("corpus: the tokens are those of the whole line with any tokenizer") {
  const TemporaryFolder folder;
  const std::string line = " The cat sat.  Then it ran! Él no. ";
  for (const char* name : {"bert", "gpt2", "llama2", "t5"}) {
    CAPTURE(name);
    const Corpus corpus = Corpus::tokenize(folder.with("a.txt", line), tiny(name), folder / "a.tokens");
    CHECK(corpus_ids(corpus) == tiny(name).encode(line));
    CHECK(corpus.sentence_starts().size() == 4);
  }
}

TEST_CASE("corpus: a very long line comes in parts, and keeps its tokens and sentences") {
  const TemporaryFolder folder;
  const Tokenizer bert = tiny("bert");
  std::string line;
  std::size_t sentences = 0;
  for (; line.size() < 3 * detail::corpus_block_size / 2; ++sentences)
    line += "The cat" + std::string(200, ' ') + "sat. ";
  const Corpus corpus = Corpus::tokenize(folder.with("a.txt", line), bert, folder / "a.tokens");
  CHECK(corpus_ids(corpus) == bert.encode(line));
  CHECK(corpus.sentence_starts().size() == sentences + 1);
  CHECK(corpus.document_starts().size() == 2);

  std::string unbroken;
  while (unbroken.size() < 3 * detail::corpus_block_size) unbroken += "東";
  const Texts parts = sample_lines(folder.with("b.txt", unbroken), 1 << 30);
  REQUIRE(parts.size() == 3);
  CHECK(parts[0] + parts[1] + parts[2] == unbroken);
  CHECK_ERROR("b.txt: line 2: the text is not UTF-8", sample_lines(folder.with("b.txt", unbroken + "\n\xFF"), 1));
}

TEST_CASE("corpus: a token file is reused only if it is whole and of the same text and tokenizer") {
  const TemporaryFolder folder;
  const Path text = folder.with("a.txt", "the cat"), tokens = folder / "a.tokens";
  const Corpus first = Corpus::tokenize(text, corpus_bpe(), tokens);
  std::filesystem::create_hard_link(tokens, folder / "first");
  CHECK(Corpus::tokenize(text, corpus_bpe(), tokens).fingerprint() == first.fingerprint());
  CHECK(std::filesystem::equivalent(tokens, folder / "first"));

  folder.with("a.tokens", read_file(tokens).substr(0, 70));
  CHECK(corpus_ids(Corpus::tokenize(text, corpus_bpe(), tokens)) == corpus_ids(first));
  CHECK(Corpus::tokenize(text, tiny("bert"), tokens).fingerprint() != first.fingerprint());
  const Corpus other = Corpus::tokenize(folder.with("a.txt", "the dog"), corpus_bpe(), tokens);
  CHECK(other.fingerprint() != first.fingerprint());
  CHECK(corpus_bpe().decode(corpus_ids(other)) == "the dog");
  CHECK(corpus_bpe().decode(corpus_ids(first)) == "the cat");
}

TEST_CASE("corpus: a failure leaves the earlier token file and nothing else") {
  const TemporaryFolder folder;
  const Path tokens = folder.with("a.tokens", "earlier");
  const auto tokenize = [&](const Path& text) { return Corpus::tokenize(text, corpus_bpe(), tokens); };
  CHECK_ERROR("a.txt: line 2: the text is not UTF-8", tokenize(folder.with("a.txt", "a\nS\xED")));
  CHECK_ERROR("a.txt: there must be text to train on, got none", tokenize(folder.with("a.txt", "\n \n")));
  CHECK_ERROR("must be a regular file", tokenize(folder.path()));
  CHECK_ERROR("must not be the text itself", tokenize(tokens));
  CHECK(read_file(tokens) == "earlier");
  CHECK(std::ranges::distance(std::filesystem::directory_iterator(folder.path())) == 2);
}

TEST_CASE("corpus: version 1 of the format is read and written") {
  const TemporaryFolder folder;
  Corpus::tokenize(folder.with("a.txt", corpus_v1_text), corpus_bpe(), folder / "a.tokens");
  CHECK(read_file(folder / "a.tokens") == read_file(fixture("corpus_v1.tokens")));
  const Corpus stored = Corpus::open(fixture("corpus_v1.tokens"));
  CHECK(corpus_stretches(stored, stored.sentence_starts(), corpus_bpe()) ==
        Texts{"The cat.", " It sat.", "Yes", "El niño."});
  CHECK(stored.document_starts()[1] == stored.sentence_starts()[3]);
}

TEST_CASE("corpus: a damaged token file is an error") {
  const TemporaryFolder folder;
  const std::string whole = read_file(fixture("corpus_v1.tokens"));
  const auto open = [&](const std::string& bytes) { return Corpus::open(folder.with("a.tokens", bytes)); };
  for (std::size_t place = 0; place < whole.size(); place += 3) {
    std::string flipped = whole;
    flipped[place] ^= 0x40;
    CHECK_ERROR("a.tokens: ", open(flipped));
    CHECK_ERROR("a.tokens: ", open(whole.substr(0, place)));
  }
  const auto forged = [&](std::size_t place, Index value) {
    std::string bytes = whole.substr(0, whole.size() - 8);
    std::memcpy(&bytes[place], &value, sizeof value);
    const std::uint64_t checksum = detail::hash_words(bytes);
    return open(bytes.append(reinterpret_cast<const char*>(&checksum), sizeof checksum));
  };
  CHECK_ERROR("this is not one of heed's token files", forged(0, 0));
  CHECK_ERROR("reads token files of version 1, got version 2", forged(8, 2));
  CHECK_ERROR("cut off or damaged: its size must fit its header", forged(40, Index{1} << 62));
  CHECK_ERROR("its ids must be in the vocabulary", forged(64, -1));
  CHECK_ERROR("must follow one another", forged(whole.size() - 24, 1));
}

TEST_CASE("corpus: a sample is spread evenly over the lines") {
  const TemporaryFolder folder;
  CHECK(sample_lines(folder.with("a.txt", "a\r\n \nb c"), 100) == Texts{"a", "b c"});
  std::string numbers;
  for (int number = 1000; number < 2000; ++number) numbers += std::to_string(number) + "\n";
  CHECK(sample_lines(folder.with("a.txt", numbers), 625).size() == 125);
  CHECK(sample_lines(folder / "a.txt", 625).back() == "1992");
  CHECK_ERROR("most_bytes must be positive, got 0", sample_lines(folder / "a.txt", 0));
}
