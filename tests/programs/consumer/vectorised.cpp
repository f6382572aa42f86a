#include <heed/heed.hpp>

heed::Tensor<float> gram_matrix(const heed::Tensor<float>& x) { return matmul(x, x.transpose(0, 1)); }
