#pragma once

// Generation that must be one of a list, match a regular expression, or fit a JSON schema.

#include "heed/constrain/constraint.hpp"
