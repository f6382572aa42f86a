#include "heed/text.hpp"
#include "heed/tune.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace heed;
using namespace heed::testing;

namespace {

constexpr Index the_mask = 4;

std::vector<Index> counting(Index first, Index count) { return arange(first, first + count).to_vector(); }

double share_of(Index part, Index whole) { return static_cast<double>(part) / static_cast<double>(whole); }

doctest::Approx about(double value, double within) { return doctest::Approx(value).epsilon(within / (1 + value)); }

/// Documents of 6 sentences, each sentence with its document's word and its own number.
struct NumberedCorpus {
  TemporaryFolder folder;
  std::string text = [] {
    std::string all;
    for (int document = 0; document < 60; ++document) {
      for (int sentence = 0; sentence < 6; ++sentence)
        all += to_text("D", document, " s", sentence, sentence % 2 == 0 ? " . " : " x . ");
      all += "\n\n";
    }
    return all;
  }();
  Tokenizer tokenizer = train_word_piece_tokenizer(std::vector{text});
  Corpus corpus = Corpus::tokenize(folder.with("text.txt", text), tokenizer, folder / "text.tokens");
};

}  // namespace

TEST_CASE("masking scores 15% of the text, splits those 80/10/10, and spares the special tokens") {
  Encoding input{.ids = counting(1000, 100'000), .sequence = std::vector<Index>(100'000)};
  std::fill_n(input.sequence.begin(), 100, -1);
  const Sample sample = mask_tokens(input, the_mask, 1000, {7});
  Index scored = 0;
  Index masked = 0;
  Index kept = 0;
  bool as_promised = true;
  for (std::size_t i = 0; i < input.ids.size(); ++i) {
    const Index id = sample.inputs[0].ids[i];
    const bool is_scored = sample.labels[i] != ignored_label;
    as_promised = as_promised && (is_scored ? sample.labels[i] == input.ids[i] && i >= 100 : id == input.ids[i]);
    scored += Index{is_scored};
    masked += Index{id == the_mask};
    kept += Index{is_scored && id == input.ids[i]};
  }
  CHECK(as_promised);
  CHECK(share_of(scored, 99'900) == about(0.15, 0.004));
  CHECK(share_of(masked, scored) == about(0.8, 0.01));
  CHECK(share_of(kept, scored) == about(0.1, 0.01));
}

TEST_CASE("span corruption takes 15% in spans of 3, and source and target give the text back, at any length") {
  const std::vector<Index> sentinels = counting(0, 100);
  for (const Index length : {1, 2, 3, 7, 20, 101, 200, 4000}) {
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
      const std::vector<Index> ids = counting(100, length);
      const auto [source, target] = corrupt_spans(ids, sentinels, {seed});
      std::vector<Index> restored;
      auto next = target.begin();
      for (const Index id : source) {
        if (id >= 100) restored.push_back(id);
        if (id >= 100 || *next++ != id) continue;
        while (next != target.end() && *next >= 100) restored.push_back(*next++);
      }
      CHECK(restored == ids);
      CHECK(std::ranges::adjacent_find(source, [](Index a, Index b) { return a < 100 && b < 100; }) == source.end());
      if (length == 200) CHECK(std::pair(source.size(), target.size()) == std::pair<std::size_t, std::size_t>(180, 40));
    }
  }
}

TEST_CASE("each of BART's noises has its share") {
  constexpr Index length = 60'000;
  const Passage text{counting(10, length)};
  const auto shares = [&](const DenoisingOptions& options) {
    const std::vector<Index> noisy = add_noise(text, the_mask, {3}, options);
    const Index masks = std::ranges::count(noisy, the_mask);
    return std::pair(share_of(length - (std::ssize(noisy) - masks), length), share_of(masks, length));
  };
  const auto [infilled, infill_masks] = shares({});
  CHECK(infilled == about(0.3, 0.01));
  CHECK(infilled / infill_masks == about(3, 0.08));
  const auto [hidden, masks] = shares({.mask = 0.15, .infill = 0});
  CHECK(hidden == masks);
  CHECK(hidden == about(0.15, 0.005));
  const auto [deleted, none] = shares({.deletion = 0.2, .infill = 0});
  CHECK(deleted == about(0.2, 0.005));
  CHECK(none == 0);
  CHECK(shares({.mask = 0.1, .deletion = 0.1}).first == about(0.5, 0.01));
  CHECK_ERROR("must leave some tokens", shares({.mask = 0.7}));

  std::set<std::vector<Index>> orders;
  std::set<std::vector<Index>> rotations;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    orders.insert(add_noise({{5, 6}, {7}, {8}}, the_mask, {seed}, {.infill = 0}));
    rotations.insert(add_noise({{5, 6, 7}}, the_mask, {seed}, {.infill = 0, .shuffle = false, .rotate = true}));
  }
  CHECK(orders == std::set<std::vector<Index>>{
                      {5, 6, 7, 8}, {5, 6, 8, 7}, {7, 5, 6, 8}, {7, 8, 5, 6}, {8, 5, 6, 7}, {8, 7, 5, 6}});
  CHECK(rotations == std::set<std::vector<Index>>{{5, 6, 7}, {6, 7, 5}, {7, 5, 6}});
}

TEST_CASE("passages hold every token once, within their length and their document") {
  const NumberedCorpus data;
  for (const Index most : {2, 5, 12, 1000}) {
    const Passages passages(data.corpus, most);
    std::vector<Index> all;
    for (Index i = 0; i < passages.size(); ++i) {
      const std::vector<Index> ids = flattened(passages[i]);
      CHECK(std::ssize(ids) <= std::min<Index>(most, 21));
      all.insert(all.end(), ids.begin(), ids.end());
    }
    CHECK(std::ranges::equal(all, data.corpus.tokens()));
  }
  CHECK(Passages(data.corpus, 1000).size() == 60);
  CHECK(Passages(data.corpus, 1000, 21 * 58 + 3).size() == 2);
}

TEST_CASE("half of the pairs are as written, and the others swapped or from another document") {
  const NumberedCorpus data;
  const Passages passages(data.corpus, 30);
  Index swapped = 0;
  Index foreign = 0;
  bool as_labelled = true;
  for (Index draw = 0; draw < 2000; ++draw) {
    const RandomKey key = RandomKey{1}.split(draw);
    const std::vector<Index> whole = flattened(passages[draw % 60]);
    const SentencePair order = sentence_order_pair(passages[draw % 60], key);
    const SentencePair next = next_sentence_pair(passages, draw % 60, key);
    as_labelled =
        as_labelled &&
        flattened(order.label == 0 ? Passage{order.first, order.second} : Passage{order.second, order.first}) ==
            whole &&
        (next.label == 0 ? flattened(Passage{next.first, next.second}) == whole : next.second[0] != next.first[0]) &&
        next.first.size() + next.second.size() <= 30;
    swapped += order.label;
    foreign += next.label;
  }
  CHECK(as_labelled);
  CHECK(share_of(swapped, 2000) == about(0.5, 0.04));
  CHECK(share_of(foreign, 2000) == about(0.5, 0.04));
  CHECK(sentence_order_pair({{5, 6}}, {0}).label == ignored_label);
}

TEST_CASE("batches are framed as the tokenizer frames texts, and masked anew in each epoch but the same on a return") {
  const NumberedCorpus data;
  const Tokenizer& tokenizer = data.tokenizer;
  CHECK(Framing(tokenizer)(tokenizer.encode("d1 x"), tokenizer.encode("s2")) == tokenizer.prepare_pair("d1 x", "s2"));
  NoisyBatches batches({data.corpus, 30}, noise::masking(tokenizer), {.batch_size = 20});
  const auto labels = [&](Index epoch) { return joined<Index>(batches.at(epoch, 1), &Sample::labels); };
  CHECK(!equal(labels(0), labels(1)));
  CHECK(equal(labels(0), labels(0)));
}

TEST_CASE("ELECTRA draws from the generator, and a draw of the original token is no replacement") {
  manual_seed(0);
  constexpr Index count = 4000;
  Sample masked{.inputs = {{std::vector<Index>(count + 1, the_mask)}}, .labels = std::vector<Index>(count + 1, 0)};
  masked.labels[0] = ignored_label;
  const Sample filled = fill_in({&masked, 1}, log(tensor({0.7, 0.3})).expand({count, 2}).contiguous())[0];
  CHECK(filled.inputs[0].ids[0] == the_mask);
  CHECK(filled.labels[0] == 0);
  CHECK(std::equal(filled.labels.begin() + 1, filled.labels.end(), filled.inputs[0].ids.begin() + 1));
  CHECK(share_of(std::ranges::count(filled.labels, 1), count) == about(0.3, 0.03));
}
