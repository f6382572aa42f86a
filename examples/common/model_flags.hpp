#pragma once

// What the examples that run a pretrained model share.

#include "heed/pretrained.hpp"
#include "program.hpp"
#include "stdin_lines.hpp"

namespace examples {

struct ModelFlags {
  std::string model;
  std::string weights = "fp32";
  std::string revision = "main";

  static inline const std::map<std::string, heed::WeightFormat> formats{{"fp32", heed::WeightFormat::fp32},
                                                                        {"bf16", heed::WeightFormat::bf16},
                                                                        {"int8", heed::WeightFormat::int8},
                                                                        {"int4", heed::WeightFormat::int4}};

  void add_to(CLI::App& app) {
    app.add_option("--model", model, "A folder or a Hugging Face name")->required();
    app.add_option("--revision", revision, "A branch, tag or commit on the hub")->capture_default_str();
    app.add_option("--precision", weights, "Of the weights; fewer bits are faster and less exact")
        ->check(CLI::IsMember(formats))
        ->capture_default_str();
    add_threads_flag(app);
  }

  heed::LoadOptions options() const {
    return {.weights = formats.at(weights), .hub = {.revision = revision, .show_progress = true}};
  }
};

}  // namespace examples
