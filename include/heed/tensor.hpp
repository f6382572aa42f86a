#pragma once

// Tensor<T>, its views, and the graph behind `backward`. For Eigen matrices, include "heed/tensor/eigen.hpp" too.

#include "heed/core.hpp"
#include "heed/kernels.hpp"
#include "heed/tensor/backward.hpp"
#include "heed/tensor/copies.hpp"
#include "heed/tensor/create.hpp"
#include "heed/tensor/gradient_hook.hpp"
#include "heed/tensor/print.hpp"
#include "heed/tensor/views.hpp"
