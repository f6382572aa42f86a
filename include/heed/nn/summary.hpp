#pragma once

#include <iomanip>
#include <sstream>

#include "heed/nn/module.hpp"

namespace heed::nn {
namespace detail {

inline std::string with_commas(Index number) {
  std::string digits = std::to_string(number);
  for (Index place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(to_size(place), ",");
  return digits;
}

}  // namespace detail

/// The number of weights, with tied ones counted once.
template <Real T = float, Module M>
Index parameter_count(const M& module) {
  Index count = 0;
  for (const Tensor<T>& tensor : parameters<T>(module)) count += tensor.numel();
  return count;
}

/// The number of those that learn.
template <Real T = float, Module M>
Index trainable_count(const M& module) {
  Index count = 0;
  for (const Tensor<T>& tensor : parameters<T>(module)) count += tensor.requires_grad() ? tensor.numel() : 0;
  return count;
}

/// A table of a module's tensors, with their shapes and counts. It allocates none of them.
template <Real T = float, Module M>
std::string summary(const M& module) {
  const std::vector<NamedTensor<T>> tensors = named_parameters<T>(module);
  int width = 9;
  for (const NamedTensor<T>& named : tensors) width = std::max(width, static_cast<int>(named.name.size()));
  std::ostringstream table;
  const auto row = [&](const std::string& name, const std::string& shape, Index count) -> std::ostream& {
    return table << std::left << std::setw(width + 2) << name << std::setw(16) << shape << std::right << std::setw(14)
                 << detail::with_commas(count);
  };
  for (const auto& [name, tensor, aliases] : tensors) {
    row(name, to_text(tensor.shape()), tensor.numel()) << (tensor.requires_grad() ? "" : "  frozen");
    for (const std::string& alias : aliases) table << "  = " << alias;
    table << '\n';
  }
  row("total", "", parameter_count<T>(module)) << '\n';
  row("trainable", "", trainable_count<T>(module)) << '\n';
  return table.str();
}

}  // namespace heed::nn
