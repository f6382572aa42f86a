#pragma once

#include "heed/text.hpp"
#include "heed/tune.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

namespace heed::testing {

/// A folder with a small random model and a tokenizer that was learned from a text.
struct NewTextModel : TemporaryFolder {
  std::string name = *this / "model";

  NewTextModel(const std::string& family, Task task, const std::string& text, const Json& changes = Json::object()) {
    const Tokenizer tokenizer =
        family == "bert" ? train_word_piece_tokenizer(std::vector{text})
                         : train_bpe_tokenizer(std::vector{text},
                                               {.special_tokens = {"</s>"}, .end_token = family == "t5" ? "</s>" : ""});
    Json config{{"model_type", family},
                {"vocab_size", tokenizer.size()},
                {"initializer_range", 0.2},
                {"eos_token_id", 0},
                {"pad_token_id", 0}};
    for (const char* key : {"hidden_size", "intermediate_size", "n_embd", "n_inner", "d_model", "d_ff", "d_kv"})
      config[key] = 16;
    for (const char* key : {"num_hidden_layers", "n_layer", "num_layers", "num_attention_heads", "n_head", "num_heads"})
      config[key] = 2;
    config["max_position_embeddings"] = config["n_positions"] = 64;
    config.update(changes);
    tokenizer.save(with("config.json", config.dump()).parent_path() / "tokenizer.json");
    manual_seed(0);
    Pretrained::load(path(), {.task = task, .untrained = true}).save(name);
  }
};

}  // namespace heed::testing
