#pragma once

// Layers, and what can be done with any module.

#include "heed/nn/adapters.hpp"
#include "heed/nn/attention.hpp"
#include "heed/nn/embedding.hpp"
#include "heed/nn/input_embedding.hpp"
#include "heed/nn/layer.hpp"
#include "heed/nn/layers.hpp"
#include "heed/nn/module.hpp"
#include "heed/nn/positions.hpp"
#include "heed/nn/recurrent.hpp"
#include "heed/nn/summary.hpp"
#include "heed/nn/transformer.hpp"
#include "heed/ops.hpp"
