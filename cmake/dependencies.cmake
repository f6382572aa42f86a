# heed_dependency(NAME) takes an installed package if there is one, and otherwise fetches a pinned release.

include(FetchContent)

FetchContent_Declare(Eigen3 GIT_REPOSITORY https://gitlab.com/libeigen/eigen.git GIT_TAG 3.4.0 GIT_SHALLOW ON
                     SOURCE_SUBDIR headers-only FIND_PACKAGE_ARGS NO_MODULE GLOBAL)
FetchContent_Declare(nlohmann_json GIT_REPOSITORY https://github.com/nlohmann/json.git GIT_TAG v3.11.3 GIT_SHALLOW ON
                     SYSTEM FIND_PACKAGE_ARGS 3.11 GLOBAL)
FetchContent_Declare(CLI11 GIT_REPOSITORY https://github.com/CLIUtils/CLI11.git GIT_TAG v2.4.2 GIT_SHALLOW ON
                     SYSTEM FIND_PACKAGE_ARGS 2.1)
FetchContent_Declare(doctest GIT_REPOSITORY https://github.com/doctest/doctest.git GIT_TAG v2.4.12 GIT_SHALLOW ON
                     SYSTEM FIND_PACKAGE_ARGS 2.4.9)
FetchContent_Declare(benchmark GIT_REPOSITORY https://github.com/google/benchmark.git GIT_TAG v1.7.1 GIT_SHALLOW ON
                     SYSTEM FIND_PACKAGE_ARGS 1.7)

macro(heed_dependency name)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(JSON_Install ${HEED_INSTALL})
  FetchContent_MakeAvailable(${name})
  # Eigen's own build would add its tests and an `uninstall` target to the user's project, so it is left out.
  if("${name}" STREQUAL Eigen3 AND NOT TARGET Eigen3::Eigen)
    add_library(Eigen3::Eigen INTERFACE IMPORTED GLOBAL)
    target_include_directories(Eigen3::Eigen INTERFACE ${eigen3_SOURCE_DIR})
  endif()
endmacro()
