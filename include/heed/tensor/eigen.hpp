#pragma once

// Exchanges matrices with Eigen, without copying. The owner of the memory must outlive the view.

#include "heed/kernels/eigen.hpp"
#include "heed/tensor.hpp"

namespace heed {

/// An Eigen view of a tensor of two dimensions, with any strides. `T` may be const.
template <class T, class Plain = Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>
using EigenMap = Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>, Eigen::Unaligned,
                            Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

namespace detail {

template <class T>
EigenMap<T> eigen_map(T* data, const Shape& shape, const Shape& strides) {
  require(shape.rank() == 2, "as_eigen: the tensor must have two dimensions, got shape ", shape);
  return {data, shape[0], shape[1], {strides[0], strides[1]}};
}

}  // namespace detail

/// A matrix as Eigen reads it.
template <class T>
EigenMap<const T> as_eigen(const Tensor<T>& matrix) {
  return detail::eigen_map(matrix.data(), matrix.shape(), matrix.strides());
}

/// The same, for writing now.
template <class T>
EigenMap<T> as_mutable_eigen(Tensor<T>& matrix) {
  return detail::eigen_map(matrix.mutable_data(), matrix.shape(), matrix.strides());
}

/// A tensor of two dimensions that views an Eigen matrix, array, map or block, in either storage order.
template <class Matrix>
auto from_eigen(Matrix&& matrix) {
  static_assert(std::is_lvalue_reference_v<Matrix> ||
                    !std::is_base_of_v<Eigen::PlainObjectBase<std::decay_t<Matrix>>, std::decay_t<Matrix>>,
                "from_eigen: a temporary matrix would not outlive the tensor");
  const Shape strides{matrix.rowStride(), matrix.colStride()};
  require(strides[0] >= 0 && strides[1] >= 0, "from_eigen: strides must not be negative, got ", strides);
  return detail::borrow(matrix.data(), {matrix.rows(), matrix.cols()}, strides);
}

}  // namespace heed
