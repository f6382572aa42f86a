#pragma once

// Tokenizers: training them, turning text into ids and back, and their `tokenizer.json` files.
// Needs nlohmann/json, utf8proc and PCRE2.

#include "heed/text/tokenizer.hpp"
#include "heed/text/training.hpp"
