#pragma once

// Decoding with a cache of keys and values.

#include "heed/generate/beam_search.hpp"
