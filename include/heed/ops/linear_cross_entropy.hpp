#pragma once

#include "heed/ops/loss.hpp"

namespace heed {
namespace detail {

/// Logits exist for this many rows at a time, or for more where that many are still small.
inline constexpr Index rows_per_chunk = 256;
inline constexpr Index logits_per_chunk = 1 << 19;

}  // namespace detail

/// cross_entropy(linear(input, weight, bias), labels), on the scored rows alone and a chunk of them at a time, so that
/// the logits never exist whole. The bias may be left out, as `{}`.
///
/// Each chunk's gradients are computed while its logits are at hand, for the mean loss; backward only rescales them if
/// it starts from something else. So evaluate under `no_grad`, which skips two of the three products.
template <Real T>
Loss<T> linear_cross_entropy(const Tensor<T>& input, const Tensor<T>& weight, const Tensor<T>& bias,
                             const Tensor<Index>& labels, const CrossEntropyOptions& options = {}) {
  detail::require_linear_shapes("linear_cross_entropy", input, weight, bias);
  const Index classes = weight.size(0);
  const detail::ScoredRows scored("linear_cross_entropy", input.shape(), classes, labels, options);
  const Index count = scored.count();
  const Tensor<T> rows = input.reshape({labels.numel(), weight.size(1)});
  const Tensor<T> x = count == labels.numel() ? rows.contiguous() : index_select(rows, 0, tensor(scored.rows));
  const Tensor<T> w = detail::readable_as_matrices(weight);
  const Tensor<T> b = detail::contiguous_if_any(bias);

  const auto gradient_for = [&](const Tensor<T>& of, bool zeroed) {
    return !detail::recording(of) ? Tensor<T>() : zeroed ? zeros_like(of) : empty<T>(of.shape());
  };
  Tensor<T> dx = gradient_for(x, false);
  Tensor<T> dw = gradient_for(w, count == 0);
  Tensor<T> db = gradient_for(b, true);
  const Tensor<T> floats = dx.defined() ? detail::in_floats(w) : w;
  const bool learning = detail::recording(x, w, b);
  const T share = 1 / static_cast<T>(std::max<Index>(count, 1));
  const Precision precision = current_precision();

  Tensor<double> losses = empty<double>({count});
  std::atomic<Index> correct = 0;
  const Index chunk = kernels::even_part(std::max<Index>(count, 1),
                                         std::max(detail::rows_per_chunk, detail::logits_per_chunk / (classes + 1)));
  for (Index first = 0; first < count; first += chunk) {
    const auto part = detail::rows_of(x).row_block(first, std::min(chunk, count - first));
    Tensor<T> room = empty<T>({part.rows, classes});
    const kernels::Matrix<T> logits{room.mutable_data(), part.rows, classes};
    detail::project(part, w, detail::data_or_null(b), logits);
    parallel_for(part.rows, grain_for(classes), [&, out = losses.mutable_data() + first](Index begin, Index end) {
      Index hits = 0;
      for (Index row = begin; row < end; ++row) {
        const auto result = kernels::cross_entropy(logits.row(row), classes, scored.labels[to_size(first + row)],
                                                   static_cast<T>(options.label_smoothing), share,
                                                   learning ? logits.row(row) : nullptr);
        out[row] = result.loss;
        hits += result.correct;
      }
      correct += hits;
    });
    if (db.defined()) detail::add_into(db, detail::reduce_to<kernels::Sum>(db.shape(), room));
    if (dw.defined()) detail::product_into<T>({dw.mutable_data(), first > 0}, logits.transposed(), part, precision);
    if (dx.defined())
      detail::product_into<T>({dx.mutable_data() + first * part.columns}, logits, detail::first_matrix(floats),
                              precision);
  }

  const auto backward = [=](auto grad, auto& to_x, auto& to_weight, auto& to_bias) {
    const T factor = grad.item() / share;
    for (const auto& [to, ready] : {std::pair(to_x, dx), std::pair(to_weight, dw), std::pair(to_bias, db)}) {
      if (to) to += factor == 1 ? ready : ready * factor;
    }
  };
  return {detail::record("linear_cross_entropy", sum(losses).template to<T>(), std::tie(x, w, b), backward), count,
          correct};
}

}  // namespace heed
