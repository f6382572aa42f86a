#pragma once

// A model's attention weights as one HTML page. This file packs the data; the page's script draws it.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "heed/io/json.hpp"
#include "heed/tensor.hpp"
#include "page_markup.hpp"
#include "page_script.hpp"

namespace attention {

/// The attention of one stack of layers.
struct Group {
  std::string name;                         ///< "encoder", "decoder" or "cross".
  std::vector<std::string> queries, keys;   ///< The tokens' texts.
  std::vector<heed::Tensor<float>> layers;  ///< Each is [heads, queries, keys].
};

/// All that a page shows.
struct View {
  std::string model;
  std::vector<Group> groups;
  heed::Tensor<float> positions;  ///< [length, width], or undefined if the model has none.
};

namespace detail {

/// A number takes one printable character, which stands for one of these steps from 0 to 1.
inline constexpr int first_character = '#', steps = 90;

inline char character_of(float fraction) {
  return static_cast<char>(first_character + std::lround(steps * std::clamp(fraction, 0.0F, 1.0F)));
}

/// The square root, with the value's sign, and 0 for NaN. Most weights are small, and it gives them finer steps.
inline float signed_root(float value) {
  return std::isnan(value) ? 0 : std::copysign(std::sqrt(std::abs(value)), value);
}

inline heed::Json group_data(const Group& group) {
  heed::require(!group.layers.empty(), "attention page: the group \"", group.name, "\" must have a layer");
  std::vector<std::string> layers;
  for (const heed::Tensor<float>& weights : group.layers) {
    heed::require(weights.dim() == 3 && weights.numel() > 0 && weights.size(1) == std::ssize(group.queries) &&
                      weights.size(2) == std::ssize(group.keys),
                  "attention page: each layer of \"", group.name, "\" must be [heads, ", group.queries.size(), ", ",
                  group.keys.size(), "] and not empty, got ", weights.shape());
    std::string& text = layers.emplace_back();
    for (const float weight : weights.to_vector()) text += character_of(signed_root(weight));
  }
  return {{"name", group.name}, {"queries", group.queries}, {"keys", group.keys}, {"layers", layers}};
}

inline heed::Json position_data(const heed::Tensor<float>& positions) {
  if (!positions.defined()) return nullptr;
  heed::require(positions.dim() == 2 && positions.numel() > 0,
                "attention page: the positions must be [length, width] and not empty, got ", positions.shape());
  const std::vector<float> values = positions.to_vector();
  float largest = 0;
  for (const float value : values) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  std::string text;
  for (const float value : values) text += character_of((1 + signed_root(value / largest)) / 2);
  return {{"width", positions.size(1)}, {"largest", largest}, {"values", text}};
}

/// JSON that can stand in a `<script>`: it has no `<` to end that. Broken UTF-8 becomes U+FFFD.
inline std::string script_text(const heed::Json& data) {
  std::string text;
  for (const char character : data.dump(-1, ' ', /*ensure_ascii=*/true, heed::Json::error_handler_t::replace)) {
    character == '<' ? text += "\\u003c" : text += character;
  }
  return text;
}

}  // namespace detail

/// A page that needs no other file. It takes about a byte for each weight, and keeps it to about 0.01.
inline std::string page(const View& view) {
  heed::require(!view.groups.empty(), "attention page: there must be a group of layers to show");
  heed::Json data = {{"model", view.model},
                     {"firstCharacter", detail::first_character},
                     {"steps", detail::steps},
                     {"positions", detail::position_data(view.positions)}};
  for (const Group& group : view.groups) data["groups"].push_back(detail::group_data(group));
  return heed::to_text(detail::markup, "<script id='data' type='application/json'>", detail::script_text(data),
                       "</script>\n<script>", detail::script, "</script>\n</html>\n");
}

}  // namespace attention
