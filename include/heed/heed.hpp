#pragma once

// All that it takes to compose and train a model. It needs Eigen alone.

#include "heed/nn.hpp"
#include "heed/optim.hpp"
