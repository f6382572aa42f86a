#pragma once

// Bochs 3.0 fills both halves of VCVTNE2PS2BF16's result from one source. A build for it converts each half alone.

#include "heed/kernels/eigen.hpp"

#define _mm512_cvtne2ps_pbh(high, low)                                                  \
  __m512bh(_mm512_inserti64x4(_mm512_zextsi256_si512(__m256i(_mm512_cvtneps_pbh(low))), \
                              __m256i(_mm512_cvtneps_pbh(high)), 1))
