#pragma once

#include "heed/generate.hpp"
#include "heed/pretrained/config.hpp"

namespace heed::detail {

/// The decoding that a model's makers chose, less any sampling. Lengths there count an encoder-decoder's start token.
inline GenerateOptions generation_defaults(const Config& config, bool encoder_decoder) {
  for (const char* key :
       {"bad_words_ids", "sequence_bias", "begin_suppress_tokens", "exponential_decay_length_penalty"})
    config[key].implemented_only_as(nullptr);
  config["encoder_no_repeat_ngram_size"].implemented_only_as(0);
  for (const char* key : {"num_beam_groups", "encoder_repetition_penalty"}) config[key].implemented_only_as(1);
  const auto length = [&](const char* name, Index fallback) {
    const Index whole = encoder_decoder ? config.size(to_text(name, "_length"), 0, 0) : 0;
    return config.size(to_text(name, "_new_tokens"), whole > 0 ? whole - 1 : fallback, 0);
  };
  return {.max_new_tokens = length("max", GenerateOptions().max_new_tokens),
          .end_ids = config.ids("eos_token_id"),
          .suppressed_ids = config.ids("suppress_tokens"),
          .beams = config.size("num_beams", 1),
          .length_penalty = config.number("length_penalty", 1),
          .repetition_penalty = config.number("repetition_penalty", 1),
          .no_repeat_ngram = config.size("no_repeat_ngram_size", 0, 0),
          .min_new_tokens = length("min", 0),
          .forced_first_id = encoder_decoder ? config.id("forced_bos_token_id") : std::nullopt,
          .forced_last_id = config.id("forced_eos_token_id"),
          .early_stopping = config.flag("early_stopping", false)};
}

}  // namespace heed::detail
