#pragma once

#include <span>

#include "heed/core/function_ref.hpp"
#include "heed/core/index.hpp"

namespace heed {

/// How a weight matrix is held. The integer formats have a scale for each 32 weights.
enum class WeightFormat {
  fp32,  ///< As it is. Only this one can learn.
  bf16,  ///< 16 bits a weight.
  int8,  ///< 8.5 bits. Products round their inputs to 8 bits too.
  int4,  ///< 4.5 bits, likewise.
};

namespace detail {

/// A weight [rows, columns] in a smaller format. Its layout suits one instruction set, so the code that wrote it reads
/// it.
class CompactMatrix {
 public:
  /// out [count, rows] = x [count, columns] * weight^T + bias.
  struct Product {
    const CompactMatrix* weight;
    const float* bias;  // May be null.
    float* out;
    FunctionRef<void(Rectangle)> finish;  // If given, it gets each part of `out` when that is complete.
  };

  CompactMatrix(Index height, Index width) : rows(height), columns(width) {}
  virtual ~CompactMatrix() = default;

  /// Multiplies one input by weights that all have this one's class and columns.
  virtual void multiply(const float* x, Index count, std::span<const Product> products) const = 0;
  /// Writes `count` rows from `first` on as floats.
  virtual void expand(Index first, Index count, float* out) const = 0;

  const Index rows;
  const Index columns;
};

}  // namespace detail
}  // namespace heed
