#pragma once

// Decoding: greedy, with beams, or by sampling.

#include "heed/generate/generate.hpp"
#include "heed/nn.hpp"
