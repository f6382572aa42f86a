#pragma once

// Training on several processes or machines. Link `heed::mpi`.

#define OMPI_SKIP_MPICXX 1
#define MPICH_SKIP_MPICXX 1
#include <mpi.h>

#include <exception>
#include <numeric>

#include "heed/train/ranks.hpp"

namespace heed {

/// The ranks of an MPI communicator. It starts MPI unless the program has, and then also ends it.
class MpiRanks final : public Ranks {
 public:
  explicit MpiRanks(MPI_Comm ranks = MPI_COMM_WORLD) {
    int provided = 0;
    MPI_Initialized(&was_running_);
    if (was_running_ == 0) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_dup(ranks, &ranks_);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
  }
  MpiRanks(const MpiRanks&) = delete;

  /// After an error the other ranks may never come. Leaving without a goodbye makes the launcher end them.
  ~MpiRanks() override {
    if (std::uncaught_exceptions() > 0) return;
    MPI_Comm_free(&ranks_);
    if (was_running_ == 0) MPI_Finalize();
  }

  Index rank() const override { return rank_; }
  Index size() const override { return size_; }

  /// How many of them run on this machine.
  Index on_this_machine() {
    char name[MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    MPI_Get_processor_name(name, &length);
    return std::ranges::count(exchange(name), Json(name));
  }

  std::vector<Json> exchange(const Json& own) override {
    const std::vector<std::uint8_t> bytes = Json::to_cbor(own);  // Unlike text, it keeps infinity and NaN.
    const int count = checked_count(bytes.size());
    std::vector<int> counts(to_size(size_));
    MPI_Allgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, ranks_);
    std::vector<int> starts(counts.size() + 1);
    std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
    std::vector<std::uint8_t> all(to_size(starts.back()));
    MPI_Allgatherv(bytes.data(), count, MPI_BYTE, all.data(), counts.data(), starts.data(), MPI_BYTE, ranks_);
    std::vector<Json> values(counts.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = Json::from_cbor(all.begin() + starts[i], all.begin() + starts[i + 1]);
    return values;
  }

  void broadcast(std::span<float> values, Index from) override {
    MPI_Bcast(values.data(), checked_count(values.size()), MPI_FLOAT, static_cast<int>(from), ranks_);
  }

  void start_sum(std::span<float> values) override {
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), checked_count(values.size()), MPI_FLOAT, MPI_SUM, ranks_,
                   &sums_.emplace_back());
  }

  void advance_sums() override {
    int done = 0;
    MPI_Testall(checked_count(sums_.size()), sums_.data(), &done, MPI_STATUSES_IGNORE);
  }

  void finish_sums() override {
    MPI_Waitall(checked_count(sums_.size()), sums_.data(), MPI_STATUSES_IGNORE);
    sums_.clear();
  }

 private:
  static int checked_count(std::size_t count) {
    require(std::in_range<int>(count), "MpiRanks: a tensor must have fewer than 2^31 elements, got ", count);
    return static_cast<int>(count);
  }

  MPI_Comm ranks_{};
  int was_running_ = 0;
  int rank_ = 0;
  int size_ = 1;
  std::vector<MPI_Request> sums_;
};

}  // namespace heed
