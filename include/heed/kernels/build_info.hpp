#pragma once

#include <string>

#include "heed/core/parallel.hpp"
#include "heed/kernels/format.hpp"

namespace heed::inline HEED_ISA {

/// What this file's compiler flags give, such as "AVX512, bf16 products, Eigen 3.4, 8 threads".
inline std::string build_info() {
  const std::string sets = Eigen::SimdInstructionSetsInUse();
  return to_text(sets.substr(0, sets.find(',')), kernels::Bf16Pairs::depth_per_word == 2 ? ", bf16 products" : "",
                 ", Eigen ", EIGEN_WORLD_VERSION, '.', EIGEN_MAJOR_VERSION, ", ", num_threads(), " threads");
}

}  // namespace heed::inline HEED_ISA
