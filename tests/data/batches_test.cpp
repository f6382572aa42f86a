#include <set>

#include "heed/data.hpp"
#include "support/tensors.hpp"

using namespace heed;

TEST_CASE("a split deals every example once, and leaves some in each set") {
  const Split<Index> split = random_split(arange(100).to_vector(), {.valid = 0.15, .test = 0.25});
  CHECK(Shape{split.train.size(), split.valid.size(), split.test.size()} == Shape{60, 15, 25});
  std::set<Index> all;
  for (const auto& set : {split.train, split.valid, split.test}) all.insert(set.begin(), set.end());
  CHECK(all.size() == 100);
  CHECK(random_split(arange(100).to_vector(), {.valid = 0.15, .seed = 1}).valid != split.valid);
  const Split<Index> few = random_split(arange(3).to_vector(), {.valid = 0.1, .test = 0.1});
  CHECK(Shape{few.train.size(), few.valid.size(), few.test.size()} == Shape{1, 1, 1});
  CHECK_ERROR("must leave some for training", random_split(std::vector{1}, {.valid = 0.5, .test = 0.5}));
}

TEST_CASE("each epoch has every example once, in an order that can be looked up again") {
  const auto collate = [](std::span<const Index> some) { return std::vector(some.begin(), some.end()); };
  Batches batches(arange(10).to_vector(), collate, {.batch_size = 4, .shuffle = true});
  std::vector<Index> epochs[2];
  for (std::vector<Index>& seen : epochs) {
    for (const std::vector<Index>& batch : batches) seen.insert(seen.end(), batch.begin(), batch.end());
    CHECK(std::is_permutation(seen.begin(), seen.end(), arange(10).data()));
  }
  CHECK(epochs[0] != epochs[1]);
  CHECK(batches.at(0, 2) == std::vector{epochs[0][8], epochs[0][9]});
  CHECK_ERROR("there are 3 batches, got index 3", batches.at(0, 3));
}

TEST_CASE("a pair batch shifts its target, and pads by position") {
  const PairBatch batch = make_pair_batch(std::vector<IdPair>{{{5, 0, 6}, {2, 7, 0}}, {{8}, {2, 0}}});
  CHECK(equal(batch.source, tensor<Index>({{5, 0, 6}, {8, 0, 0}})));
  CHECK(equal(batch.source_padding.mask(), tensor<bool>({{true, true, true}, {true, false, false}})));
  CHECK(equal(batch.target, tensor<Index>({{2, 7}, {2, 0}})));
  CHECK(equal(batch.labels, tensor<Index>({{7, 0}, {0, ignored_label}})));
}

TEST_CASE("windows score every token but the first once an epoch, and shuffling moves their cuts") {
  for (const bool shuffle : {false, true}) {
    for (const Index count : {2, 9, 30, 33}) {
      TokenWindows windows(arange(count).to_vector(), 8, {.batch_size = 2, .shuffle = shuffle});
      std::set<std::vector<Index>> first_windows;
      for (Index epoch = 0; epoch < 6; ++epoch) {
        std::vector<Index> scored;
        for (Index index = 0; index < windows.size(); ++index) {
          const TextBatch batch = windows.at(epoch, index);
          CHECK(equal(batch.labels, where(batch.padding.mask(), batch.ids + 1, ignored_label)));
          for (const Index label : batch.padding.pack(batch.labels).to_vector()) scored.push_back(label);
          if (any(batch.labels == 1))
            first_windows.insert(batch.labels[argmax(sum(batch.labels == 1, 1)).item()].to_vector());
        }
        std::sort(scored.begin(), scored.end());
        CHECK(scored == arange(1, count).to_vector());
      }
      CHECK((first_windows.size() > 1) == (shuffle && count > 9));
    }
  }
}

TEST_CASE("a stream gives lines as they arrive, also when their ending comes in two parts") {
  int ends[2];
  REQUIRE(::pipe(ends) == 0);
  LineStream stream(ends[0], "stdin");
  const auto after = [&](std::string_view bytes) {
    REQUIRE(::write(ends[1], bytes.data(), bytes.size()) == std::ssize(bytes));
    return stream.next_lines();
  };
  CHECK(after("one\r") == std::vector<std::string>{"one"});
  CHECK(after("\ntwo\n\nthr") == std::vector<std::string>{"two", ""});
  CHECK(after("ee\n") == std::vector<std::string>{"three"});
  CHECK_ERROR("stdin: line 5: the text is not UTF-8", after("\xff\n"));
  for (const int end : ends) ::close(end);
}

TEST_CASE("batches of tensors keep each example's rows together") {
  const Tensor<Index> labels = arange(7);
  std::vector<Index> seen;
  for (const auto& [x, y] : tensor_batches({.batch_size = 3, .shuffle = true}, one_hot(labels, 7), labels)) {
    CHECK(equal(argmax(x, 1), y));
    for (const Index label : y.span()) seen.push_back(label);
  }
  CHECK(std::ranges::is_permutation(seen, labels.span()));
  CHECK_ERROR("got shapes [7] and [2, 7]", tensor_batches({}, labels, zeros({2, 7})));
}
