#pragma once

#include <doctest/doctest.h>

#include "heed/core/error.hpp"

/// Checks that the expression throws a `heed::Error` whose message contains the text.
#define CHECK_ERROR(text, ...) CHECK_THROWS_WITH_AS((__VA_ARGS__), doctest::Contains(text), heed::Error)
