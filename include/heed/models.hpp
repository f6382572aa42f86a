#pragma once

// Whole models, made of the layers in `nn`.

#include "heed/models/language_model.hpp"
#include "heed/models/recurrent_language_model.hpp"
