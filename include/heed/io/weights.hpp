#pragma once

// A module's weights as a safetensors file, under the names of `nn::named_parameters`.

#include <set>

#include "heed/io/safetensors_reader.hpp"
#include "heed/io/safetensors_writer.hpp"
#include "heed/nn/module.hpp"

namespace heed {
namespace detail {

inline constexpr const char* weights_version = "1";

/// A tied tensor is written once, under its first name.
template <class T>
void add_weights(SafetensorsWriter& file, const std::string& prefix, const std::vector<nn::NamedTensor<T>>& weights) {
  for (const nn::NamedTensor<T>& weight : weights) file.add(prefix + weight.name, weight.tensor);
}

/// Reads a value for each weight from the names that start with `prefix`, all of which must be used.
template <class T>
std::vector<Tensor<T>> read_weights(const SafetensorsReader& file, const std::string& prefix,
                                    const std::vector<nn::NamedTensor<T>>& weights) {
  const std::string path = file.path().string();
  std::set<std::string> used;
  std::vector<Tensor<T>> values;
  for (const nn::NamedTensor<T>& weight : weights) {
    Tensor<T>& value = values.emplace_back();
    std::vector<std::string> names = weight.aliases;
    names.push_back(weight.name);
    for (const std::string& name : names) {
      if (!file.contains(prefix + name)) continue;
      const Shape& shape = file.shape(*used.insert(prefix + name).first);
      require(shape == weight.tensor.shape(), path, ": ", name, " must have shape ", weight.tensor.shape(), ", got ",
              shape);
      const Tensor<T> other = std::exchange(value, file.read<T>(prefix + name));
      require(!other.defined() || equal(other, value), path, ": ", weight.name,
              " is tied in the model, but its copies in the file differ");
    }
    require(value.defined(), path, ": the weight ", weight.name, " is missing");
  }
  for (const std::string& name : file.names()) {
    require(!name.starts_with(prefix) || used.contains(name), path, ": the model has no place for the weight ", name);
  }
  return values;
}

template <class T>
void assign_weights(std::vector<nn::NamedTensor<T>> weights, std::vector<Tensor<T>> values) {
  const auto guard = no_grad();
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i].tensor.copy_(std::exchange(values[i], {}));
}

template <class T>
void save_weights(const std::vector<nn::NamedTensor<T>>& weights, const Path& path) {
  SafetensorsWriter file;
  file.metadata["heed_weights"] = weights_version;
  add_weights(file, "", weights);
  file.save(path);
}

template <class T>
void load_weights(const std::vector<nn::NamedTensor<T>>& weights, const Path& path) {
  const SafetensorsReader file(path);
  if (const auto version = file.metadata().find("heed_weights"); version != file.metadata().end()) {
    require(version->second == weights_version, path.string(), ": weights of version ", version->second,
            " need a newer heed");
  }
  assign_weights(weights, read_weights(file, "", weights));
}

}  // namespace detail

/// Writes a module's weights, with tied ones once. The file is replaced whole or not at all.
template <Real T = float, nn::Module M>
void save(const M& module, const Path& path) {
  detail::save_weights(nn::named_parameters<T>(module), path);
}

/// Overwrites a module's weights in place, so ties and optimisers stay attached. A weight that is missing, left over
/// or misshapen is an error, and then nothing changes.
template <Real T = float, nn::Module M>
void load(M& module, const Path& path) {
  detail::load_weights(nn::named_parameters<T>(module), path);
}

}  // namespace heed
