#include "heed/train/bleu.hpp"

#include <string>
#include <vector>

#include "heed/io/json.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

using namespace heed;
using Texts = std::vector<std::string>;

TEST_CASE("bleu: scores equal sacreBLEU's") {
  const Json expected = read_json(testing::fixture("text/expected.json"));
  for (const Json& example : expected["bleu"]) {
    CAPTURE(example.dump());
    const double score = corpus_bleu(example["translations"].get<Texts>(), example["references"].get<Texts>());
    CHECK(score == doctest::Approx(example["score"].get<double>()).epsilon(1e-12));
  }
}

TEST_CASE("bleu: nothing scores 0, and bad input is refused") {
  CHECK(corpus_bleu({}, {}) == 0);
  CHECK_ERROR("got 1 translations and 2 references", corpus_bleu(Texts{"a"}, Texts{"a", "b"}));
  CHECK_ERROR("corpus_bleu: each sentence must be UTF-8", corpus_bleu(Texts{"a"}, Texts{"\xFF"}));
}
