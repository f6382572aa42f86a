# The two C libraries behind the tokenizers. They come from the system.

find_package(PkgConfig REQUIRED)
pkg_check_modules(heed_utf8proc REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
pkg_check_modules(heed_pcre2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8>=10.40)
