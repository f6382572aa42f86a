#pragma once

// Arithmetic on pointers and sizes. Nothing here knows a tensor or a graph, or checks its arguments.

#include "heed/kernels/attention.hpp"
#include "heed/kernels/build_info.hpp"
#include "heed/kernels/compact_matrix.hpp"
#include "heed/kernels/elementwise.hpp"
#include "heed/kernels/layer_norm.hpp"
#include "heed/kernels/normal.hpp"
#include "heed/kernels/product.hpp"
#include "heed/kernels/recurrent.hpp"
#include "heed/kernels/reduce.hpp"
#include "heed/kernels/rotary.hpp"
#include "heed/kernels/rows.hpp"
#include "heed/kernels/running_sum.hpp"
#include "heed/kernels/softmax.hpp"
#include "heed/kernels/tail.hpp"
#include "heed/kernels/top_k.hpp"
#include "heed/kernels/update.hpp"
