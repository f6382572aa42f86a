#pragma once

// Shapes, memory, errors, random bits and threads.

#include "heed/core/compact.hpp"
#include "heed/core/error.hpp"
#include "heed/core/parallel.hpp"
#include "heed/core/precision.hpp"
#include "heed/core/precompiled.hpp"
#include "heed/core/random.hpp"
#include "heed/core/shape.hpp"
#include "heed/core/storage.hpp"
