#pragma once

#include <iomanip>
#include <ostream>
#include <sstream>

#include "heed/tensor/graph.hpp"

namespace heed {
namespace detail {

/// Calls `element(value)` for what is shown of a tensor from dimension `dim` on, and `text(piece)` for all between.
template <class T>
void lay_out(const Tensor<T>& tensor, const T* first, Index dim, FunctionRef<void(T)> element,
             FunctionRef<void(const std::string&)> text) {
  if (dim == tensor.dim()) return element(*first);
  constexpr Index edge = 3;
  const Index size = tensor.shape()[dim];
  const Index inner = tensor.dim() - dim - 1;
  const std::string gap =
      inner == 0 ? ", " : "," + std::string(to_size(inner), '\n') + std::string(to_size(dim + 8), ' ');
  text("[");
  for (Index i = 0; i < size; ++i) {
    if (i > 0) text(gap);
    if (i == edge && size > 2 * edge && tensor.numel() > 1000) {
      text("..." + gap);
      i = size - edge;
    }
    lay_out(tensor, first + i * tensor.strides()[dim], dim + 1, element, text);
  }
  text("]");
}

}  // namespace detail

/// Prints as PyTorch does, with the stream's precision. Past 1,000 elements only the corners are shown.
template <class T>
std::ostream& operator<<(std::ostream& out, const Tensor<T>& tensor) {
  if (!tensor.defined()) return out << "tensor(undefined)";
  if (tensor.numel() == 0) return out << "tensor([], shape=" << tensor.shape() << ")";
  const auto format = [&](T value) {
    std::ostringstream text;
    text.copyfmt(out);
    text << std::boolalpha << value;
    return text.str();
  };
  std::size_t width = 0;
  detail::lay_out<T>(
      tensor, tensor.data(), 0, [&](T value) { width = std::max(width, format(value).size()); },
      [](const std::string&) {});
  out << "tensor(";
  detail::lay_out<T>(
      tensor, tensor.data(), 0, [&](T value) { out << std::setw(static_cast<int>(width)) << format(value); },
      [&](const std::string& text) { out << text; });
  return out << (tensor.requires_grad() ? ", requires_grad=true)" : ")");
}

}  // namespace heed
