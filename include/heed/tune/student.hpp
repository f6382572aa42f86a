#pragma once

#include "heed/pretrained/model.hpp"

namespace heed {

/// A model of half the depth, which starts with a copy of the teacher's other weights and of its layers 0, 2, 4...
inline Pretrained student_of(const Pretrained& teacher) {
  const std::string& name = teacher.files().name();
  require(!teacher.decoder && !teacher.has_lora(), name, ": a student needs a teacher with one stack and no adapter");
  require(teacher.body.layers.size() > 1, name, ": a student needs a teacher of two layers or more");
  Json config = teacher.config().json;
  const std::string family = teacher.config()["model_type"].text();
  config[family == "distilbert" ? "n_layers"
         : family == "gpt2"     ? "n_layer"
                                : "num_hidden_layers"] = (teacher.body.layers.size() + 1) / 2;
  Pretrained student =
      Pretrained::load(name, {.task = teacher.task(), .labels = teacher.labels(), .config = config, .untrained = true});

  const auto known =
      nn::detail::by_name<float>(teacher, [](const std::string&, const Tensor<float>& same) { return same; });
  const auto copy = [&](std::string own, const Tensor<float>& blank) {
    if (constexpr std::string_view layers = "body.layers."; own.starts_with(layers)) {
      const std::string rest = own.substr(layers.size());
      own = to_text(layers, 2 * std::stol(rest), rest.substr(rest.find('.')));
    }
    require(known.contains(own), name, ": the teacher has no weight ", own, " for its student");
    return nn::detail::learning_like(blank, known.at(own).detach().clone());
  };
  nn::detail::rebind("student_of", student, nn::detail::by_name<float>(student, copy));
  return student;
}

}  // namespace heed
