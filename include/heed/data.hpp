#pragma once

// Reading, splitting and batching data sets.

#include "heed/data/batches.hpp"
#include "heed/data/corpus.hpp"
#include "heed/data/pair_batch.hpp"
#include "heed/data/pairs.hpp"
#include "heed/data/split.hpp"
#include "heed/data/table.hpp"
#include "heed/data/token_windows.hpp"
