#pragma once

#include "heed/io/hub.hpp"
#include "heed/ops/tail.hpp"
#include "heed/text/setting.hpp"

namespace heed {

/// The most layers in a stack that a config may ask for.
inline constexpr Index max_config_layers = 1024;
/// The most of any other size.
inline constexpr Index max_config_size = 1 << 22;

/// One of a model's JSON files. Where a key is absent or null, a getter gives its fallback. Errors name the key.
class Config {
 public:
  explicit Config(Json values = Json::object()) : json(std::move(values)) {}

  /// An empty one if the model has no such file.
  static Config find(const ModelFiles& files, const std::string& name) {
    const std::optional<Path> path = files.find(name);
    return path ? Config(read_json(*path)) : Config();
  }

  Json json;  ///< The whole file.

  /// A value that knows its name, for checks such as `implemented_only_as`.
  detail::Setting operator[](const std::string& key) const { return detail::Setting(json)[key]; }

  /// A whole number within the bounds.
  Index size(const std::string& key, Index fallback, Index least = 1, Index most = max_config_size) const {
    const detail::Setting value = (*this)[key];
    if (!value.is_set()) return fallback;
    value.require_that(value.json().is_number_integer() && least <= value.json() && value.json() <= most,
                       to_text("a whole number from ", least, " to ", most).c_str());
    return value.json().get<Index>();
  }

  /// A count of layers.
  Index layers(const std::string& key, Index fallback) const { return size(key, fallback, 1, max_config_layers); }
  /// Any number.
  double number(const std::string& key, double fallback) const {
    return (*this)[key].is_set() ? (*this)[key].number() : fallback;
  }
  /// True or false.
  bool flag(const std::string& key, bool fallback) const { return (*this)[key].flag_or(fallback); }

  /// A token's id, or a list of them.
  std::vector<Index> ids(const std::string& key) const {
    const detail::Setting value = (*this)[key];
    if (!value.is_set()) return {};
    if (!value.json().is_array()) return {value.count()};
    std::vector<Index> all;
    for (const detail::Setting& item : value.items()) all.push_back(item.count());
    return all;
  }

  /// A token's id, or the first of a list.
  std::optional<Index> id(const std::string& key) const {
    const std::vector<Index> all = ids(key);
    return all.empty() ? std::nullopt : std::optional(all[0]);
  }

  /// By transformers' name for it.
  Activation activation(const std::string& key, const char* fallback) const {
    return activation_named((*this)[key].text_or(fallback), key);
  }

  /// `key` is where the name comes from.
  Activation activation_named(const std::string& name, const std::string& key) const {
    if (name == "gelu" || name == "gelu_python") return Activation::gelu;
    if (name == "gelu_new" || name == "gelu_pytorch_tanh" || name == "gelu_fast") return Activation::gelu_tanh;
    if (name == "silu" || name == "swish") return Activation::silu;
    if (name == "relu") return Activation::relu;
    if (name != "tanh") (*this)[key].not_implemented();
    return Activation::tanh;
  }
};

namespace detail {

/// Runs `body`, and puts the name of a model's file before any error of it.
template <class Body>
auto reading(const ModelFiles& files, const std::string& file, Body body) {
  try {
    return body();
  } catch (const Error& error) {
    fail(files.name(), ": ", file, ": ", error.what());
  }
}

}  // namespace detail
}  // namespace heed
