#pragma once

// Differentiable functions and operators. Each gradient stands beside its forward.

#include "heed/ops/arithmetic.hpp"
#include "heed/ops/attention.hpp"
#include "heed/ops/compare.hpp"
#include "heed/ops/custom.hpp"
#include "heed/ops/einsum.hpp"
#include "heed/ops/gradcheck.hpp"
#include "heed/ops/indexing.hpp"
#include "heed/ops/join.hpp"
#include "heed/ops/layer_norm.hpp"
#include "heed/ops/linear.hpp"
#include "heed/ops/linear_cross_entropy.hpp"
#include "heed/ops/loss.hpp"
#include "heed/ops/math.hpp"
#include "heed/ops/matmul.hpp"
#include "heed/ops/precompiled.hpp"
#include "heed/ops/reduce.hpp"
#include "heed/ops/softmax.hpp"
#include "heed/ops/top_k.hpp"
#include "heed/tensor.hpp"
