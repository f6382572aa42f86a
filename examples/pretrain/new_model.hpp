#pragma once

// The files of a model that starts from nothing: its config and its tokenizer.

#include "heed/text.hpp"
#include "heed/tune.hpp"

namespace pretrain {

using heed::Index;
using heed::Json;

struct Size {
  Index width = 128;
  Index layers = 2;
  Index heads = 0;  ///< 0 gives about one for each 32 of the width.
  Index vocabulary = 8000;
  double dropout = 0.1;
};

/// The encoders have WordPiece, and the others a BPE.
inline heed::Tokenizer learn_tokenizer(const std::string& family, const std::vector<std::string>& lines, Index size) {
  if (family == "bart") {
    return heed::train_bpe_tokenizer(lines, {.vocabulary_size = size,
                                             .special_tokens = {"<s>", "<pad>", "</s>", "<mask>"},
                                             .start_token = "<s>",
                                             .end_token = "</s>"});
  }
  if (family == "gpt2")
    return heed::train_bpe_tokenizer(lines, {.vocabulary_size = size, .special_tokens = {"<|endoftext|>"}});
  if (family != "t5") return heed::train_word_piece_tokenizer(lines, {.vocabulary_size = size});
  std::vector<std::string> special{"<pad>", "</s>"};
  for (int sentinel = 0; sentinel < 100; ++sentinel) special.push_back(heed::to_text("<extra_id_", sentinel, '>'));
  return heed::train_bpe_tokenizer(lines, {.vocabulary_size = size, .special_tokens = special, .end_token = "</s>"});
}

/// A peak learning rate: 1.5e-3 at a width of 128, and 3e-4 at 768.
inline double rate_for(Index width) { return 0.25 / static_cast<double>(width + 40); }

/// The keys are those of transformers.
inline Json config_for(const std::string& family, const Size& size, Index length, const heed::Tokenizer& tokenizer) {
  Index heads = size.heads > 0 ? size.heads : std::max<Index>(size.width / 32, 1);
  while (size.width % heads != 0) --heads;
  // This is BERT's 0.02 at its width of 768. A narrow model that starts as small stays at word counts for long.
  const double deviation = 1 / std::sqrt(3 * static_cast<double>(size.width));
  Json config{{"model_type", family},
              {"vocab_size", tokenizer.size()},
              {"pad_token_id", tokenizer.find("<pad>").value_or(tokenizer.find("[PAD]").value_or(0))}};
  if (family == "t5") {
    config.update({{"d_model", size.width},
                   {"d_ff", 4 * size.width},
                   {"d_kv", size.width / heads},
                   {"num_heads", heads},
                   {"num_layers", size.layers},
                   {"dropout_rate", size.dropout},
                   {"eos_token_id", tokenizer.id("</s>")},
                   {"decoder_start_token_id", config["pad_token_id"]}});
  } else if (family == "bart") {
    config.update({{"d_model", size.width},
                   {"max_position_embeddings", length},
                   {"dropout", size.dropout},
                   {"init_std", deviation},
                   {"bos_token_id", tokenizer.id("<s>")},
                   {"eos_token_id", tokenizer.id("</s>")},
                   {"decoder_start_token_id", tokenizer.id("</s>")}});
    for (const std::string side : {"encoder", "decoder"})
      config.update(
          {{side + "_layers", size.layers}, {side + "_attention_heads", heads}, {side + "_ffn_dim", 4 * size.width}});
  } else if (family == "gpt2") {
    config.update({{"n_embd", size.width},
                   {"n_layer", size.layers},
                   {"n_head", heads},
                   {"n_positions", length},
                   {"initializer_range", deviation}});
    for (const char* key : {"embd_pdrop", "attn_pdrop", "resid_pdrop"}) config[key] = size.dropout;
    config["bos_token_id"] = config["eos_token_id"] = tokenizer.id("<|endoftext|>");
  } else {
    config.update({{"hidden_size", size.width},
                   {"intermediate_size", 4 * size.width},
                   {"num_attention_heads", heads},
                   {"num_hidden_layers", size.layers},
                   {"max_position_embeddings", length},
                   {"initializer_range", deviation},
                   {"hidden_dropout_prob", size.dropout},
                   {"attention_probs_dropout_prob", size.dropout}});
    if (family == "electra") config["embedding_size"] = size.width;
  }
  return config;
}

/// What transformers needs beside `tokenizer.json`.
inline Json tokenizer_settings(const heed::Tokenizer& tokenizer, Index length) {
  Json settings{{"tokenizer_class", "PreTrainedTokenizerFast"}, {"model_max_length", length}};
  for (const auto& [role, token] : {std::pair("pad", "[PAD]"),
                                    {"unk", "[UNK]"},
                                    {"cls", "[CLS]"},
                                    {"sep", "[SEP]"},
                                    {"mask", "[MASK]"},
                                    {"pad", "<pad>"},
                                    {"bos", "<s>"},
                                    {"eos", "</s>"},
                                    {"mask", "<mask>"},
                                    {"eos", "<|endoftext|>"}}) {
    if (tokenizer.find(token)) settings[heed::to_text(role, "_token")] = token;
  }
  if (tokenizer.find("[CLS]")) settings["model_input_names"] = {"input_ids", "token_type_ids", "attention_mask"};
  return settings;
}

inline void describe_in(const heed::Path& folder, const Json& config, const heed::Tokenizer& tokenizer, Index length) {
  for (const char* of_earlier_run :
       {"vocab.txt", "special_tokens_map.json", "generation_config.json", "chat_template.jinja"})
    remove(folder / of_earlier_run);
  tokenizer.save(folder / "tokenizer.json");
  heed::write_file(folder / "tokenizer_config.json", tokenizer_settings(tokenizer, length).dump(2) + '\n');
  heed::write_file(folder / "config.json", config.dump(2) + '\n');
}

/// ELECTRA's generator is a quarter as wide as the discriminator, and shares its embeddings.
inline heed::Pretrained generator_for(const heed::Pretrained& discriminator) {
  const auto& attention = discriminator.body.layers[0].self_attention;
  const Index heads = std::max<Index>(attention.heads / 4, 1);
  const Index width = heads * attention.head_size;
  const Json narrower{{"hidden_size", width}, {"intermediate_size", 4 * width}, {"num_attention_heads", heads}};
  auto generator = heed::Pretrained::load(discriminator.files().name(),
                                          {.task = heed::Task::masked_lm, .config = narrower, .untrained = true});
  heed::nn::tie(generator.embedding.tokens, discriminator.embedding.tokens);
  if (generator.embedding.positions && discriminator.embedding.positions)
    heed::nn::tie(*generator.embedding.positions, *discriminator.embedding.positions);
  if (generator.head.out) generator.head.out->weight = generator.embedding.tokens.weight;
  return generator;
}

}  // namespace pretrain
