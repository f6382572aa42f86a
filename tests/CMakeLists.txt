heed_dependency(doctest)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib) # For a mock of the hub.

# The kernels under test come optimised from heed::compiled. The tests around them only need to build quickly.
add_library(heed_testing INTERFACE)
target_link_libraries(heed_testing INTERFACE heed::compiled heed::tune doctest::doctest)
target_include_directories(heed_testing INTERFACE .)
target_compile_definitions(heed_testing INTERFACE HEED_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
                                                  DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_compile_options(heed_testing INTERFACE $<$<CONFIG:Release>:-O1>)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
heed_program(heed_tests SOURCES main.cpp ${test_sources} LIBRARIES heed_testing PkgConfig::httplib PkgConfig::gmpxx)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

foreach(source IN LISTS test_sources)
  file(RELATIVE_PATH file ${CMAKE_CURRENT_SOURCE_DIR} ${source})
  string(REPLACE _test.cpp "" name ${file})
  add_test(NAME ${name} COMMAND heed_tests --source-file=*/${file} --no-intro)
  set_tests_properties(${name} PROPERTIES LABELS unit FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endforeach()

heed_program(guest SOURCES application/guest.cpp LIBRARIES heed_testing)
add_test(NAME guest/threads COMMAND guest --test-case=threads:* --no-intro)
add_test(NAME guest/process COMMAND guest --test-case-exclude=threads:* --no-intro)

if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  heed_program(fuzzer SOURCES fuzz/fuzzer.cpp LIBRARIES heed_testing)
  set_target_properties(fuzzer PROPERTIES EXCLUDE_FROM_ALL ON)
  target_compile_options(fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

add_test(NAME examples/from_scratch COMMAND from_scratch)
if(CMAKE_BUILD_TYPE STREQUAL Release) # These train for real, which takes too long without optimisation.
  add_test(NAME examples/first_model COMMAND first_model)
  set_tests_properties(examples/first_model PROPERTIES PASS_REGULAR_EXPRESSION "step 400  loss 0.0")
  add_test(NAME examples/mixture_of_experts COMMAND mixture_of_experts)
  set_tests_properties(examples/mixture_of_experts PROPERTIES PASS_REGULAR_EXPRESSION "step 600  loss 0\\.[1-4]")
  foreach(example translate language_model tokenize)
    add_test(NAME examples/${example} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/programs/${example}.sh $<TARGET_FILE:${example}>)
  endforeach()
  add_test(NAME examples/pretrained COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/programs/pretrained.py ${PROJECT_BINARY_DIR}/examples)
  add_test(NAME examples/chat_program COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/programs/chat.py ${PROJECT_BINARY_DIR}/examples)
  add_test(NAME examples/tuning COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/programs/tuning.sh ${PROJECT_BINARY_DIR}/examples)
  add_test(NAME examples/mpi COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/programs/mpi.sh ${PROJECT_BINARY_DIR}/examples
                                     $<$<TARGET_EXISTS:heed::mpi>:${MPIEXEC_EXECUTABLE}>)
  foreach(name crashes disks hostile)
    add_test(NAME ${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/programs/${name}.sh ${PROJECT_BINARY_DIR}/examples)
  endforeach()
  set_tests_properties(examples/pretrained examples/mpi disks PROPERTIES SKIP_RETURN_CODE 77)
  add_test(NAME package COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/programs/package.sh ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER}
                                $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    add_test(NAME mistakes COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/programs/mistakes.py ${CMAKE_CXX_COMPILER}
                                   $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>)
  endif()
endif()
