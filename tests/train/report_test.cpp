#include "heed/train/report.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace {

using nlohmann::json;

std::string page_of(std::string_view records, std::string_view title = "run") {
  return heed::training_report(json::parse(records).get<std::vector<json>>(), title);
}

int count(std::string_view page, std::string_view text) {
  int found = 0;
  for (auto at = page.find(text); at != std::string_view::npos; at = page.find(text, at + 1)) ++found;
  return found;
}

/// Whether the page has a chart, and no coordinate came from a division by zero or an overflow.
bool is_drawn(std::string_view page) {
  return count(page, "<svg") > 0 && count(page, "nan,") + count(page, "nan'") + count(page, "inf") == 0;
}

}  // namespace

TEST_CASE("report: each metric has a chart, shared with its validation curve") {
  const std::string page = page_of(R"([{"step": 1, "epoch": 1, "loss": 4.5, "lr": 0.001, "aux": 3},
                                       {"step": 2, "epoch": 1, "loss": 2.25, "lr": 0.002},
                                       {"step": 2, "val_loss": 2.75, "val_bleu": 38.1}])");
  CHECK(count(page, "<svg") == 4);
  CHECK(count(page, "<polyline") == 5);
  CHECK(count(page, "<h2>bleu</h2>") == 1);
  CHECK(page.find("<h2>loss</h2>") == page.find("<h2>"));
  CHECK(count(page, ">loss <b>2.25</b>") == 1);
  CHECK(count(page, ">val_loss <b>2.75</b>") == 1);
}

TEST_CASE("report: ticks are round, and whole for steps") {
  const std::string page = page_of(R"([{"step": 1, "loss": 0.93}, {"step": 2, "loss": -0.17}])");
  for (const char* tick : {">-0.2<", ">0<", ">0.6<", ">2<"}) CHECK(count(page, tick) == 1);
  CHECK(count(page, ">1.2<") == 0);
}

TEST_CASE("report: the page loads and runs nothing") {
  const std::string page = page_of(R"([{"step": 1, "loss": 1}])");
  for (const char* text : {"<script", "<link", "src=", "href=", "url(", "@import"}) CHECK(count(page, text) == 0);
}

TEST_CASE("report: the title and the metrics' names stay text") {
  const std::string page = page_of(R"([{"step": 1, "'><img \"": 1}])", "<script>R&D</script>");
  CHECK(count(page, "<script") + count(page, "<img") == 0);
  CHECK(count(page, "&lt;script&gt;R&amp;D&lt;/script&gt;") == 2);
  CHECK(count(page, "&#39;&gt;&lt;img &quot;") == 3);
}

TEST_CASE("report: what is not a number at a step is left out") {
  CHECK(count(page_of("[]"), "No metrics") == 1);
  CHECK(count(page_of(R"([{"step": 1, "loss": null, "note": "text"}, {"loss": 1}, [1], null])"), "No metrics") == 1);

  const std::vector<json> diverged = {
      {{"step", 1}, {"loss", 3}}, {{"step", 2}, {"loss", HUGE_VAL}}, {{"step", 3}, {"loss", std::nan("")}}};
  const std::string page = heed::training_report(diverged, "run");
  CHECK(is_drawn(page));
  CHECK(count(page, "<circle") == 1);
}

TEST_CASE("report: single points, constants and extreme values are drawn") {
  for (const double first : {0.0, 5e-324, 1e-30, -2.0, 1.0, 1.0 + 1e-15, 9e299}) {
    for (const double second : {first, -first, 1.0}) {
      const std::vector<json> records = {{{"step", 1}, {"loss", first}}, {{"step", 2}, {"loss", second}}};
      CHECK(is_drawn(heed::training_report(records, "run")));
      CHECK(is_drawn(heed::training_report({records.data(), 1}, "run")));
    }
  }
}

TEST_CASE("report: a long run is thinned, and keeps its spikes") {
  std::vector<json> records(20'000);
  for (std::size_t step = 0; step < records.size(); ++step) records[step] = {{"step", step}, {"loss", 1}};
  records[12'345]["loss"] = 10;
  const std::string page = heed::training_report(records, "run");
  CHECK(page.size() < 20'000);
  CHECK(count(page, ",12 ") == 1);  // The top of the chart.
}
