#pragma once

#include "heed/tensor.hpp"

namespace heed {

/// Turns each pair of elements i and i + size / 2 of x [tokens, heads, size] by an angle. `rotation` [tokens, size] is
/// a constant that has the angles' cosines, then their sines.
template <Real T>
Tensor<T> rotate(const Tensor<T>& x, const Tensor<T>& rotation) {
  require(x.dim() == 3 && x.size(2) % 2 == 0 && rotation.shape() == x.shape().without(1),
          "rotate: an input [tokens, heads, even size] needs a rotation [tokens, size], got ", x.shape(), " and ",
          rotation.shape());
  require(!detail::recording(rotation), "rotate: no gradient flows to the rotation; detach it");
  const auto turn = [angles = detail::Saved(rotation.contiguous())](const Tensor<T>& input, T direction) {
    Tensor<T> y = empty<T>(input.shape());
    kernels::rotate(input.detach().contiguous().data(), angles->data(), y.size(0), y.size(1), y.size(2), direction,
                    y.mutable_data());
    return y;
  };
  return detail::record("rotate", turn(x, 1), std::tie(x), [turn](auto grad, auto& dx) { dx += turn(grad, -1); });
}

}  // namespace heed
