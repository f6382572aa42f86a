# find_package(heed) gives heed::heed, heed::native and heed::compiled, and needs Eigen alone.
# The COMPONENTS io, hub, text, data, pretrained, train and tune bring their own dependencies.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(Eigen3 NO_MODULE)
include(${CMAKE_CURRENT_LIST_DIR}/heedTargets.cmake)

if(NOT TARGET heed::compiled)
  include(${CMAKE_CURRENT_LIST_DIR}/compiled.cmake)
  heed_add_compiled(heed_compiled ${CMAKE_CURRENT_LIST_DIR}/compiled.cpp)
endif()

if(heed_FIND_COMPONENTS)
  find_dependency(nlohmann_json 3.11)
  include(${CMAKE_CURRENT_LIST_DIR}/heedIoTargets.cmake)
  if(NOT heed_FIND_COMPONENTS STREQUAL "io")
    include(${CMAKE_CURRENT_LIST_DIR}/text_libraries.cmake)
    include(${CMAKE_CURRENT_LIST_DIR}/heedTextTargets.cmake)
  endif()
  if(heed_FIND_COMPONENTS MATCHES "hub|pretrained|tune")
    find_dependency(CURL 7.87)
    include(${CMAKE_CURRENT_LIST_DIR}/heedHubTargets.cmake)
  endif()
endif()

foreach(component IN LISTS heed_FIND_COMPONENTS)
  if(NOT TARGET heed::${component})
    set(heed_FOUND FALSE)
    set(heed_NOT_FOUND_MESSAGE "heed has no component ${component}")
  endif()
endforeach()
