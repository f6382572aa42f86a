#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "heed/core/arena.hpp"
#include "heed/core/compact.hpp"

namespace heed::detail {

/// The bytes behind a tensor and its views.
class Storage {
 public:
  using Fill = std::function<void(std::byte*)>;

  explicit Storage(Index bytes) : data_(allocate(bytes)) {}

  /// Allocates and fills at the first use, so that a model can be built and counted without paying for its weights.
  Storage(Index bytes, Fill fill) : deferred_(new Deferred{bytes, std::move(fill)}) {}

  /// Someone else's bytes, which `owner` keeps alive or which must outlive this.
  Storage(std::byte* external, bool writable, std::shared_ptr<void> owner = {})
      : owner_(std::move(owner)), data_(external), external_(true), writable_(writable) {}

  /// A constant matrix in a smaller format. Its floats exist only once something asks for them.
  explicit Storage(std::shared_ptr<CompactMatrix> matrix)
      : Storage(matrix->rows * matrix->columns * Index{sizeof(float)},
                [matrix](std::byte* data) { matrix->expand(0, matrix->rows, reinterpret_cast<float*>(data)); }) {
    compact_ = matrix.get();
    writable_ = false;
  }

  std::byte* data() {
    std::byte* data = data_.load(std::memory_order_acquire);
    return data != nullptr || !deferred_ ? data : materialize();
  }

  const CompactMatrix* compact() const { return compact_; }
  bool external() const { return external_; }
  bool writable() const { return writable_; }

  /// Counts changes in place, so that backward can tell when something it saved is gone.
  Index version = 0;

 private:
  struct Deferred {
    Index bytes;
    Fill fill;
    std::mutex mutex{};
  };

  std::byte* allocate(Index bytes) {
    if (to_size(bytes) <= sizeof small_) return small_;
    buffer_ = Buffer(bytes);
    return buffer_.as<std::byte>();
  }

  [[gnu::noinline]] std::byte* materialize() {
    const std::lock_guard lock(deferred_->mutex);
    if (data_ == nullptr) {
      std::byte* data = allocate(deferred_->bytes);
      deferred_->fill(data);
      data_ = data;
    }
    return data_;
  }

  alignas(16) std::byte small_[64];  // Spares scalars and tiny tensors a second allocation.
  Buffer buffer_;
  std::unique_ptr<Deferred> deferred_;
  std::shared_ptr<void> owner_;
  const CompactMatrix* compact_ = nullptr;
  std::atomic<std::byte*> data_ = nullptr;
  bool external_ = false;
  bool writable_ = true;
};

}  // namespace heed::detail
