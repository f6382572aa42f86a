#pragma once

// Joins the other ranks, if `mpirun` or the like started this process.

#include <iostream>
#include <thread>

#include "heed/core/parallel.hpp"
#include "heed/io/file.hpp"
#include "heed/train/ranks.hpp"
#ifdef HEED_MPI
#include "heed/train/mpi.hpp"
#endif

namespace examples {

/// Only rank 0 goes on printing results and progress. Ranks on one machine divide its cores, unless told otherwise.
inline std::shared_ptr<heed::Ranks> join_ranks([[maybe_unused]] bool threads_given) {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (!is_set("OMPI_COMM_WORLD_SIZE") && !is_set("PMI_SIZE") && !is_set("PMIX_RANK"))
    return std::make_shared<heed::Ranks>();
#ifdef HEED_MPI
  auto ranks = std::make_shared<heed::MpiRanks>();
  const heed::Index cores = std::thread::hardware_concurrency() / ranks->on_this_machine();
  if (!threads_given) heed::set_num_threads(std::clamp<heed::Index>(cores, 1, heed::num_threads()));
  if (ranks->rank() > 0) {
    heed::detail::require_io(std::freopen("/dev/null", "w", stdout) != nullptr, "/dev/null", "write");
    std::clog.rdbuf(nullptr);
  }
  return ranks;
#else
  heed::fail("an MPI launcher started this program, but it was built without MPI");
#endif
}

}  // namespace examples
