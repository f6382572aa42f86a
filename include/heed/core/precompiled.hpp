#pragma once

// Names a function template's instance that the optional `heed::compiled` library builds once for all its users.
#if defined(HEED_COMPILING)
#define HEED_PRECOMPILED(...) template decltype(__VA_ARGS__) __VA_ARGS__
#elif defined(HEED_COMPILED)
#define HEED_PRECOMPILED(...) extern template decltype(__VA_ARGS__) __VA_ARGS__
#else
#define HEED_PRECOMPILED(...) static_assert(true)
#endif
