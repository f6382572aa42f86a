#pragma once

#include "heed/pretrained/checkpoint.hpp"
#include "heed/pretrained/families.hpp"
#include "heed/pretrained/generation_config.hpp"
#include "heed/text/token_batch.hpp"

namespace heed {

struct LoadOptions {
  std::optional<Task> task{};  ///< That of the checkpoint unless given.
  /// Any but fp32 makes a model for inference alone. Under `int4` the token tables have 8 bits.
  WeightFormat weights = WeightFormat::fp32;
  bool new_head = false;  ///< Starts the head's last layer at random, and any other that the checkpoint lacks.
  std::vector<std::string> labels{};  ///< Of a classifier or a tagger, in place of the config's.
  HubOptions hub{};
  Family family{};  ///< For a `model_type` that heed does not know.
};

/// A Hugging Face model, made of ordinary modules. It starts with dropout off; `nn::train(model)` turns it on.
class Pretrained : public Network {
 public:
  /// `name` is a folder, or a name on the hub such as "openai-community/gpt2".
  static Pretrained load(const std::string& name, const LoadOptions& options = {}) {
    return Pretrained(ModelFiles(name, options.hub), options);
  }

  const ModelFiles& files() const { return description_.files; }
  const Config& config() const { return description_.config; }
  Task task() const { return description_.task; }
  /// The names of a classifier's or a tagger's outputs.
  const std::vector<std::string>& labels() const { return description_.labels; }
  /// The most tokens in a sequence, if there is a limit.
  std::optional<Index> max_length() const { return description_.blueprint.max_length; }

  /// The end marks, beams and rules that the model comes with. They never sample.
  GenerateOptions generation_defaults() const {
    const std::string file = files().find("generation_config.json") ? "generation_config.json" : "config.json";
    const Config settings = Config::find(files(), file);
    return detail::reading(files(), file, [&] { return detail::generation_defaults(settings, decoder.has_value()); });
  }

  /// Continues prompts of any lengths, or for an encoder-decoder, answers them. Start from `generation_defaults`.
  /// A sequence also ends where the model's positions do.
  std::vector<Generated> generate(const std::vector<std::vector<Index>>& prompts, GenerateOptions options) const {
    require(task() == Task::causal_lm || task() == Task::seq2seq_lm, files().name(),
            ": generating needs a causal or sequence-to-sequence language model");
    const auto guard = no_grad();
    const Index limit = max_length().value_or(std::numeric_limits<Index>::max());
    std::vector<Encoding> known;
    for (const std::vector<Index>& prompt : prompts) {
      require(!prompt.empty(), "generate: each prompt must have a token, got none in prompt ", known.size());
      require(std::ssize(prompt) <= limit, files().name(), ": a prompt may have ", limit, " tokens, got ",
              prompt.size());
      known.push_back({{prompt.begin(), prompt.end() - (decoder ? 0 : 1)}});
    }
    options.should_stop = [limit, given = std::move(options.should_stop)](const Continuation& sequence) {
      return std::ssize(sequence.tokens) > limit || (given && given(sequence));
    };
    const TokenBatch batch = pad(known);
    nn::KeyValueCache<float> cache;
    nn::Packed<float> memory = encode({.ids = batch.ids, .padding = batch.padding}, decoder ? nullptr : &cache);
    const auto step = [&](const Tensor<Index>& last) {
      return head(
          (decoder ? decode({.decoder_ids = last}, std::exchange(memory, {}), &cache) : encode({last}, &cache)).tokens);
    };
    return heed::generate(step, cache, decoder ? std::vector(prompts.size(), std::vector{decoder->start_id}) : prompts,
                          options);
  }

  /// Writes a folder that transformers loads: the config, fp32 weights, and the tokenizer's and other settings.
  void save(const Path& folder) const {
    std::map<std::string, std::string> texts{{"config.json", saved_config().dump(2) + '\n'}};
    for (const std::string& name : detail::companion_files(files(), task() == Task::features))
      texts[name] = read_file(files().get(name));
    detail::create_folder(folder);
    detail::save_checkpoint(*this, description_.blueprint, task() != Task::features, folder / "model.safetensors");
    for (const auto& [name, text] : texts) {
      detail::create_folder((folder / name).parent_path());
      write_file(folder / name, text);
    }
  }

 private:
  struct Description {
    ModelFiles files;
    Config config;
    Task task;
    std::vector<std::string> labels;
    Blueprint blueprint;  // Its network has moved into the model.
  };

  static Description describe(const ModelFiles& files, const LoadOptions& options) {
    const Config config(read_json(files.get("config.json")));
    return detail::reading(files, "config.json", [&]() -> Description {
      const Family family = options.family ? options.family : detail::family_of(config);
      const Task task = options.task.value_or(detail::saved_task(config));
      const auto labels = options.labels.empty() ? detail::labels_of(config) : options.labels;
      return {files, config, task, labels, family({config, task, std::ssize(labels)})};
    });
  }

  static Description with_weights(Description description, const LoadOptions& options) {
    Blueprint& model = description.blueprint;
    nn::detail::rebind("load", model.network,
                       detail::WeightLoader(model, description.files, options.weights).load(options.new_head));
    nn::eval(model.network);
    return description;
  }

  Pretrained(const ModelFiles& files, const LoadOptions& options)
      : Pretrained(with_weights(describe(files, options), options)) {}
  explicit Pretrained(Description&& description)
      : Network(std::move(description.blueprint.network)), description_(std::move(description)) {}

  Json saved_config() const {
    Json json = config().json;
    json["architectures"] = {detail::class_name(description_.blueprint.class_stem, task())};
    json["dtype"] = json["torch_dtype"] = "float32";
    for (const char* key : {"id2label", "label2id", "num_labels"}) json.erase(key);
    for (std::size_t id = 0; (task() == Task::classification || task() == Task::tagging) && id < labels().size();
         ++id) {
      json["id2label"][std::to_string(id)] = labels()[id];
      json["label2id"][labels()[id]] = id;
    }
    if (task() == Task::question_answering) json["num_labels"] = 2;
    return json;
  }

  Description description_;
};

}  // namespace heed
