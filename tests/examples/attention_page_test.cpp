#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "../../examples/attention/page.hpp"
#include "support/errors.hpp"

using namespace heed;

namespace {

/// The data as a browser finds it: up to the first `<`, which is all that could end the script.
Json data_of(const std::string& page) {
  const std::string opening = "type='application/json'>";
  const auto start = page.find(opening) + opening.size();
  return parse_json(page.substr(start, page.find('<', start) - start), "page");
}

/// The fractions from 0 to 1 that the characters stand for.
std::vector<double> unpacked(const Json& data, const std::string& text) {
  std::vector<double> fractions;
  for (const char c : text) fractions.push_back((c - data["firstCharacter"].get<int>()) / data["steps"].get<double>());
  return fractions;
}

attention::View view_of(const std::vector<std::string>& tokens, Index layers = 1, Index heads = 1) {
  const Index length = std::ssize(tokens);
  const Tensor<float> uniform = full({heads, length, length}, 1.0F / static_cast<float>(length));
  return {"model", {{"encoder", tokens, tokens, std::vector(to_size(layers), uniform)}}, {}};
}

}  // namespace

TEST_CASE("attention page: tokens and names stay text") {
  const std::vector<std::string> tokens = {"<script>", "</script>", "<!--", "\"'\\", "\u2028", "&lt;", {"\0", 1}, "😀"};
  attention::View view = view_of(tokens);
  view.model = view.groups[0].name = "</title></script><img src=x>";
  view.groups[0].keys[0] = "half \xF0\x9F";
  const std::string page = attention::page(view);
  const Json data = data_of(page);
  CHECK(data["groups"][0]["queries"] == tokens);
  CHECK(data["groups"][0]["keys"][0] == "half \uFFFD");
  CHECK(data["model"] == view.model);
  CHECK(data["positions"].is_null());
  for (const char* text : {"<img", "<!--", "\u2028", "innerHTML", "http", "url("}) CHECK(page.find(text) == page.npos);
}

TEST_CASE("attention page: weights keep their order, and their value to about 0.01") {
  Tensor<float> weights = empty({2, 30, 20});
  for (int i = 0; i < 1200; ++i) weights.mutable_data()[i] = static_cast<float>(i) / 1199;
  weights = weights.transpose(1, 2);
  const std::vector<std::string> queries(20, "q"), keys(30, "k");
  const Json data = data_of(attention::page({"model", {{"cross", queries, keys, {weights}}}, {}}));
  const std::vector<double> roots = unpacked(data, data["groups"][0]["layers"][0]);
  const std::vector<float> expected = weights.to_vector();
  REQUIRE(roots.size() == expected.size());
  for (std::size_t i = 0; i < roots.size(); ++i) CHECK(std::abs(roots[i] * roots[i] - expected[i]) < 0.0112);
}

TEST_CASE("attention page: positions are scaled by the largest finite one") {
  attention::View view = view_of({"a"});
  view.positions = empty({1, 5});
  std::ranges::copy(std::vector{-4.0F, 0.0F, 4.0F, std::nanf(""), std::numeric_limits<float>::infinity()},
                    view.positions.mutable_data());
  const Json data = data_of(attention::page(view));
  CHECK(data["positions"]["largest"] == 4);
  CHECK(data["positions"]["width"] == 5);
  CHECK(unpacked(data, data["positions"]["values"]) == std::vector{0.0, 0.5, 1.0, 0.5, 1.0});
}

TEST_CASE("attention page: 128 tokens in 12 layers of 12 heads take under 2.5 MB") {
  CHECK(attention::page(view_of(std::vector<std::string>(128, "token"), 12, 12)).size() < 2'500'000);
}

TEST_CASE("attention page: shapes must fit the tokens") {
  attention::View view = view_of({"a", "b"});
  view.positions = full({3}, 0.0F);
  CHECK_ERROR("positions must be [length, width] and not empty, got [3]", attention::page(view));
  view.positions = {};
  view.groups[0].keys.emplace_back("c");
  CHECK_ERROR("\"encoder\" must be [heads, 2, 3] and not empty, got [1, 2, 2]", attention::page(view));
  CHECK_ERROR("must have a layer", attention::page(view_of({"a"}, 0)));
  CHECK_ERROR("must be a group", attention::page({}));
}
