cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

set(HEED_COMPONENTS ON)
if(HEED_URL)
  include(FetchContent)
  FetchContent_Declare(heed GIT_REPOSITORY ${HEED_URL} GIT_TAG origin/HEAD)
  FetchContent_MakeAvailable(heed)
elseif(HEED_FOLDER)
  add_subdirectory(${HEED_FOLDER} heed)
else()
  find_package(heed 0.1 REQUIRED COMPONENTS io text)
endif()

# Two files with different instruction sets, in one program.
add_library(vectorised STATIC vectorised.cpp)
target_link_libraries(vectorised PRIVATE heed::heed heed::native)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE vectorised heed::text)
