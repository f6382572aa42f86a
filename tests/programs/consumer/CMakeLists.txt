cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(heed 0.1 REQUIRED COMPONENTS io text)

# Two files with different instruction sets, in one program.
add_library(vectorised STATIC vectorised.cpp)
target_link_libraries(vectorised PRIVATE heed::heed heed::native)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE vectorised heed::text)
