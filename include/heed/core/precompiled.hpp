#pragma once

// Name an instance of a function or class template that the optional `heed::compiled` library builds for all its users.
#if defined(HEED_COMPILING)
#define HEED_PRECOMPILED(...) template decltype(__VA_ARGS__) __VA_ARGS__
#define HEED_PRECOMPILED_CLASS(...) template struct __VA_ARGS__
#elif defined(HEED_COMPILED)
#define HEED_PRECOMPILED(...) extern template decltype(__VA_ARGS__) __VA_ARGS__
#define HEED_PRECOMPILED_CLASS(...) extern template struct __VA_ARGS__
#else
#define HEED_PRECOMPILED(...) static_assert(true)
#define HEED_PRECOMPILED_CLASS(...) static_assert(true)
#endif
