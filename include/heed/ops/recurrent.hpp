#pragma once

// A recurrent cell run over whole sequences, as one op.

#include "heed/ops/linear.hpp"
#include "heed/ops/padding.hpp"

namespace heed::detail {

/// Packed tokens in the order of time, with the longest sequence first, so that those still running at a step are
/// the first rows of the step before. A table of states has a row for each initial state, then one for each token.
struct TimeOrder {
  std::vector<Index> running;  // How many sequences each step has.
  Tensor<Index> sequences;     // The batch's rows, longest first.
  Tensor<Index> tokens;        // The packed tokens, in this order.
  Tensor<Index> token_states;  // The state's row after each packed token.
  Tensor<Index> final_states;  // The last state's row for each of the batch's rows.

  TimeOrder(const Sequences& batch, bool reverse) {
    const auto range = [&](Index sequence) { return batch.ranges[to_size(sequence)]; };
    std::vector<Index> sorted = arange(batch.batch()).to_vector();
    std::ranges::sort(sorted, {}, [&](Index sequence) { return std::pair(-range(sequence).count, sequence); });
    std::vector<Index> order;
    std::vector<Index> after(sorted.empty() ? 0 : to_size(batch.ranges.back().end()));
    std::vector<Index> last(sorted.size());
    for (std::size_t rank = 0; rank < sorted.size(); ++rank) last[to_size(sorted[rank])] = static_cast<Index>(rank);
    for (Index step = 0; order.size() < after.size(); ++step) {
      Index& count = running.emplace_back(0);
      for (; count < batch.batch() && step < range(sorted[to_size(count)]).count; ++count) {
        const Index sequence = sorted[to_size(count)];
        const Index token = reverse ? range(sequence).end() - 1 - step : range(sequence).first + step;
        last[to_size(sequence)] = after[to_size(token)] = batch.batch() + std::ssize(order);
        order.push_back(token);
      }
    }
    sequences = tensor(sorted);
    tokens = tensor(order);
    token_states = tensor(after);
    final_states = tensor(last);
  }
};

/// One step's rows: of the tokens, and in the table of states, of those it reads.
struct TimeStep {
  Index first;
  Index count;
  Index previous;
};

inline std::vector<TimeStep> time_steps(const std::vector<Index>& running, Index batch) {
  std::vector<TimeStep> steps;
  for (Index first = 0, previous = 0; const Index count : running) {
    steps.push_back({first, count, previous});
    previous = batch + std::exchange(first, first + count);
  }
  return steps;
}

template <class T>
kernels::Matrix<T> mutable_rows(Tensor<T>& x) {
  return {x.mutable_data(), x.size(0), x.size(1)};
}

inline void for_each_sequence(TimeStep step, Index size, FunctionRef<void(Index)> body) {
  parallel_for(step.count, grain_for(kernels::saved_per_hidden * size), [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) body(row);
  });
}

/// Turns the gradient of the table of states into that of each step's projected previous state. What is left in the
/// table's first rows is the gradient of the initial states.
template <class Cell, class T>
Tensor<T> recur_backward(kernels::Matrix<T> dstates, kernels::Matrix<const T> states, kernels::Matrix<const T> saved,
                         kernels::Matrix<const T> weight, const std::vector<TimeStep>& steps, Precision precision) {
  const Index size = weight.columns;
  const Index batch = states.rows - saved.rows;
  Tensor<T> result = empty<T>({saved.rows, weight.rows});
  const kernels::Matrix<T> dprojected = mutable_rows(result);
  const Buffer packed = steps.size() > 1 ? kernels::prepack(weight, precision) : Buffer();
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    for_each_sequence(*step, size, [&](Index row) {
      const Index token = step->first + row;
      Cell::backward(size, saved.row(token), states.row(step->previous + row), states.row(batch + token),
                     dstates.row(batch + token), dstates.row(step->previous + row), dprojected.row(token));
    });
    const kernels::Matrix<T> dhidden = dstates.row_block(step->previous, step->count).column_block(0, size);
    kernels::product<T>({dprojected.row_block(step->first, step->count),
                         weight,
                         dhidden,
                         kernels::addend_if(true, dhidden),
                         precision,
                         {},
                         packed.as<T>()});
  }
  return result;
}

/// The table of states [batch + tokens, parts * size], from contiguous projected inputs [tokens, gates * size] and
/// initial states, both in the order of time, and the state's projection.
template <class Cell, class T>
Tensor<T> recur(const Tensor<T>& inputs, const Tensor<T>& initial, const Tensor<T>& weight, const Tensor<T>& bias,
                const std::vector<Index>& running) {
  const Tensor<T> w = weight.contiguous();
  const Tensor<T> b = contiguous_if_any(bias);
  const Index size = w.size(1);
  const Index batch = initial.size(0);
  const Index tokens = inputs.size(0);
  const std::vector<TimeStep> steps = time_steps(running, batch);
  const bool learning = recording(inputs, initial, w, b);
  const Precision precision = current_precision();

  Tensor<T> table = empty<T>({batch + tokens, initial.size(1)});
  Tensor<T> kept = empty<T>({learning ? tokens : batch, kernels::saved_per_hidden * size});
  Tensor<T> top = table.slice(0, 0, batch);
  copy_into(top, initial);
  const kernels::Matrix<T> states = mutable_rows(table);
  const Buffer packed = steps.size() > 1 ? kernels::prepack(rows_of(w).transposed(), precision) : Buffer();
  for (const TimeStep step : steps) {
    const kernels::Matrix<T> saved = mutable_rows(kept).row_block(learning ? step.first : 0, step.count);
    kernels::product<T>({states.row_block(step.previous, step.count).column_block(0, size),
                         rows_of(w).transposed(),
                         saved.column_block(0, w.size(0)),
                         {data_or_null(b)},
                         precision,
                         {},
                         packed.as<T>()});
    for_each_sequence(step, size, [&, in = rows_of(inputs)](Index row) {
      Cell::forward(size, in.row(step.first + row), states.row(step.previous + row), saved.row(row),
                    states.row(batch + step.first + row));
    });
  }

  const auto backward = [=, table = Saved(table.detach()), w = Saved(w)](auto grad, auto& dinputs, auto& dinitial,
                                                                         auto& dweight, auto& dbias) {
    if (!TensorAccess::exclusive(grad)) grad = copy_of(grad);
    const kernels::Matrix<T> dstates = mutable_rows(grad);
    Tensor<T> dprojected =
        recur_backward<Cell, T>(dstates, rows_of(*table), rows_of(kept), rows_of(*w), steps, precision);
    if (dbias) dbias += reduce_to<kernels::Sum>(dbias.shape(), dprojected);
    if (dweight && steps.empty()) dweight.total();
    // Steps that keep all the sequences of the one before read consecutive states, and make one product.
    for (auto step = steps.begin(); dweight && step != steps.end();) {
      TimeStep run = *step;
      for (++step; step != steps.end() && step->previous == run.previous + run.count; ++step) run.count += step->count;
      product_into(dweight.destination(), rows_of(dprojected).row_block(run.first, run.count).transposed(),
                   rows_of(*table).row_block(run.previous, run.count).column_block(0, size), precision);
    }
    for_each_sequence({0, tokens, 0}, size, [&, out = mutable_rows(dprojected)](Index row) {
      Cell::to_input_gradient(size, dstates.row(batch + row), out.row(row));
    });
    dinputs += std::move(dprojected);
    if (dinitial) dinitial += copy_of(grad.slice(0, 0, batch));
  };
  return record("recurrent", table, std::tie(inputs, initial, w, b), backward);
}

}  // namespace heed::detail
