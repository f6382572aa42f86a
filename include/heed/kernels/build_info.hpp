#pragma once

#include <string>

#include "heed/core/parallel.hpp"
#include "heed/kernels/format.hpp"

namespace heed::inline HEED_ISA {

/// What this file's compiler flags give, such as "AVX512, bf16 products, Eigen 3.4, 8 threads".
inline std::string build_info() {
#ifdef EIGEN_VERSION_STRING  // Since Eigen 5.
  const std::string eigen_version = EIGEN_VERSION_STRING;
#else
  const std::string eigen_version = to_text(EIGEN_WORLD_VERSION, '.', EIGEN_MAJOR_VERSION);
#endif
  const std::string sets = Eigen::SimdInstructionSetsInUse();
  return to_text(sets.substr(0, sets.find(',')), kernels::Bf16Pairs::depth_per_word == 2 ? ", bf16 products" : "",
                 ", Eigen ", eigen_version, ", ", num_threads(), " threads");
}

}  // namespace heed::inline HEED_ISA
