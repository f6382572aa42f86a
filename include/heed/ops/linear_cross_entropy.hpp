#pragma once

#include "heed/ops/loss.hpp"

namespace heed {
namespace detail {

/// Logits exist for this many rows at a time, or for more where that many are still small.
inline constexpr Index rows_per_chunk = 256;
inline constexpr Index logits_per_chunk = 1 << 19;

/// A projection of the scored rows alone, and their labels.
template <class T>
struct ScoredProjection {
  ScoredRows scored;
  Tensor<T> x;
  Tensor<T> w;
  Tensor<T> b;
  T smoothing;
  Precision precision = current_precision();

  /// Each row's loss, and the gradients that were asked for.
  struct Result {
    Tensor<double> losses;
    Index correct;
    std::array<Tensor<T>, 3> gradients;  // Of x, w and b.
  };

  ScoredProjection(const char* op, const Tensor<T>& input, const Tensor<T>& weight, const Tensor<T>& bias,
                   const Tensor<Index>& labels, const CrossEntropyOptions& options)
      : scored((require_linear_shapes(op, input, weight, bias), op), input.shape(), weight.size(0), labels, options),
        w(readable_as_matrices(weight)),
        b(contiguous_if_any(bias)),
        smoothing(static_cast<T>(options.label_smoothing)) {
    const Tensor<T> rows = input.reshape({labels.numel(), weight.size(1)});
    x = scored.count() == labels.numel() ? rows.contiguous() : index_select(rows, 0, tensor(scored.rows));
  }

  /// Goes through the rows a chunk at a time. The gradients are those of the losses times `share(row)`.
  Result run(std::array<bool, 3> wanted = {}, FunctionRef<T(Index)> share = {}) const {
    const auto as_in_forward = autocast(precision);
    const Index count = scored.count();
    const Index classes = w.size(0);
    Tensor<T> dx = wanted[0] ? empty<T>(x.shape()) : Tensor<T>();
    Tensor<T> dw = !wanted[1] ? Tensor<T>() : count > 0 ? empty<T>(w.shape()) : zeros_like(w);
    Tensor<T> db = wanted[2] ? zeros_like(b) : Tensor<T>();
    const Tensor<T> floats = wanted[0] ? in_floats(w) : w;
    const bool learning = wanted[0] || wanted[1] || wanted[2];

    Tensor<double> losses = empty<double>({count});
    std::atomic<Index> correct = 0;
    const Index chunk =
        kernels::even_part(std::max<Index>(count, 1), std::max(rows_per_chunk, logits_per_chunk / (classes + 1)));
    for (Index first = 0; first < count; first += chunk) {
      const auto part = rows_of(x).row_block(first, std::min(chunk, count - first));
      Tensor<T> room = empty<T>({part.rows, classes});
      const kernels::Matrix<T> logits{room.mutable_data(), part.rows, classes};
      project(part, w, data_or_null(b), logits);
      parallel_for(part.rows, grain_for(classes), [&, out = losses.mutable_data() + first](Index begin, Index end) {
        Index hits = 0;
        for (Index row = begin; row < end; ++row) {
          const auto result =
              kernels::cross_entropy(logits.row(row), classes, scored.labels[to_size(first + row)], smoothing,
                                     learning ? share(first + row) : 0, learning ? logits.row(row) : nullptr);
          out[row] = result.loss;
          hits += result.correct;
        }
        correct += hits;
      });
      if (db.defined()) add_into(db, reduce_to<kernels::Sum>(db.shape(), room));
      if (dw.defined()) product_into<T>({dw.mutable_data(), first > 0}, logits.transposed(), part, precision);
      if (dx.defined())
        product_into<T>({dx.mutable_data() + first * part.columns}, logits, first_matrix(floats), precision);
    }
    return {losses, correct, {dx, dw, db}};
  }
};

}  // namespace detail

/// cross_entropy(linear(input, weight, bias), labels), on the scored rows alone and a chunk of them at a time, so that
/// the logits never exist whole. The bias may be left out, as `{}`.
///
/// Each chunk's gradients are computed while its logits are at hand, for the mean loss; backward only rescales them if
/// it starts from something else. So evaluate under `no_grad`, which skips two of the three products.
template <Real T>
Loss<T> linear_cross_entropy(const Tensor<T>& input, const Tensor<T>& weight, const Tensor<T>& bias,
                             const Tensor<Index>& labels, const CrossEntropyOptions& options = {}) {
  using detail::recording;
  const detail::ScoredProjection<T> rows("linear_cross_entropy", input, weight, bias, labels, options);
  const T share = 1 / static_cast<T>(std::max<Index>(rows.scored.count(), 1));
  const auto result = rows.run({recording(rows.x), recording(rows.w), recording(rows.b)}, [=](Index) { return share; });
  const auto backward = [share, ready = result.gradients](auto grad, auto&... to) {
    const T factor = grad.item() / share;
    for (std::size_t i = 0; const auto& input_gradient : {to...}) {
      if (input_gradient) input_gradient += factor == 1 ? ready[i] : ready[i] * factor;
      ++i;
    }
  };
  return {detail::record("linear_cross_entropy", sum(result.losses).template to<T>(), std::tie(rows.x, rows.w, rows.b),
                         backward),
          rows.scored.count(), result.correct};
}

/// The same for each of the labels [...], and 0 where one is ignored: minus their log-probabilities. Each may get a
/// gradient of its own, so backward computes the logits again.
template <Real T>
Tensor<T> linear_cross_entropy_per_label(const Tensor<T>& input, const Tensor<T>& weight, const Tensor<T>& bias,
                                         const Tensor<Index>& labels, const CrossEntropyOptions& options = {}) {
  const detail::ScoredProjection<T> rows("linear_cross_entropy", input, weight, bias, labels, options);
  const std::array saved{detail::Saved(rows.x), detail::Saved(rows.w), detail::Saved(rows.b)};
  const auto backward = [rows, saved](auto grad, auto&... to) {
    for (const detail::Saved<T>& unchanged : saved) *unchanged;
    const Tensor<T> shares = grad.contiguous();
    auto result = rows.run({static_cast<bool>(to)...}, [each = shares.data()](Index row) { return each[row]; });
    for (std::size_t i = 0; const auto& input_gradient : {to...}) input_gradient += std::move(result.gradients[i++]);
  };
  const Tensor<T> losses = detail::record("linear_cross_entropy", rows.run().losses.template to<T>(),
                                          std::tie(rows.x, rows.w, rows.b), backward);
  return index_add(zeros<T>({labels.numel()}), 0, tensor(rows.scored.rows), losses).reshape(labels.shape());
}

}  // namespace heed
