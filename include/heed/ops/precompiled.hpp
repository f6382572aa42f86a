#pragma once

// The costly ops that `heed::compiled` builds once, and with them the kernels that they call.

#include "heed/ops/attention.hpp"
#include "heed/ops/element_losses.hpp"
#include "heed/ops/layer_norm.hpp"
#include "heed/ops/linear_cross_entropy.hpp"
#include "heed/ops/recurrent.hpp"

#define HEED_PRECOMPILED_FOR(T)                          \
  HEED_PRECOMPILED(kernels::product<T>);                 \
  HEED_PRECOMPILED(kernels::adam_update<T>);             \
  HEED_PRECOMPILED(kernels::map<T, T>);                  \
  HEED_PRECOMPILED(kernels::map<T, T, T>);               \
  HEED_PRECOMPILED(detail::reduce_to<kernels::Sum, T>);  \
  HEED_PRECOMPILED(detail::copy_into<T>);                \
  HEED_PRECOMPILED(detail::add_into<T>);                 \
  HEED_PRECOMPILED(detail::run_backward<T>);             \
  HEED_PRECOMPILED(detail::select_rows<T>);              \
  HEED_PRECOMPILED(detail::multiply_matrices<T>);        \
  HEED_PRECOMPILED(detail::attend<T>);                   \
  HEED_PRECOMPILED(detail::recur<kernels::GruCell, T>);  \
  HEED_PRECOMPILED(detail::recur<kernels::LstmCell, T>); \
  HEED_PRECOMPILED(add<T>);                              \
  HEED_PRECOMPILED(sub<T>);                              \
  HEED_PRECOMPILED(mul<T>);                              \
  HEED_PRECOMPILED(div<T>);                              \
  HEED_PRECOMPILED(index_add<T>);                        \
  HEED_PRECOMPILED(apply_tail<T>);                       \
  HEED_PRECOMPILED(linear<T>);                           \
  HEED_PRECOMPILED(linears<T, 2>);                       \
  HEED_PRECOMPILED(linears<T, 3>);                       \
  HEED_PRECOMPILED(detail::normalize<T>);                \
  HEED_PRECOMPILED(softmax<T>);                          \
  HEED_PRECOMPILED(log_softmax<T>);                      \
  HEED_PRECOMPILED(mse_loss<T>);                         \
  HEED_PRECOMPILED(cross_entropy<T>);                    \
  HEED_PRECOMPILED(linear_cross_entropy_per_label<T>);   \
  HEED_PRECOMPILED(linear_cross_entropy<T>)

namespace heed {

HEED_PRECOMPILED_FOR(float);
HEED_PRECOMPILED_FOR(double);
HEED_PRECOMPILED(quantize<float>);

}  // namespace heed
