#pragma once

// What a family of models provides: a network for a config, and the names that its checkpoints give the weights.

#include "heed/pretrained/config.hpp"
#include "heed/pretrained/network.hpp"

namespace heed {

/// The name of a module or tensor in heed, and in a checkpoint. `#` stands for a layer's number in both.
struct WeightName {
  std::string ours;         ///< As `named_parameters` has it.
  std::string theirs;       ///< As the checkpoint has it, without the prefix.
  bool transposed = false;  ///< The checkpoint has its matrix as [in, out].
  Index part = 0;           ///< Which of the `parts` it is, if the checkpoint joins several along their outputs.
  Index parts = 1;          ///< How many are joined.
  bool row = false;         ///< The checkpoint has its vector as [1, size].
};

/// Whether a name here is that of a head's part.
inline bool is_in_head(const std::string& name) {
  return name.starts_with("head.") || name.starts_with("sentence_head.");
}

/// What transformers calls a network and its weights.
struct CheckpointNames {
  /// transformers' class without a head, less "Model": "Bert".
  std::string class_stem;
  /// What a checkpoint with a head puts before the `names`, such as "bert.". Files may leave it out.
  std::string prefix;
  /// The longest match counts. Where several are as long, the first is written, and any is read.
  std::vector<WeightName> names;
  /// These take no prefix.
  std::vector<WeightName> head_names{};
  /// The ends of names that a checkpoint may have in its layers without being used.
  std::vector<std::string> ignored{};

  /// Adds the names of a block's parts, for all the layers of a stack.
  void name_layers(const std::string& ours, const std::string& theirs, const std::vector<WeightName>& parts) {
    for (WeightName part : parts) {
      part.ours = ours + part.ours;
      part.theirs = theirs + part.theirs;
      names.push_back(part);
    }
  }
};

/// A network whose weights take no memory yet, and where a checkpoint keeps them.
struct Blueprint : CheckpointNames {
  Network network;  ///< Its weights are replaced as they load.
  /// The most tokens in a sequence, if the model has a limit.
  std::optional<Index> max_length = network.embedding.max_length();
  /// The deviation of a matrix, by its name here, in a model that starts from nothing. It is the config's unless given.
  std::function<double(const std::string& name, const Shape&)> initial_deviation{};
};

/// What a family is asked to build.
struct Request {
  const Config& config;  ///< The model's `config.json`.
  Task task;             ///< It decides the head.
  Index labels;          ///< How many a classifier or a tagger has.

  /// The deviation of new weights.
  double deviation() const { return config.number("initializer_range", config.number("init_std", 0.02)); }

  /// How many numbers the head gives for a token or a text, unless it is a language model's.
  Index outputs() const {
    if (task == Task::multiple_choice || task == Task::pretraining) return 1;
    return task == Task::question_answering ? 2 : labels;
  }

  /// A layer of a head, started as transformers starts it.
  nn::Linear<float> linear(Index in, Index out, bool bias = true) const { return {in, out, {bias, deviation()}}; }

  /// A language model's last layer, which is the token embedding if the config ties them.
  nn::Linear<float> vocabulary_head(const Network& network, bool bias, bool tied_by_default = true) const {
    const Tensor<float>& table = network.embedding.tokens.weight;
    nn::Linear<float> head = linear(table.size(1), table.size(0), bias);
    if (config.flag("tie_word_embeddings", tied_by_default)) head.weight = table;
    return head;
  }

  /// Gives the model a head of dropout and one linear layer.
  void plain_head(Blueprint& model, Index width, double dropout, const std::string& name, bool bias = true) const {
    model.network.head.dropout = dropout;
    model.network.head.out = linear(width, outputs(), bias);
    model.head_names.push_back({"head.out", name});
  }

  /// Refuses the task.
  [[noreturn]] void no_such_head() const {
    fail("model_type = ", config["model_type"].json(), " has no head for this task");
  }
};

/// Builds the network that a config describes. Any option that would change the result must be obeyed or refused.
using Family = std::function<Blueprint(const Request&)>;

}  // namespace heed
