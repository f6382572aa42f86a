#pragma once

#include <utility>

namespace heed::detail {

/// Gives a variable another value until the end of the scope.
template <class Value>
class [[nodiscard]] Scoped {
 public:
  Scoped(Value& variable, Value value) : variable_(variable), previous_(std::exchange(variable, value)) {}
  Scoped(const Scoped&) = delete;
  ~Scoped() { variable_ = previous_; }

 private:
  Value& variable_;
  Value previous_;
};

}  // namespace heed::detail
