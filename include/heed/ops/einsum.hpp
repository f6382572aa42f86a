#pragma once

#include <string>
#include <string_view>

#include "heed/ops/indexing.hpp"
#include "heed/ops/matmul.hpp"
#include "heed/ops/reduce.hpp"

namespace heed {
namespace detail {

inline bool has(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

/// A label for each dimension of each operand and of the result. The dimensions of "..." get digits, aligned right.
struct Equation {
  std::vector<std::string> inputs;
  std::string output;

  Equation(std::string_view text, const std::vector<Index>& ranks) {
    std::string compact;
    for (const char symbol : text) compact.append(symbol == ' ' ? 0 : 1, symbol);
    const std::size_t arrow = compact.find("->");
    const std::string left = compact.substr(0, arrow) + ',';
    require(std::count(left.begin(), left.end(), ',') == std::ssize(ranks), "einsum: \"", text,
            "\" must have a term for each of ", ranks.size(), " operands");
    std::string all;
    Index most_dots = 0;
    for (std::size_t start = 0; const Index rank : ranks) {
      const std::string term = left.substr(start, left.find(',', start) - start);
      start += term.size() + 1;
      const Index dots = has(term, '.') ? std::max<Index>(rank - (std::ssize(term) - 3), 0) : 0;
      most_dots = std::max(most_dots, dots);
      all += inputs.emplace_back(expand(text, term, dots));
      require(std::ssize(inputs.back()) == rank, "einsum: term \"", term, "\" does not fit an operand of ", rank,
              " dimensions");
    }
    std::string single;  // Without an arrow the result has the letters that occur once, in order.
    for (char label = 'A'; label <= 'z'; ++label)
      single.append(std::count(all.begin(), all.end(), label) == 1 ? 1 : 0, label);
    output = expand(text, arrow == std::string::npos ? "..." + single : compact.substr(arrow + 2), most_dots);
    for (const char label : output) {
      require(has(all, label) && output.find(label) == output.rfind(label), "einsum: the result of \"", text,
              "\" may have each of the operands' labels once, got '", label, "'");
    }
  }

  static std::string expand(std::string_view text, std::string term, Index dots) {
    const std::size_t ellipsis = term.find("...");
    if (ellipsis != std::string::npos) term.erase(ellipsis, 3);
    for (const char label : term) {
      const bool letter = ('a' <= label && label <= 'z') || ('A' <= label && label <= 'Z');
      require(letter, "einsum: a term has letters and at most one \"...\", got '", label, "' in \"", text, "\"");
    }
    return ellipsis == std::string::npos
               ? term
               : term.insert(ellipsis, std::string_view("76543210").substr(to_size(max_rank - dots)));
  }
};

/// A tensor with a different label on each dimension.
template <class T>
struct Labelled {
  Tensor<T> tensor;
  std::string labels;

  Index dim(char label) const { return static_cast<Index>(labels.find(label)); }

  /// Reads along the diagonal of dimensions that share a label.
  void take_diagonals() {
    for (std::size_t i = 0; i < labels.size();) {
      const std::size_t twin = labels.find(labels[i], i + 1);
      if (twin == std::string::npos) {
        ++i;
        continue;
      }
      const Index size = tensor.size(static_cast<Index>(i));
      require(size == tensor.size(static_cast<Index>(twin)), "einsum: the dimensions of '", labels[i],
              "' must agree, got shape ", tensor.shape());
      const auto first = static_cast<Index>(i);
      tensor = tensor.transpose(first + 1, static_cast<Index>(twin)).flatten(first, first + 1);
      tensor = tensor.slice(first, 0, size * size, size + 1);
      std::swap(labels[i + 1], labels[twin]);
      labels.erase(i + 1, 1);
    }
  }

  /// Sums over every label but these.
  void keep(const std::string& wanted) {
    Shape dims;
    for (const char label : labels) {
      if (!has(wanted, label)) dims.push_back(dim(label));
    }
    if (dims.rank() > 0) tensor = sum(tensor, dims);
    std::erase_if(labels, [&](char label) { return !has(wanted, label); });
  }

  Tensor<T> arranged(const std::string& order) const {
    Shape dims;
    for (const char label : order) dims.push_back(dim(label));
    return tensor.permute(dims);
  }
};

/// Multiplies two operands as one batched matrix product, summing over the labels that are not `wanted` later.
template <class T>
Labelled<T> contract(Labelled<T> a, Labelled<T> b, const std::string& wanted) {
  a.keep(wanted + b.labels);
  b.keep(wanted + a.labels);
  std::string batch, rows, inner, columns;
  for (const char label : a.labels) {
    (!has(b.labels, label) ? rows : has(wanted, label) ? batch : inner) += label;
    if (!has(b.labels, label)) continue;
    const Index size = broadcast_shapes("einsum", a.tensor.size(a.dim(label)), b.tensor.size(b.dim(label)))[0];
    for (Labelled<T>* side : {&a, &b})
      side->tensor = side->tensor.expand(side->tensor.shape().with(side->dim(label), size));
  }
  for (const char label : b.labels) columns.append(has(a.labels, label) ? 0 : 1, label);
  const auto sizes = [&](const std::string& labels) {
    Shape shape;
    for (const char label : labels)
      shape.push_back(has(a.labels, label) ? a.tensor.size(a.dim(label)) : b.tensor.size(b.dim(label)));
    return shape;
  };
  const auto matrices = [&](const Labelled<T>& side, const std::string& down, const std::string& across) {
    return side.arranged(batch + down + across)
        .reshape({sizes(batch).numel(), sizes(down).numel(), sizes(across).numel()});
  };
  const Tensor<T> left = matrices(a, rows, inner);
  const Tensor<T> right = matrices(b, inner, columns);
  const bool are_dots = left.size(1) == 1 && right.size(2) == 1;
  const Tensor<T> product = inner.empty() ? left * right
                            : are_dots    ? sum(left.squeeze(1) * right.squeeze(2), 1)
                                          : matmul(left, right);
  return {product.reshape(sizes(batch + rows + columns)), batch + rows + columns};
}

}  // namespace detail

/// Sums of products in Einstein's notation, as in NumPy: "bqd,bkd->bqk", "...ij,...jk" or "ii". Operands are
/// multiplied from left to right.
template <Real T>
Tensor<T> einsum(std::string_view equation, const std::vector<Tensor<T>>& operands) {
  std::vector<Index> ranks(operands.size());
  std::transform(operands.begin(), operands.end(), ranks.begin(),
                 [](const Tensor<T>& operand) { return operand.dim(); });
  const detail::Equation parsed(equation, ranks);
  detail::Labelled<T> result;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    std::string wanted = parsed.output;
    for (std::size_t later = i + 1; later < operands.size(); ++later) wanted += parsed.inputs[later];
    detail::Labelled<T> operand{operands[i], parsed.inputs[i]};
    operand.take_diagonals();
    result = i == 0 ? operand : detail::contract(result, operand, wanted);
  }
  result.keep(parsed.output);
  return result.arranged(parsed.output);
}

template <Real T, std::same_as<Tensor<T>>... Rest>
Tensor<T> einsum(std::string_view equation, const Tensor<T>& first, const Rest&... rest) {
  return einsum(equation, std::vector<Tensor<T>>{first, rest...});
}

}  // namespace heed
