# heed::compiled builds the costly ops once, in the user's own project, and only if something links it.
# Its flags decide their speed: `target_link_libraries(heed_compiled PUBLIC heed::native)` builds it for this CPU.

function(heed_add_compiled name source)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${source})
  add_library(heed::compiled ALIAS ${name})
  target_link_libraries(${name} PUBLIC heed::heed)
  target_compile_definitions(${name} INTERFACE HEED_COMPILED)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()
