#pragma once

#include "heed/ops.hpp"
#include "heed/train/ranks.hpp"

namespace heed::detail {

/// Sums gradients over the ranks. They travel in buckets, the last layers' first, while backward is still on earlier
/// ones.
class GradientBuckets {
 public:
  GradientBuckets(std::vector<Tensor<float>> parameters, Ranks& ranks)
      : parameters_(std::move(parameters)), ranks_(ranks) {
    std::ranges::reverse(parameters_);
  }

  void backward(const Tensor<float>& loss) {
    backward_with_hook(loss, parameters_, [&](std::size_t parameter) {
      complete_[parameter] = true;
      send_complete();
      ranks_.advance_sums();
    });
  }

  /// Gives each parameter the sum. One that has a gradient on no rank stays without, as it would alone.
  void finish() {
    complete_.assign(parameters_.size(), true);
    send_complete();
    ranks_.finish_sums();
    for (auto parameter = parameters_.begin(); const Tensor<float>& bucket : std::exchange(sent_, {})) {
      for (Index start = 0; start < bucket.numel(); start += parameter++->numel() + 1) {
        const Index end = start + parameter->numel();
        if (bucket.at({end}) > 0)
          TensorAccess::node(*parameter)->grad = bucket.slice(0, start, end).reshape(parameter->shape());
      }
    }
    complete_.assign(parameters_.size(), false);
    next_ = 0;
  }

 private:
  static constexpr Index least_in_bucket = 1 << 20;

  /// Buckets are cut by size and go in order, so all ranks send the same ones. After each gradient comes a 1, or a 0 if
  /// this rank has none.
  void send_complete() {
    Index size = 0;
    for (std::size_t last = next_; last < parameters_.size() && complete_[last]; ++last) {
      size += parameters_[last].numel() + 1;
      if (size < least_in_bucket && last + 1 < parameters_.size()) continue;
      const auto guard = no_grad();
      Tensor<float>& bucket = sent_.emplace_back(empty({std::exchange(size, 0)}));
      for (Index start = 0; next_ <= last; start += parameters_[next_++].numel() + 1) {
        const Tensor<float> gradient = parameters_[next_].grad();
        const Index end = start + parameters_[next_].numel();
        bucket.slice(0, start, end).copy_(gradient.defined() ? gradient.flatten() : zeros({}));
        bucket.mutable_data()[end] = gradient.defined() ? 1 : 0;
      }
      ranks_.start_sum(bucket.mutable_span());
    }
  }

  std::vector<Tensor<float>> parameters_;
  Ranks& ranks_;
  std::vector<bool> complete_ = std::vector<bool>(parameters_.size());
  std::size_t next_ = 0;  // The first parameter that is in no bucket yet.
  std::vector<Tensor<float>> sent_;
};

}  // namespace heed::detail
