include(CMakePackageConfigHelpers)

set(heed_cmake_dir ${CMAKE_INSTALL_DATADIR}/cmake/heed)
write_basic_package_version_file(heedConfigVersion.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/heed TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(FILES cmake/heedConfig.cmake cmake/compiled.cmake cmake/compiled.cpp cmake/text_libraries.cmake
              ${PROJECT_BINARY_DIR}/heedConfigVersion.cmake DESTINATION ${heed_cmake_dir})
install(TARGETS heed_heed heed_native EXPORT heedTargets)
install(EXPORT heedTargets NAMESPACE heed:: DESTINATION ${heed_cmake_dir})

if(HEED_COMPONENTS)
  install(TARGETS heed_io EXPORT heedIoTargets)
  install(TARGETS heed_text heed_data heed_train EXPORT heedTextTargets)
  install(TARGETS heed_hub heed_pretrained heed_tune EXPORT heedHubTargets)
  install(EXPORT heedHubTargets NAMESPACE heed:: DESTINATION ${heed_cmake_dir})
  install(EXPORT heedIoTargets NAMESPACE heed:: DESTINATION ${heed_cmake_dir})
  install(EXPORT heedTextTargets NAMESPACE heed:: DESTINATION ${heed_cmake_dir})
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME heed-${PROJECT_VERSION})
  include(CPack)
endif()
