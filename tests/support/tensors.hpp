#pragma once

#include <cstring>

#include "heed/heed.hpp"
#include "support/errors.hpp"

namespace heed::testing {

/// Checks the shapes, and the elements to within `tolerance`, both absolute and relative.
#define CHECK_CLOSE(actual, expected, tolerance) CHECK(heed::testing::difference(actual, expected, tolerance) == "")

template <class T>
std::string difference(const Tensor<T>& actual, const Tensor<T>& expected, double tolerance) {
  return allclose(actual, expected, {tolerance, tolerance}) ? "" : to_text(actual, "\nis not\n", expected);
}

template <class T>
bool same_bits(const Tensor<T>& a, const Tensor<T>& b) {
  return a.shape() == b.shape() &&
         std::memcmp(a.contiguous().data(), b.contiguous().data(), to_size(a.numel()) * sizeof(T)) == 0;
}

/// The same values outside any graph, column-major and with gaps.
template <class T>
Tensor<T> scattered(const Tensor<T>& x) {
  Shape order;
  Shape shape;
  for (Index dim = x.dim() - 1; dim >= 0; --dim) {
    order.push_back(dim);
    shape.push_back(x.size(dim));
  }
  shape.push_back(2);
  return zeros<T>(shape).select(-1, 1).permute(order).copy_(x.detach());
}

/// Every parameter's gradient, end to end. It drops them.
template <class T>
Tensor<T> take_gradients(std::vector<Tensor<T>> parameters) {
  std::vector<Tensor<T>> parts;
  for (Tensor<T>& parameter : parameters) {
    parts.push_back(parameter.grad().flatten());
    parameter.zero_grad();
  }
  return cat(parts);
}

/// Sets the number of threads for a scope.
class Threads {
 public:
  explicit Threads(Index count) { set_num_threads(count); }
  Threads(const Threads&) = delete;
  ~Threads() { detail::chosen_threads = previous_; }

 private:
  Index previous_ = num_threads();
};

}  // namespace heed::testing
