heed_dependency(benchmark)
heed_dependency(CLI11)

heed_program(train_step SOURCES train_step.cpp LIBRARIES heed::compiled heed::data benchmark::benchmark CLI11::CLI11)
heed_program(roofline SOURCES roofline.cpp LIBRARIES heed::heed)
heed_program(plain_ops SOURCES plain_ops.cpp LIBRARIES heed::compiled benchmark::benchmark CLI11::CLI11)
heed_program(smallest_trainer SOURCES smallest_trainer.cpp LIBRARIES heed::compiled)
heed_program(inference SOURCES inference.cpp LIBRARIES heed::compiled heed::pretrained benchmark::benchmark CLI11::CLI11)
heed_program(tokenizers SOURCES tokenize.cpp LIBRARIES heed::pretrained benchmark::benchmark CLI11::CLI11)
