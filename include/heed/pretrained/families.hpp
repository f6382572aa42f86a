#pragma once

// Which family and which head a config asks for.

#include <map>

#include "heed/pretrained/families/albert.hpp"
#include "heed/pretrained/families/bart.hpp"
#include "heed/pretrained/families/bert.hpp"
#include "heed/pretrained/families/deberta.hpp"
#include "heed/pretrained/families/distilbert.hpp"
#include "heed/pretrained/families/gpt2.hpp"
#include "heed/pretrained/families/llama.hpp"
#include "heed/pretrained/families/t5.hpp"

namespace heed::detail {

inline Family family_of(const Config& config) {
  static const std::map<std::string, Blueprint (*)(const Request&)> known{{"albert", families::albert},
                                                                          {"bart", families::bart},
                                                                          {"bert", families::bert},
                                                                          {"deberta-v2", families::deberta},
                                                                          {"distilbert", families::distilbert},
                                                                          {"electra", families::electra},
                                                                          {"gpt2", families::gpt2},
                                                                          {"llama", families::llama},
                                                                          {"mistral", families::llama},
                                                                          {"roberta", families::roberta},
                                                                          {"t5", families::t5},
                                                                          {"xlm-roberta", families::roberta}};
  const auto found = known.find(config["model_type"].text());
  if (found == known.end()) {
    std::string names;
    for (const auto& family : known) names += (names.empty() ? "; heed has " : ", ") + family.first;
    config["model_type"].not_implemented(names.c_str());
  }
  for (const char* key : {"is_decoder", "add_cross_attention"}) config[key].implemented_only_as(false);
  for (const char* key : {"quantization_config", "auto_map"}) config[key].implemented_only_as(nullptr);
  config["pruned_heads"].implemented_only_as(Json::object());
  return found->second;
}

/// How the names of transformers' classes end. The first for a task is written, and the first for a name is read.
inline constexpr std::pair<Task, const char*> class_suffixes[] = {{Task::causal_lm, "ForCausalLM"},
                                                                  {Task::masked_lm, "ForMaskedLM"},
                                                                  {Task::seq2seq_lm, "ForConditionalGeneration"},
                                                                  {Task::seq2seq_lm, "WithLMHeadModel"},
                                                                  {Task::causal_lm, "LMHeadModel"},
                                                                  {Task::classification, "ForSequenceClassification"},
                                                                  {Task::tagging, "ForTokenClassification"},
                                                                  {Task::multiple_choice, "ForMultipleChoice"},
                                                                  {Task::question_answering, "ForQuestionAnswering"},
                                                                  {Task::features, "ElectraForPreTraining"},
                                                                  {Task::masked_lm, "ForPreTraining"},
                                                                  {Task::pretraining, "ForPreTraining"}};

/// The task of the class that a checkpoint was saved from.
inline Task saved_task(const Config& config) {
  const std::vector<Setting> classes =
      config["architectures"].is_set() ? config["architectures"].items() : std::vector<Setting>();
  for (const auto& [task, suffix] : class_suffixes) {
    if (!classes.empty() && classes[0].text().ends_with(suffix)) return task;
  }
  return Task::features;
}

inline std::string class_name(const std::string& stem, Task task) {
  if (task == Task::features) return stem + "Model";
  if (task == Task::causal_lm && stem == "GPT2") return "GPT2LMHeadModel";
  return stem + std::ranges::find(class_suffixes, task, [](const auto& entry) { return entry.first; })->second;
}

/// The names of a classifier's or a tagger's outputs.
inline std::vector<std::string> labels_of(const Config& config) {
  const Setting named = config["id2label"];
  const Index fallback = config["model_type"].text() == "bart" ? 3 : 2;
  std::vector<std::string> labels(named.is_set() ? named.json().size()
                                                 : to_size(config.size("num_labels", fallback, 1, 1 << 20)));
  for (std::size_t id = 0; id < labels.size(); ++id)
    labels[id] = named.is_set() ? named[std::to_string(id)].text() : "LABEL_" + std::to_string(id);
  return labels;
}

}  // namespace heed::detail
