#pragma once

// Reading and writing at positions that a tensor of indices gives.

#include "heed/ops/arithmetic.hpp"
#include "heed/ops/quantize.hpp"

namespace heed {
namespace detail {

inline void require_index(const char* op, Index index, Index size) {
  if (to_size(index) >= to_size(size)) fail(op, ": index ", +index, " is out of range for size ", +size);
}

/// The indices without gaps, once each is known to be from 0 to `size` - 1.
inline Tensor<Index> checked_indices(const char* op, const Tensor<Index>& indices, Index size) {
  Tensor<Index> flat = indices.contiguous();
  for (const Index index : flat.span()) require_index(op, index, size);
  return flat;
}

template <class T>
void add_rows(Tensor<T>& out, Index dim, const Tensor<Index>& indices, const Tensor<T>& rows) {
  const Shape& shape = out.shape();
  kernels::scatter_add_rows(rows.contiguous().data(), shape.numel(0, dim), shape[dim], shape.numel(dim + 1),
                            indices.data(), indices.numel(), out.mutable_data());
}

template <class T>
Tensor<T> select_rows(const char* op, const Tensor<T>& source, Index dim, const Tensor<Index>& given) {
  const Tensor<T> x = source.contiguous();
  const Shape& shape = x.shape();
  const Tensor<Index> indices = checked_indices(op, given, shape[dim]);
  Tensor<T> y = empty<T>(shape.with(dim, indices.numel()));
  kernels::gather_rows(x.data(), shape.numel(0, dim), shape[dim], shape.numel(dim + 1), indices.data(), indices.numel(),
                       y.mutable_data());
  return record(op, y, std::tie(x),
                [dim, indices = Saved(indices)](auto grad, auto& dx) { add_rows(dx.total(), dim, *indices, grad); });
}

/// Calls `use(i, position)` for each element i of `index`, with the row-major position in `shape` that it names.
/// With `in_order`, the elements that may name one position come on one thread, first to last.
template <class Use>
void for_positions(const char* op, const Shape& shape, Index dim, const Tensor<Index>& index, bool in_order, Use use) {
  bool fits = index.dim() == shape.rank();
  for (Index other = 0; fits && other < shape.rank(); ++other)
    fits = other == dim || index.shape()[other] <= shape[other];
  require(fits, op, ": outside dimension ", dim, " the index must fit in shape ", shape, ", got ", index.shape());
  const Tensor<Index> indices = index.contiguous();
  const Shape strides = contiguous_strides(shape);
  const kernels::Layout others(index.shape(), index.shape(), strides.with(dim, 0));
  const Index grain = round_up(elements_per_task, in_order ? std::max<Index>(index.shape().numel(dim), 1) : 1);
  parallel_for(index.numel(), grain, [&, in = indices.data()](Index begin, Index end) {
    others.for_runs(begin, end - begin,
                    [=, step = strides[dim], size = shape[dim]](Index offset, Index stride, Index done, Index length) {
#pragma GCC unroll 4
                      for (Index i = begin + done; i < begin + done + length; ++i, offset += stride) {
                        require_index(op, in[i], size);
                        use(i, offset + in[i] * step);
                      }
                    });
  });
}

template <class T>
void add_at(const char* op, Tensor<T>& total, Index dim, const Tensor<Index>& index, const Tensor<T>& source) {
  const Tensor<T> values = source.contiguous();
  for_positions(op, total.shape(), dim, index, true,
                [in = values.data(), out = total.mutable_data()](Index i, Index position) { out[position] += in[i]; });
}

inline void require_source(const char* op, const Shape& source, const Shape& index) {
  require(source == index, op, ": source and index must have one shape, got ", source, " and ", index);
}

}  // namespace detail

/// The slices of a dimension that a list of indices names.
template <class T>
Tensor<T> index_select(const Tensor<T>& x, Index dim, const Tensor<Index>& indices) {
  require(indices.dim() == 1, "index_select: the indices must have one dimension, got shape ", indices.shape());
  return detail::select_rows("index_select", x, x.shape().dimension("index_select", dim), indices);
}

/// `x`, with slice i of `source` added to slice `indices[i]` of a dimension.
template <Number T>
Tensor<T> index_add(const Tensor<T>& x, Index dim, const Tensor<Index>& indices, const Tensor<T>& source) {
  dim = x.shape().dimension("index_add", dim);
  require(indices.dim() == 1 && source.shape() == x.shape().with(dim, indices.numel()), "index_add: indices ",
          indices.shape(), " and source ", source.shape(), " do not fit dimension ", dim, " of ", x.shape());
  const Tensor<Index> rows = detail::checked_indices("index_add", indices, x.shape()[dim]);
  Tensor<T> y = detail::copy_of(x);
  detail::add_rows(y, dim, rows, source.detach());
  return detail::record("index_add", y, std::tie(x, source),
                        [dim, rows = detail::Saved(rows)](auto grad, auto& dx, auto& dsource) {
                          if (dsource) dsource += index_select(grad, dim, *rows);
                          dx += std::move(grad);
                        });
}

/// The rows of `weight` [count, width] for ids of any shape: [..., width].
template <Real T>
Tensor<T> embedding(const Tensor<Index>& ids, const Tensor<T>& weight) {
  require(weight.dim() == 2, "embedding: the weight must be [count, width], got shape ", weight.shape());
  Shape shape = ids.shape();
  shape.push_back(weight.size(1));
  if constexpr (std::same_as<T, float>) {
    if (const detail::CompactMatrix* matrix = detail::compact_of(weight)) {
      const Tensor<Index> rows = detail::checked_indices("embedding", ids, matrix->rows);
      Tensor<T> y = empty<T>(shape);
      parallel_for(rows.numel(), grain_for(matrix->columns), [&, out = y.mutable_data()](Index begin, Index end) {
        for (Index i = begin; i < end; ++i) matrix->expand(rows.data()[i], 1, out + i * matrix->columns);
      });
      return y;
    }
  }
  return detail::select_rows("embedding", weight, 0, ids).reshape(shape);
}

/// result[i][j] = x[index[i][j]][j] for dimension 0, and likewise for the others.
template <class T>
Tensor<T> gather(const Tensor<T>& input, Index dim, const Tensor<Index>& index) {
  dim = input.shape().dimension("gather", dim);
  const Tensor<T> x = input.contiguous();
  Tensor<T> y = empty<T>(index.shape());
  detail::for_positions("gather", x.shape(), dim, index, false,
                        [in = x.data(), out = y.mutable_data()](Index i, Index position) { out[i] = in[position]; });
  return detail::record("gather", y, std::tie(x), [dim, index = detail::Saved(index)](auto grad, auto& dx) {
    detail::add_at("gather", dx.total(), dim, *index, grad);
  });
}

/// `x`, with `source` added at the places that `gather` would read.
template <Number T>
Tensor<T> scatter_add(const Tensor<T>& x, Index dim, const Tensor<Index>& index, const Tensor<T>& source) {
  detail::require_source("scatter_add", source.shape(), index.shape());
  dim = x.shape().dimension("scatter_add", dim);
  Tensor<T> y = detail::copy_of(x);
  detail::add_at("scatter_add", y, dim, index, source.detach());
  return detail::record("scatter_add", y, std::tie(x, source),
                        [dim, index = detail::Saved(index)](auto grad, auto& dx, auto& dsource) {
                          if (dsource) dsource += gather(grad, dim, *index);
                          dx += std::move(grad);
                        });
}

/// `x`, with `source` written at the places that `gather` would read. The last write to a place stays.
template <class T>
Tensor<T> scatter(const Tensor<T>& x, Index dim, const Tensor<Index>& index, const Tensor<T>& source) {
  detail::require_source("scatter", source.shape(), index.shape());
  dim = x.shape().dimension("scatter", dim);
  const Tensor<T> values = source.contiguous();
  Tensor<T> y = detail::copy_of(x);
  detail::for_positions(
      "scatter", x.shape(), dim, index, true,
      [in = values.data(), out = y.mutable_data()](Index i, Index position) { out[position] = in[i]; });
  return detail::record(
      "scatter", y, std::tie(x, values), [dim, index = detail::Saved(index)](auto grad, auto& dx, auto& dvalues) {
        // Each write to a place takes its gradient from the one before, so the last keeps it.
        Tensor<T> rest = detail::copy_of(grad);
        Tensor<T> taken = empty<T>(index->shape());
        Tensor<Index> holders = full<Index>(grad.shape(), -1);
        detail::for_positions("scatter", grad.shape(), dim, *index, true,
                              [from = rest.mutable_data(), to = taken.mutable_data(), last = holders.mutable_data()](
                                  Index i, Index position) {
                                const Index earlier = std::exchange(last[position], i);
                                to[i] = std::exchange(*(earlier < 0 ? from + position : to + earlier), T{});
                              });
        dvalues += std::move(taken);
        dx += std::move(rest);
      });
}

}  // namespace heed
