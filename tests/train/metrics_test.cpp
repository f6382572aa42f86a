#include "heed/train/metrics.hpp"

#include <cmath>
#include <string>
#include <vector>

#include "heed/io/json.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

using namespace heed;

namespace {

using ClassIds = std::vector<Index>;
using AnswerList = std::vector<std::string>;
using TagLists = std::vector<std::vector<std::string>>;
using Scores = std::vector<double>;

Json metric_cases(const char* kind) { return read_json(testing::fixture("metrics.json")).at(kind); }

doctest::Approx reference_figure(const Json& figure) { return doctest::Approx(figure.get<double>()).epsilon(1e-12); }

}  // namespace

TEST_CASE("metrics: accuracy and F1 equal scikit-learn's") {
  for (const Json& example : metric_cases("classes")) {
    const auto predicted = example["predicted"].get<ClassIds>(), labels = example["labels"].get<ClassIds>();
    CHECK(accuracy(predicted, labels) == reference_figure(example["accuracy"]));
    CHECK(macro_f1(predicted, labels) == reference_figure(example["macro_f1"]));
    CHECK(binary_f1(predicted, labels) == reference_figure(example["binary_f1"]));
  }
  CHECK(binary_f1(ClassIds{0, 0, 0}, ClassIds{0, 1, 1}, 0) == 0.5);
}

TEST_CASE("metrics: entity F1 equals seqeval's") {
  for (const Json& example : metric_cases("entities")) {
    const double f1 = entity_f1(example["predicted"].get<TagLists>(), example["tags"].get<TagLists>());
    CHECK(f1 == reference_figure(example["f1"]));
  }
}

TEST_CASE("metrics: answers are scored as in SQuAD") {
  for (const Json& example : metric_cases("answers")) {
    const auto predicted = example["predicted"].get<std::string>();
    const auto answers = example["answers"].get<AnswerList>();
    CAPTURE(predicted);
    CHECK(exact_match(predicted, answers) == reference_figure(example["exact_match"]));
    CHECK(token_f1(predicted, answers) == doctest::Approx(example["token_f1"].get<double>()).epsilon(1e-6));
  }
  CHECK(exact_match("a", AnswerList{"the"}) == 1);
  CHECK(token_f1("a", AnswerList{"the"}) == 0);  // version 1.1 finds no shared word
}

TEST_CASE("metrics: correlations equal SciPy's") {
  for (const Json& example : metric_cases("correlations")) {
    const auto a = example["a"].get<Scores>(), b = example["b"].get<Scores>();
    CHECK(pearson(a, b) == reference_figure(example["pearson"]));
    CHECK(spearman(a, b) == reference_figure(example["spearman"]));
  }
  CHECK(pearson(Scores{0.1, 0.1, 0.1}, Scores{1, 2, 4}) == 0);
  CHECK(spearman(Scores{1, 2}, Scores{3, 3}) == 0);
}

TEST_CASE("metrics: the perplexity of a uniform guess is the number of choices") {
  CHECK(perplexity(std::log(50.0)) == doctest::Approx(50));
}

TEST_CASE("metrics: nothing scores 0, and bad input is refused") {
  CHECK(Scores{accuracy({}, {}), macro_f1({}, {}), binary_f1({}, {}), entity_f1({}, {}), spearman({}, {})} ==
        Scores(5));
  CHECK_ERROR("accuracy: both lists must be of one length, got 1 and 0", accuracy(ClassIds{1}, {}));
  CHECK_ERROR("macro_f1: both lists must be of one length", macro_f1({}, ClassIds{1}));
  CHECK_ERROR("got 1 for the 2 of sentence 0", entity_f1(TagLists{{"O"}}, TagLists(1, AnswerList(2, "O"))));
  CHECK_ERROR("a tag must not be empty", entity_f1(TagLists{{"O"}}, TagLists{{""}}));
  CHECK_ERROR("token_f1: an answer must be UTF-8", token_f1("\xFF", {}));
  CHECK_ERROR("spearman: the values must be finite, got 2 and nan at index 1", spearman(Scores{1, 2}, Scores{1, NAN}));
}
