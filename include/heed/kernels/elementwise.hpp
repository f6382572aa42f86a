#pragma once

#include "heed/core/parallel.hpp"
#include "heed/kernels/strided.hpp"

namespace heed::kernels::inline HEED_ISA {

/// Light element-wise work only repays a second thread from here on.
inline constexpr Index elementwise_grain = 2 * elements_per_task;

/// A function of `count` contiguous elements of each input.
template <class Out, class... In>
using Run = FunctionRef<void(Index count, Out*, const In*...)>;

inline constexpr Index staged_elements = 1024;

/// Shows an input as contiguous memory, a run at a time.
template <class T>
class Staged {
 public:
  explicit Staged(const Strided<const T>& input) : input_(input), period_(input.layout.period()) {}

  const T* read(Index first, Index count) {
    if (input_.layout.adjacent(first, count)) return input_.data + input_.layout.offset(first);
    if (period_ > staged_elements) {
      input_.gather(first, count, room_);
      return room_;
    }
    // A scalar or a short row is laid out once, repeated, and each run starts somewhere within that.
    const Index start = first % period_;
    if (start + count > ready_) input_.gather(ready_, start + count - ready_, room_ + ready_);
    ready_ = std::max(ready_, start + count);
    return room_ + start;
  }

 private:
  alignas(64) T room_[2 * staged_elements];
  const Strided<const T>& input_;
  Index period_;
  Index ready_ = 0;
};

/// Applies `run` to arrays of any layout. Those with gaps or broadcasting pass through small buffers, so that each op
/// is written, and compiled, for contiguous memory alone.
template <class Out, class... In>
void map(Index count, std::type_identity_t<Run<Out, In...>> run, const Strided<Out>& out,
         const Strided<const In>&... in) {
  parallel_for(count, elementwise_grain, [&](Index begin, Index end) {
    if (out.layout.contiguous() && (in.layout.contiguous() && ...)) {
      return run(end - begin, out.data + begin, (in.data + begin)...);
    }
    [&](Staged<In>&&... staged) {
      alignas(64) Out results[staged_elements];
      for (Index first = begin; first < end; first += staged_elements) {
        const Index length = std::min(staged_elements, end - first);
        const bool direct = out.layout.adjacent(first, length);
        run(length, direct ? out.data + out.layout.offset(first) : results, staged.read(first, length)...);
        if (!direct) out.scatter(first, length, results);
      }
    }(Staged<In>(in)...);
  });
}

template <class T>
void copy(Index count, const Strided<T>& to, const Strided<const T>& from) {
  if (!to.layout.contiguous() && !from.layout.contiguous()) {
    return map<T, T>(count, [](Index length, T* out, const T* in) { std::copy_n(in, length, out); }, to, from);
  }
  parallel_for(count, elementwise_grain, [&](Index begin, Index end) {
    to.layout.contiguous() ? from.gather(begin, end - begin, to.data + begin)
                           : to.scatter(begin, end - begin, from.data + begin);
  });
}

/// Transposes `count` matrices, in squares that keep both sides' cache lines whole. Matrix i of each side lies at its
/// layout's `offset(i)`.
template <class T>
void transpose_each(Index count, Matrix<const T> from, const Layout& from_layout, Matrix<T> to,
                    const Layout& to_layout) {
  constexpr Index side = 64;
  const Index down = ceil_div(from.rows, side);
  const Index across = ceil_div(from.columns, side);
  const Index grain = ceil_div(elementwise_grain, std::min(side, from.rows) * std::min(side, from.columns));
  parallel_for(count * down * across, grain, [&](Index begin, Index end) {
    for (Index square = begin; square < end; ++square) {
      const Index row = square % down * side;
      const Index column = square / down % across * side;
      auto in = from.row_block(row, std::min(side, from.rows - row))
                    .column_block(column, std::min(side, from.columns - column));
      auto out = to.row_block(column, in.columns).column_block(row, in.rows);
      in.data += from_layout.offset(square / down / across);
      out.data += to_layout.offset(square / down / across);
      transpose(in, out);
    }
  });
}

}  // namespace heed::kernels::inline HEED_ISA
