#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"

namespace heed::optim {

/// The factor on the learning rate after that many steps. It has no state, so a resumed run cannot be out of step.
using Schedule = std::function<double(Index steps_done)>;

/// The course of a schedule.
struct DecayOptions {
  Index warmup_steps = 0;   ///< The factor rises linearly, and is 1 at the last of these.
  Index total_steps = 0;    ///< With the warm-up.
  double final_factor = 0;  ///< Reached after `total_steps`, and kept from there on.
};

namespace detail {

/// `curve` falls from 1 to 0 as its argument goes from 0 to 1.
inline Schedule decay(const char* op, const DecayOptions& options, double (*curve)(double)) {
  require(0 <= options.warmup_steps && options.warmup_steps <= options.total_steps && options.total_steps > 0, op,
          ": total_steps must be positive and warmup_steps within it, got ", options.total_steps, " and ",
          options.warmup_steps);
  const auto warmup = static_cast<double>(options.warmup_steps);
  const auto decaying = std::max(static_cast<double>(options.total_steps) - warmup, 1.0);
  return [=](Index steps_done) {
    const auto step = static_cast<double>(steps_done);
    return step < warmup ? (step + 1) / warmup
                         : std::lerp(options.final_factor, 1.0, curve(std::min((step - warmup) / decaying, 1.0)));
  };
}

}  // namespace detail

/// A warm-up, then a straight line down.
inline Schedule linear_decay(const DecayOptions& options) {
  return detail::decay("linear_decay", options, [](double done) { return 1 - done; });
}

/// A warm-up, then half a cosine down.
inline Schedule cosine_decay(const DecayOptions& options) {
  return detail::decay("cosine_decay", options,
                       [](double done) { return (1 + std::cos(std::numbers::pi * done)) / 2; });
}

}  // namespace heed::optim
