#pragma once

// GCC 12's own AVX-512 header trips these two warnings wherever it is inlined.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <Eigen/Core>
#pragma GCC diagnostic pop

// Kernels live in an inline namespace of this name, so that files built with different flags keep their own.
#if defined(EIGEN_VECTORIZE_AVX512) && defined(__AVX512BF16__)
#define HEED_ISA avx512_bf16
#elif defined(EIGEN_VECTORIZE_AVX512)
#define HEED_ISA avx512
#elif defined(EIGEN_VECTORIZE_AVX2)
#define HEED_ISA avx2
#elif defined(EIGEN_VECTORIZE_AVX)
#define HEED_ISA avx
#elif defined(EIGEN_VECTORIZE_SSE2)
#define HEED_ISA sse2
#elif defined(EIGEN_VECTORIZE_NEON)
#define HEED_ISA neon
#else
#error "heed needs Eigen's vectorisation: do not define EIGEN_DONT_VECTORIZE"
#endif
