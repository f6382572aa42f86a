#pragma once

// Safetensors files, and a module's weights in them.

#include "heed/io/safetensors_reader.hpp"
#include "heed/io/safetensors_writer.hpp"
#include "heed/io/weights.hpp"
