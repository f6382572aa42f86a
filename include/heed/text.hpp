#pragma once

// Tokenizers: training them, turning text into ids and back, and their `tokenizer.json` files.
// Needs nlohmann/json, utf8proc and PCRE2.

#include "heed/text/text_stream.hpp"
#include "heed/text/token_batch.hpp"
#include "heed/text/tokenizer.hpp"
#include "heed/text/training.hpp"
