#pragma once

#include "heed/ops.hpp"
#include "heed/optim/schedule.hpp"

namespace heed::optim {

/// What all optimisers share: groups of parameters, each with its own settings, and a schedule over them all.
template <Real T = float>
class Optimizer {
 public:
  /// A parameter and what is remembered about it. The buffers appear at its first update.
  struct Slot {
    Tensor<T> parameter;               ///< A handle of the weight.
    std::size_t group;                 ///< From 0, in the order in which they were added.
    Index steps = 0;                   ///< Its updates so far.
    std::vector<Tensor<T>> buffers{};  ///< Such as Adam's two moments.
  };

  /// Multiplies every group's learning rate. Without one the rates are constant.
  Schedule schedule;

  /// Updates each parameter that has a gradient. `gradient_scale` multiplies the gradients on the way, which spares
  /// clipping a pass of its own.
  void step(double gradient_scale = 1) {
    const double factor = schedule ? schedule(steps_) : 1;
    for (Slot& slot : slots_) {  // All memory comes first, so that a lack of it leaves every weight as it was.
      while (slot.parameter.grad().defined() && slot.buffers.size() < groups_[slot.group].buffers)
        slot.buffers.push_back(zeros_like(slot.parameter));
    }
    for (Slot& slot : slots_) {
      const Tensor<T> gradient = slot.parameter.grad();
      if (!gradient.defined()) continue;
      const Group& group = groups_[slot.group];
      ++slot.steps;
      group.update(slot, gradient.data(), group.lr * factor, static_cast<T>(gradient_scale));
    }
    ++steps_;
  }

  /// Drops every parameter's gradient.
  void zero_grad() {
    for (Slot& slot : slots_) slot.parameter.zero_grad();
  }

  /// The learning rate of a group's next step, with the schedule applied.
  double lr(std::size_t group = 0) const { return groups_[checked(group)].lr * (schedule ? schedule(steps_) : 1); }
  /// Sets the rate that the schedule multiplies.
  void set_lr(double rate, std::size_t group = 0) { groups_[checked(group)].lr = checked_rate(rate); }

  /// Those of all the groups.
  std::vector<Tensor<T>> parameters() const {
    std::vector<Tensor<T>> all;
    all.reserve(slots_.size());
    for (const Slot& slot : slots_) all.push_back(slot.parameter);
    return all;
  }

  /// The state, for checkpoints.
  std::vector<Slot>& slots() { return slots_; }
  const std::vector<Slot>& slots() const { return slots_; }
  /// How often `step` was called, which is what the schedule gets.
  Index steps() const { return steps_; }
  /// For resuming.
  void set_steps(Index steps) { steps_ = steps; }

  Optimizer(Optimizer&&) noexcept = default;  // A copy would share the buffers.
  Optimizer& operator=(Optimizer&&) noexcept = default;

 protected:
  struct Group {
    double lr;
    std::size_t buffers;
    std::function<void(Slot&, const T* gradient, double lr, T gradient_scale)> update;
  };

  Optimizer() = default;

  void add(const std::vector<Tensor<T>>& parameters, Group group) {
    checked_rate(group.lr);
    std::vector<Slot> slots = slots_;
    for (const Tensor<T>& parameter : parameters) {
      require(parameter.is_contiguous(), "optimizer: a parameter must be contiguous, got shape ", parameter.shape(),
              " with strides ", parameter.strides());
      parameter.grad();  // Refuses the result of an op.
      const auto twin =
          std::find_if(slots.begin(), slots.end(), [&](const Slot& slot) { return slot.parameter.is_same(parameter); });
      require(twin == slots.end() || twin->group == groups_.size(), "optimizer: a parameter of shape ",
              parameter.shape(), " is in two groups");
      if (twin == slots.end()) slots.push_back({parameter, groups_.size()});
    }
    slots_ = std::move(slots);
    groups_.push_back(std::move(group));
  }

 private:
  static double checked_rate(double rate) {
    require(rate >= 0 && std::isfinite(rate), "optimizer: the learning rate must be finite and not negative, got ",
            rate);
    return rate;
  }

  std::size_t checked(std::size_t group) const {
    require(group < groups_.size(), "optimizer: there are ", groups_.size(), " groups, got group ", group);
    return group;
  }

  std::vector<Group> groups_;
  std::vector<Slot> slots_;
  Index steps_ = 0;
};

}  // namespace heed::optim
