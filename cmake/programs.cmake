# What this project's own tests, examples and benchmarks have in common.

find_program(HEED_CCACHE ccache)
if(HEED_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${HEED_CCACHE})
  set_target_properties(heed_compiled PROPERTIES CXX_COMPILER_LAUNCHER ${HEED_CCACHE})
endif()

add_library(heed_flags INTERFACE)
target_compile_options(heed_flags INTERFACE -Wall -Wextra -Wconversion)
if(HEED_NATIVE)
  target_link_libraries(heed_flags INTERFACE heed::native)
endif()
target_link_libraries(heed_compiled PUBLIC heed_flags)

pkg_check_modules(gmpxx REQUIRED IMPORTED_TARGET gmpxx) # For the exact calculator of `chat`.

# heed_program(NAME SOURCES ... LIBRARIES ...)
function(heed_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE heed_flags ${arg_LIBRARIES})
endfunction()
