#pragma once

// The 16-bit types that files hold. Both convert to `float`.

#include "heed/kernels/eigen.hpp"

namespace heed::kernels::inline HEED_ISA {

using Float16 = Eigen::half;
using Bfloat16 = Eigen::bfloat16;

}  // namespace heed::kernels::inline HEED_ISA
