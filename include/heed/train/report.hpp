#pragma once

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"

namespace heed {
namespace detail::report {

struct Point {
  double step = 0;
  double value = 0;
};

/// One metric through the run.
struct Curve {
  std::string name;
  bool is_validation = false;
  std::vector<Point> points;
};

/// A metric's training and validation curves, of which one may be missing.
struct Chart {
  std::string metric;
  std::vector<Curve> curves;
};

/// Whether a value can be drawn. The bound rules out NaN and keeps the axes' arithmetic from overflowing.
inline bool is_drawable(const nlohmann::json& value) {
  return value.is_number() && std::abs(value.get<double>()) < 1e300;
}

/// The points of every metric in the order of their steps, by the metric's name.
inline std::map<std::string, std::vector<Point>> points_by_name(std::span<const nlohmann::json> records) {
  std::map<std::string, std::vector<Point>> points;
  for (const nlohmann::json& record : records) {
    const auto step = record.find("step");
    if (step == record.end() || !is_drawable(*step)) continue;
    for (const auto& [name, value] : record.get_ref<const nlohmann::json::object_t&>()) {
      if (name == "step" || name == "epoch" || !is_drawable(value)) continue;
      points[name].push_back({step->get<double>(), value.get<double>()});
    }
  }
  for (auto& [name, curve] : points) std::ranges::sort(curve, {}, &Point::step);
  return points;
}

/// The loss first, then the accuracy, then the rest.
inline std::vector<Chart> charts_of(std::span<const nlohmann::json> records) {
  constexpr std::string_view validation_prefix = "val_";
  std::vector<Chart> charts = {{"loss", {}}, {"accuracy", {}}};
  for (auto& [name, points] : points_by_name(records)) {
    const bool is_validation = name.starts_with(validation_prefix);
    const std::string metric = is_validation ? name.substr(validation_prefix.size()) : name;
    auto chart = std::ranges::find(charts, metric, &Chart::metric);
    if (chart == charts.end()) chart = charts.insert(chart, {metric, {}});
    chart->curves.push_back({name, is_validation, std::move(points)});
  }
  std::erase_if(charts, [](const Chart& chart) { return chart.curves.empty(); });
  return charts;
}

/// At most about a thousand of the points. It keeps both ends and the extremes of each stretch, so that spikes show.
inline std::vector<Point> thinned(std::span<const Point> points) {
  constexpr Index stretches = 500;
  const Index count = std::ssize(points);
  if (count <= 2 * stretches) return {points.begin(), points.end()};
  std::vector<Point> kept = {points.front()};
  for (Index stretch = 0; stretch < stretches; ++stretch) {
    const auto [lowest, highest] =
        std::ranges::minmax_element(points.begin() + count * stretch / stretches,
                                    points.begin() + count * (stretch + 1) / stretches, {}, &Point::value);
    kept.insert(kept.end(), {*std::min(lowest, highest), *std::max(lowest, highest)});
  }
  kept.push_back(points.back());
  return kept;
}

/// A number without needless zeros, with thousands as `k` and millions as `M`.
inline std::string number_text(double value, int digits) {
  const double size = std::abs(value);
  if (size >= 1e6 && size < 1e9) return to_text(std::setprecision(digits), value / 1e6, 'M');
  if (size >= 1e3 && size < 1e6) return to_text(std::setprecision(digits), value / 1e3, 'k');
  return to_text(std::setprecision(digits), value);
}

/// Maps a range of values to pixels, and marks it at multiples of 1, 2 or 5 times a power of ten.
class Axis {
 public:
  /// Covers one coordinate of all the chart's points, with ticks at least `least_spacing` apart.
  Axis(const Chart& chart, double Point::* coordinate, double least_spacing, double start_pixel, double end_pixel)
      : start_pixel_(start_pixel), end_pixel_(end_pixel) {
    for (const Curve& curve : chart.curves) {
      const auto [lowest, highest] = std::ranges::minmax(curve.points, {}, coordinate);
      low_ = std::min(low_, lowest.*coordinate);
      high_ = std::max(high_, highest.*coordinate);
    }
    // A range too narrow for the labels' digits is drawn as a constant, in the middle.
    if (high_ - low_ <= std::max(1e-4 * std::abs(high_), least_spacing / 2)) {
      const double margin = std::max(high_ == 0 ? 1 : std::abs(high_) / 10, least_spacing);
      low_ -= margin;
      high_ += margin;
    }
    spacing_ = round_above(std::max((high_ - low_) / 6, least_spacing));
    low_ = std::floor(low_ / spacing_) * spacing_;
    high_ = std::ceil(high_ / spacing_) * spacing_;
  }

  /// Rounded to a tenth, which keeps the page small.
  double pixel(double value) const {
    return std::round(10 * std::lerp(start_pixel_, end_pixel_, (value - low_) / (high_ - low_))) / 10;
  }

  std::vector<double> ticks() const {
    std::vector<double> ticks;
    for (long multiple = std::lround(low_ / spacing_); multiple <= std::lround(high_ / spacing_); ++multiple) {
      ticks.push_back(static_cast<double>(multiple) * spacing_);
    }
    return ticks;
  }

 private:
  static double round_above(double value) {
    const double power = std::pow(10.0, std::floor(std::log10(value)));
    for (const double factor : {1, 2, 5}) {
      if (factor * power >= value) return factor * power;
    }
    return 10 * power;
  }

  double start_pixel_;
  double end_pixel_;
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -std::numeric_limits<double>::infinity();
  double spacing_ = 0;
};

/// Text that HTML shows as it is, between tags and inside quoted attributes.
inline std::string escaped(std::string_view text) {
  std::string html;
  for (const char character : text) {
    switch (character) {
      case '&': html += "&amp;"; break;
      case '<': html += "&lt;"; break;
      case '>': html += "&gt;"; break;
      case '"': html += "&quot;"; break;
      case '\'': html += "&#39;"; break;
      default: html += character;
    }
  }
  return html;
}

inline const char* css_class(const Curve& curve) { return curve.is_validation ? "validation" : "training"; }

/// A line, with a dot on each point where they are few enough to tell apart.
inline std::string curve_svg(const Curve& curve, const Axis& x, const Axis& y) {
  const bool is_sparse = curve.points.size() <= 40;
  std::string corners;
  std::string dots;
  for (const auto [step, value] : thinned(curve.points)) {
    corners += to_text(x.pixel(step), ',', y.pixel(value), ' ');
    if (is_sparse) dots += to_text("<circle cx='", x.pixel(step), "' cy='", y.pixel(value), "' r='3'/>");
  }
  return to_text("<g class='", css_class(curve), "'><polyline points='", corners, "'/>", dots, "</g>");
}

inline std::string chart_svg(const Chart& chart) {
  constexpr int width = 520, height = 280, left = 58, right = 500, top = 12, bottom = 236;
  constexpr int tick_digits = 6;
  const Axis x(chart, &Point::step, 1, left, right);
  const Axis y(chart, &Point::value, 1e-300, bottom, top);

  std::string svg = to_text("<svg viewBox='0 0 ", width, ' ', height, "' role='img' aria-label='",
                            escaped(chart.metric), " by step'>");
  const auto add_label = [&](const char* axis, double at_x, double at_y, const std::string& text) {
    svg += to_text("<text class='", axis, "' x='", at_x, "' y='", at_y, "'>", text, "</text>");
  };
  for (const double tick : y.ticks()) {
    svg += to_text("<path d='M", left, ' ', y.pixel(tick), 'H', right, "'/>");
    add_label("y", left - 8, y.pixel(tick), number_text(tick, tick_digits));
  }
  for (const double tick : x.ticks()) {
    svg += to_text("<path d='M", x.pixel(tick), ' ', bottom, "v5'/>");
    add_label("x", x.pixel(tick), bottom + 16, number_text(tick, tick_digits));
  }
  add_label("x", (left + right) / 2.0, height - 9, "step");
  for (const Curve& curve : chart.curves) svg += curve_svg(curve, x, y);
  return svg + "</svg>";
}

/// A chart under its name and a legend that gives each curve's last value.
inline std::string chart_html(const Chart& chart) {
  std::string legend;
  for (const Curve& curve : chart.curves) {
    legend += to_text("<span><i class='", css_class(curve), "'></i>", escaped(curve.name), " <b>",
                      number_text(curve.points.back().value, 4), "</b></span>");
  }
  return to_text("<section><header><h2>", escaped(chart.metric), "</h2>", legend, "</header>", chart_svg(chart),
                 "</section>\n");
}

inline constexpr std::string_view style = R"(
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1c2128; --faint: #656d78; --line: #e3e6ea;
  --training: #2f6fde; --validation: #dd6b12 }
@media (prefers-color-scheme: dark) {
  :root { --page: #0f1216; --card: #181c22; --ink: #e6e9ee; --faint: #98a1ad; --line: #2b313a;
    --training: #62a0ff; --validation: #ffa24d }
}
body { max-width: 1160px; margin: auto; padding: 32px 20px; background: var(--page); color: var(--ink);
  font: 14px system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0 0 24px; font-size: 24px }
h2 { margin: 0 auto 0 0; color: var(--ink); font-size: 16px }
main { display: grid; gap: 20px; grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)) }
section { padding: 18px 18px 10px; background: var(--card); border: 1px solid var(--line); border-radius: 10px }
header { display: flex; flex-wrap: wrap; align-items: baseline; gap: 4px 16px; margin-bottom: 12px; color: var(--faint) }
b { color: var(--ink) }
i { display: inline-block; width: 9px; height: 9px; margin-right: 6px; border-radius: 50%; background: currentColor }
.training { color: var(--training) }
.validation { color: var(--validation) }
svg { overflow: visible }
path { stroke: var(--line) }
polyline { fill: none; stroke: currentColor; stroke-width: 1.4; stroke-linejoin: round }
circle { fill: currentColor }
text { fill: var(--faint); font-size: 11px; dominant-baseline: central }
@media (max-width: 480px) { text { font-size: 17px } }
.x { text-anchor: middle }
.y { text-anchor: end }
)";

}  // namespace detail::report

/// A self-contained HTML page that charts every number in the records of `metrics.jsonl` against their `step`.
/// `X` and `val_X` share a chart.
inline std::string training_report(std::span<const nlohmann::json> records, std::string_view title) {
  namespace report = detail::report;
  std::string charts;
  for (const report::Chart& chart : report::charts_of(records)) charts += report::chart_html(chart);
  if (charts.empty()) charts = "<p>No metrics have been logged yet.</p>\n";
  const std::string heading = report::escaped(title);
  return to_text("<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n",
                 "<meta name='viewport' content='width=device-width, initial-scale=1'>\n", "<title>", heading,
                 "</title>\n<style>", report::style, "</style>\n<h1>", heading, "</h1>\n<main>\n", charts,
                 "</main>\n</html>\n");
}

}  // namespace heed
