#pragma once

#include "heed/pretrained/description.hpp"
#include "heed/pretrained/generation_config.hpp"
#include "heed/text/token_batch.hpp"

namespace heed {

/// A Hugging Face model, made of ordinary modules. It starts with dropout off; `nn::train(model)` turns it on.
class Pretrained : public Network {
 public:
  /// `name` is a folder, or a name on the hub such as "openai-community/gpt2". It may be a LoRA adapter of PEFT.
  static Pretrained load(const std::string& name, const LoadOptions& options = {}) {
    ModelDescription description(name, options);
    detail::LoadedModel loaded = detail::load_model(description, options);
    return Pretrained(std::move(description), std::move(loaded));
  }

  /// Those that it was loaded from.
  const ModelFiles& files() const { return description_.files; }
  /// Its `config.json`, with the values of the options.
  const Config& config() const { return description_.config; }
  /// Which head it has.
  Task task() const { return description_.task; }
  /// The names of a classifier's or a tagger's outputs.
  const std::vector<std::string>& labels() const { return description_.labels; }
  /// The most tokens in a sequence, if there is a limit.
  std::optional<Index> max_length() const { return max_length_; }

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
    const ModelInputs inputs{.ids = batch.ids, .padding = batch.padding};
    nn::Packed<float> memory = decoder ? encode(inputs) : encode(inputs, &cache, empty<Index>({0}));
    const auto step = [&](const Tensor<Index>& last) {
      return head(
          (decoder ? decode({.decoder_ids = last}, std::exchange(memory, {}), &cache) : encode({last}, &cache)).tokens);
    };
    return heed::generate(step, cache, decoder ? std::vector(prompts.size(), std::vector{decoder->start_id}) : prompts,
                          options);
  }

  /// Freezes all but a task's head, and adds LoRA to the layers of the blocks whose names in transformers end in one of
  /// the `targets`, such as "q_proj", or to "all-linear". Without any, it takes the queries and the values.
  void add_lora(const nn::LoraOptions& options = {}, const std::vector<std::string>& targets = {}) {
    detail::add_lora(*this, names_, targets, options);
    nn::train(*this, embedding.dropout.training);  // The new layers take the mode of the others.
    detail::unfreeze_small_head(*this, task());
  }

  /// Whether any layer has LoRA that is not merged.
  bool has_lora() const { return has<nn::Lora>(); }
  /// Whether it has bottleneck adapters.
  bool has_bottlenecks() const { return has<nn::Bottleneck>(); }

  /// Freezes all but a task's head, and adds a bottleneck adapter of this size after each sublayer.
  void add_bottlenecks(Index size = 64) {
    detail::add_bottlenecks(*this, size);
    detail::unfreeze_small_head(*this, task());
  }

  /// Freezes the embedding and the first `count` layers of the first stack.
  void freeze_layers(Index count) {
    require(0 <= count && count <= std::ssize(body.layers), description_.name, ": there are ", body.layers.size(),
            " layers to freeze, got ", count);
    nn::freeze(embedding);
    nn::freeze(body.positions);
    for (auto& layer : std::span(body.layers).first(to_size(count))) nn::freeze(layer);
  }

  /// Writes a folder that transformers loads: the config, fp32 weights with any LoRA merged, and the tokenizer's and
  /// other settings. Only heed loads a model with bottleneck adapters.
  void save(const Path& folder) const {
    std::error_code elsewhere;
    if (!unused_weights_.empty() && equivalent(folder, files().name(), elsewhere))
      fail(folder.string(), ": saving would drop the weight ", unused_weights_[0],
           ", which this model was loaded without; choose another folder");
    std::map<std::string, std::string> texts = detail::companion_files(files(), task());
    texts["config.json"] = saved_config().dump(2) + '\n';
    const SafetensorsWriter weights = detail::as_stored(detail::merged_weights(*this), names_, task());
    detail::create_folder(folder);
    weights.save(folder / "model.safetensors");
    detail::write_texts(folder, texts);
  }

  /// Writes LoRA and the head alone, as a folder that PEFT and `load` put on top of the model that this was loaded
  /// from.
  void save_adapter(const Path& folder) const {
    Json settings{{"base_model_name_or_path", files().name()}};
    if (std::error_code unreadable; is_directory(Path(files().name()), unreadable)) {
      settings["base_model_name_or_path"] = canonical(Path(files().name())).string();
    } else if (description_.revision != "main") {
      settings["revision"] = description_.revision;
    }
    require(!exists(folder / "config.json"), folder.string(),
            ": the folder holds a whole model, which would hide an adapter; choose another");
    detail::save_lora(*this, names_, task(), settings, saved_config(), folder);
  }

 private:
  Pretrained(ModelDescription&& description, detail::LoadedModel&& loaded)
      : Network(std::move(loaded.blueprint.network)),
        description_(std::move(description)),
        max_length_(loaded.blueprint.max_length),
        names_(std::move(loaded.blueprint)),
        unused_weights_(std::move(loaded.unused_weights)) {}

  template <template <Real> class Adapter>
  bool has() const {
    return std::ranges::any_of(nn::named_modules<nn::Linear<float>>(*this),
                               [](const auto& layer) { return nn::adapter_of<Adapter>(*layer.module) != nullptr; });
  }

  Json saved_config() const {
    Json json = config().json;
    json["architectures"] = {detail::class_name(names_.class_stem, task())};
    json["dtype"] = json["torch_dtype"] = "float32";
    for (const char* key : {"id2label", "label2id", "num_labels"}) json.erase(key);
    for (std::size_t id = 0; (task() == Task::classification || task() == Task::tagging) && id < labels().size();
         ++id) {
      json["id2label"][std::to_string(id)] = labels()[id];
      json["label2id"][labels()[id]] = id;
    }
    if (task() == Task::question_answering) json["num_labels"] = 2;
    detail::note_bottlenecks(*this, json);
    return json;
  }

  ModelDescription description_;
  std::optional<Index> max_length_;
  CheckpointNames names_;
  std::vector<std::string> unused_weights_;
};

}  // namespace heed
