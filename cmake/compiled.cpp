// The one source file of `heed::compiled`. See "heed/ops/precompiled.hpp".

#define HEED_COMPILING
#include "heed/nn.hpp"
