#pragma once

// The training loop, its files and its metrics.

#include "heed/train/bleu.hpp"
#include "heed/train/loop.hpp"
#include "heed/train/metrics.hpp"
