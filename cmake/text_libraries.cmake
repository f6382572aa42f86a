# The C libraries behind the tokenizers and the table reader. They come from the system.

find_package(PkgConfig REQUIRED)
pkg_check_modules(heed_utf8proc REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
pkg_check_modules(heed_pcre2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8>=10.40)

# libcsv has no pkg-config file.
if(NOT TARGET heed_libcsv)
  find_path(HEED_LIBCSV_INCLUDE_DIR csv.h REQUIRED)
  find_library(HEED_LIBCSV_LIBRARY csv REQUIRED)
  add_library(heed_libcsv UNKNOWN IMPORTED GLOBAL)
  set_target_properties(heed_libcsv PROPERTIES IMPORTED_LOCATION "${HEED_LIBCSV_LIBRARY}"
                                               INTERFACE_INCLUDE_DIRECTORIES "${HEED_LIBCSV_INCLUDE_DIR}")
endif()
