cmake_minimum_required(VERSION 3.25)
project(heed VERSION 0.1.0 DESCRIPTION "Tensors, autograd and transformers for the CPU" LANGUAGES CXX)

option(HEED_COMPONENTS "Offer heed::io, hub, text, data, pretrained, train and tune, and get their dependencies" ${PROJECT_IS_TOP_LEVEL})
option(HEED_PROGRAMS "Build the tests, examples and benchmarks" OFF)
option(HEED_NATIVE "Build those programs for this CPU" ON)
option(HEED_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

# heed::NAME is an interface target that brings the given ones.
function(heed_target name)
  add_library(heed_${name} INTERFACE)
  add_library(heed::${name} ALIAS heed_${name})
  set_target_properties(heed_${name} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(heed_${name} INTERFACE ${ARGN})
endfunction()

find_package(Threads REQUIRED)
heed_dependency(Eigen3)
heed_target(heed Eigen3::Eigen Threads::Threads)
target_compile_features(heed_heed INTERFACE cxx_std_20)
target_include_directories(heed_heed INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

heed_target(native)
target_compile_options(heed_native INTERFACE -march=native)

include(cmake/compiled.cmake)
heed_add_compiled(heed_compiled ${PROJECT_SOURCE_DIR}/cmake/compiled.cpp)

if(HEED_COMPONENTS)
  heed_dependency(nlohmann_json)
  include(cmake/text_libraries.cmake)
  heed_target(io heed::heed nlohmann_json::nlohmann_json)
  heed_target(text heed::io PkgConfig::heed_utf8proc PkgConfig::heed_pcre2)
  heed_target(data heed::text heed_libcsv)
  heed_target(train heed::text heed::data)
  find_package(CURL 7.87 REQUIRED GLOBAL)
  heed_target(hub heed::io CURL::libcurl)
  heed_target(pretrained heed::text heed::data heed::hub)
  heed_target(tune heed::pretrained heed::train)
endif()

if(HEED_INSTALL)
  include(cmake/install.cmake)
endif()

if(HEED_PROGRAMS)
  include(cmake/programs.cmake)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
