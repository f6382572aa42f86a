#pragma once

#include "heed/core/scoped.hpp"

namespace heed {

/// What the factors of `float` matrix products are rounded to. Weights, sums and gradients are fp32 in both.
enum class Precision {
  fp32,  ///< They are not rounded.
  bf16,  ///< To 8 bits of precision, where the CPU has a dot product for that.
};

namespace detail {
inline thread_local Precision precision = Precision::fp32;
}  // namespace detail

/// This thread's, as `autocast` set it.
inline Precision current_precision() { return detail::precision; }

/// Sets this thread's precision until the result is destroyed. An op's backward follows its forward.
/// Where the CPU has no bf16 dot product, rounding would only cost time, and products stay in fp32.
inline detail::Scoped<Precision> autocast(Precision precision) { return {detail::precision, precision}; }

}  // namespace heed
