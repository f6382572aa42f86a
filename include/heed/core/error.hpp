#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "heed's masks and checks need infinity and NaN: drop -ffast-math, or add -fno-finite-math-only after it"
#endif

namespace heed {

/// What heed throws for bad input. The message names the operation or file, the rule and the value.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The parts as `operator<<` prints them, joined, whatever the program's locale.
template <class... Parts>
std::string to_text(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.exceptions(std::ios::badbit);  // Or a failed allocation would only cut the text short.
  (text << ... << parts);
  return text.str();
}

namespace detail {

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void throw_error(const Parts&... parts) {
  throw Error(to_text(parts...));
}

// String literals of every length become one type, so that messages share their instantiations.
template <class Part>
const Part& decayed(const Part& part) {
  return part;  // NOLINT(bugprone-return-const-ref-from-parameter): only used within the caller's expression.
}
inline const char* decayed(const char* part) { return part; }

}  // namespace detail

/// Throws an `Error` whose message is the parts, joined.
template <class... Parts>
[[noreturn, gnu::always_inline]] inline void fail(const Parts&... parts) {
  detail::throw_error(detail::decayed(parts)...);
}

/// Fails unless the condition holds. The message is only put together on failure.
template <class... Parts>
[[gnu::always_inline]] inline void require(bool condition, const Parts&... parts) {
  if (!condition) detail::throw_error(detail::decayed(parts)...);
}

}  // namespace heed
