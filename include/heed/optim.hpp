#pragma once

// Optimisers, learning-rate schedules and gradient clipping.

#include "heed/optim/adam.hpp"
#include "heed/optim/clip.hpp"
#include "heed/optim/schedule.hpp"
#include "heed/optim/sgd.hpp"
