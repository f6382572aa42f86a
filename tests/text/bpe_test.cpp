#include <algorithm>
#include <cstddef>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "heed/text/training.hpp"
#include "text/stages.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

Texts random_texts(std::mt19937& random, const Texts& alphabet) {
  Texts texts(30);
  for (std::string& text : texts) {
    for (auto length = random() % 16; length > 0; --length) text += alphabet[random() % alphabet.size()];
  }
  return texts;
}

/// BPE on words of ASCII letters as a textbook gives it: count all pairs again for each merge.
class PlainBpe {
 public:
  explicit PlainBpe(const Texts& words) {
    while (true) {
      std::map<Ids, int> counts;
      for (const std::string& word : words) {
        const Ids ids = encode(word);
        for (std::size_t i = 1; i < ids.size(); ++i) ++counts[{ids[i - 1], ids[i]}];
      }
      if (counts.empty() || size() == limit) return;
      merges_.push_back(std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first);
    }
  }

  Index size() const { return bytes_.size() + std::ssize(merges_); }

  Ids encode(const std::string& word) const {
    Ids ids;
    for (const char letter : word) ids.push_back(bytes_.id(std::string(1, letter)));
    Index joined = bytes_.size();
    for (const Ids& merge : merges_) {
      while (const auto found = std::ranges::search(ids, merge)) *ids.erase(found.begin()) = joined;
      ++joined;
    }
    return ids;
  }

  static constexpr Index limit = 310;

 private:
  Tokenizer bytes_ = train_bpe_tokenizer({});
  std::vector<Ids> merges_;
};

}  // namespace

TEST_CASE("bpe: training and encoding agree with the plain algorithm") {
  std::mt19937 random(1);
  for (const Texts& alphabet : {Texts{"a"}, Texts{"a", "b"}, Texts{"a", "a", "b", "c"}, Texts{"ab", "ba", "c", "d"}}) {
    const Texts words = random_texts(random, alphabet);
    const Tokenizer fast = train_bpe_tokenizer(words, {.vocabulary_size = PlainBpe::limit});
    const PlainBpe plain(words);
    CHECK(fast.size() == plain.size());
    for (const Texts& texts : {words, random_texts(random, alphabet)}) {
      for (const std::string& word : texts) CHECK(fast.encode(word) == plain.encode(word));
    }
  }
}

TEST_CASE("bpe: any text survives a round trip, and any ids decode to UTF-8") {
  std::mt19937 random(2);
  const Texts alphabet = {"a", "B", " ",  " ",  "\n",     "'s",    "7",
                          "ñ", "Ġ", "東", "🙂", "\u00AD", "[end]", std::string(1, '\0')};
  const Tokenizer bpe = train_bpe_tokenizer(random_texts(random, alphabet));
  for (int round = 0; round < 10; ++round) {
    for (const std::string& text : random_texts(random, alphabet)) {
      Ids ids = bpe.encode(text);
      CHECK(bpe.decode(ids) == text);
      for (Index& id : ids) id = static_cast<Index>(random() % 500) - 10;
      CHECK_NOTHROW(bpe.encode(bpe.decode(ids)));
    }
  }
}

TEST_CASE("bpe: splitting knows Unicode's letters, digits and spaces") {
  const std::string text = "naïve isn't ٣4\u3000\u3000!?  x";
  const Tokenizer bpe = train_bpe_tokenizer(Texts{text});
  Texts words;
  for (const Index id : bpe.encode(text)) words.push_back(bpe.decode(Ids{id}));
  CHECK(words == Texts{"naïve", " isn", "'t", " ٣4", "\u3000", "\u3000", "!?", " ", " x"});
}

TEST_CASE("bpe: a prefix space makes the first word like the others, and decoding takes it off") {
  const Tokenizer bpe = train_bpe_tokenizer(Texts{"go go"}, {.add_prefix_space = true});
  CHECK(bpe.encode("go go") == Ids(2, bpe.id("Ġgo")));
  CHECK(bpe.decode(bpe.encode("go go")) == "go go");
  CHECK(bpe.encode("").empty());
}

TEST_CASE("bpe: one huge word takes neither quadratic time nor the stack") {
  constexpr std::size_t length = 1 << 19;
  const Texts letters = {std::string(length, 'a')};
  const Tokenizer bpe = train_bpe_tokenizer(letters);
  CHECK(bpe.encode(letters[0] + "a").size() == 2);
  CHECK(bpe.encode(std::string(length, '\n') + "a").size() == length + 1);
}
