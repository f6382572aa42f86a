#pragma once

#include "heed/optim/optimizer.hpp"
#include "heed/train/ranks.hpp"

namespace heed::detail {

/// Gives each parameter one rank that keeps its optimiser state, updates it, and sends it to the others.
class OptimizerShards {
 public:
  OptimizerShards(optim::Optimizer<float>& optimizer, Ranks& ranks) : optimizer_(optimizer), ranks_(ranks) {
    std::vector<Index> loads(to_size(ranks.size()));
    for (const auto& slot : optimizer.slots()) {
      owners_.push_back(std::ranges::min_element(loads) - loads.begin());
      loads[to_size(owners_.back())] += slot.parameter.requires_grad() ? slot.parameter.numel() : 0;
    }
    drop_others();
  }

  void step(double gradient_scale) {
    std::vector<std::pair<Tensor<float>, Index>> changed;
    for (auto owner = owners_.begin(); Tensor<float> & parameter : optimizer_.parameters()) {
      if (parameter.grad().defined()) changed.emplace_back(parameter, *owner);
      if (*owner++ != ranks_.rank()) parameter.zero_grad();
    }
    optimizer_.step(gradient_scale);
    for (auto& [parameter, owner] : changed) ranks_.broadcast(parameter.mutable_span(), owner);
  }

  /// Gives rank 0 all the state, so that a checkpoint fits any number of ranks. `drop_others` undoes it.
  void gather() {
    Json own = Json::array();
    for (const auto& slot : optimizer_.slots()) own.push_back({slot.steps, slot.buffers.size()});
    const std::vector<Json> all = ranks_.exchange(own);
    for (std::size_t i = 0; i < owners_.size(); ++i) {
      auto& slot = optimizer_.slots()[i];
      const Json& counts = all[to_size(owners_[i])][i];
      slot.steps = counts[0].get<Index>();
      while (slot.buffers.size() < counts[1].get<std::size_t>()) slot.buffers.push_back(empty(slot.parameter.shape()));
      for (Tensor<float>& buffer : slot.buffers) ranks_.broadcast(buffer.mutable_span(), owners_[i]);
      if (ranks_.rank() != 0 && ranks_.rank() != owners_[i]) slot.buffers.clear();
    }
  }

  void drop_others() {
    for (std::size_t i = 0; i < owners_.size(); ++i) {
      if (owners_[i] != ranks_.rank()) optimizer_.slots()[i].buffers.clear();
    }
  }

 private:
  optim::Optimizer<float>& optimizer_;
  Ranks& ranks_;
  std::vector<Index> owners_;
};

}  // namespace heed::detail
