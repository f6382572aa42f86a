heed_dependency(CLI11)

# This one is built as a user would build it: header-only.
heed_program(first_model SOURCES first_model.cpp LIBRARIES heed::heed)
heed_program(from_scratch SOURCES from_scratch.cpp LIBRARIES heed::compiled CLI11::CLI11)
heed_program(translate SOURCES translate/main.cpp LIBRARIES heed::compiled heed::train CLI11::CLI11)
heed_program(language_model SOURCES language_model.cpp LIBRARIES heed::compiled heed::train CLI11::CLI11)
heed_program(tokenize SOURCES tokenize.cpp LIBRARIES heed::pretrained CLI11::CLI11)
foreach(name generate embed predict search)
  heed_program(${name} SOURCES ${name}.cpp LIBRARIES heed::compiled heed::pretrained CLI11::CLI11)
endforeach()
heed_program(attention SOURCES attention/main.cpp LIBRARIES heed::compiled heed::pretrained CLI11::CLI11)
