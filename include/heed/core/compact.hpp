#pragma once

#include "heed/core/function_ref.hpp"
#include "heed/core/index.hpp"

namespace heed {

/// How a weight matrix is held. The integer formats have a scale for each 32 weights.
enum class WeightFormat { fp32, bf16, int8, int4 };

namespace detail {

/// A weight [rows, columns] in a smaller format. Its layout suits one instruction set, so the code that wrote it reads
/// it.
class CompactMatrix {
 public:
  /// Gets each part of a result when it is complete: its first row, its rows, its first column and its columns.
  using Finish = FunctionRef<void(Index, Index, Index, Index)>;

  CompactMatrix(Index height, Index width) : rows(height), columns(width) {}
  virtual ~CompactMatrix() = default;

  /// out [count, rows] = x [count, columns] * this^T + bias. The bias may be null.
  virtual void multiply(const float* x, Index count, const float* bias, float* out, Finish finish) const = 0;
  /// Writes `count` rows from `first` on as floats.
  virtual void expand(Index first, Index count, float* out) const = 0;

  const Index rows;
  const Index columns;
};

}  // namespace detail
}  // namespace heed
