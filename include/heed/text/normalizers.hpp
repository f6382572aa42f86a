#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/text/character_classes.hpp"
#include "heed/text/charsmap.hpp"
#include "heed/text/normal_forms.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/traced_text.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

/// The first stage of a tokenizer, which cleans the text.
using Normalizer = std::function<void(TracedText& text)>;

/// What takes a character's place, or nothing to keep it.
using Replacement = std::optional<std::string>;

/// Puts the `Replacement` that `rewrite(code)` gives in place of each character. Visible ASCII always stays.
template <class Rewrite>
void rewrite_characters(TracedText& text, Rewrite&& rewrite) {
  const std::string_view bytes = text.bytes;
  Rewriter rewriter(text);
  for (std::size_t position = 0; position < bytes.size(); ++position) {
    if ((bytes[position] >= ' ' && bytes[position] <= '~') || continues_character(bytes[position])) continue;
    const Character character = first_character(bytes.substr(position));
    if (const Replacement content = rewrite(character.code))
      rewriter.replace(place_in(bytes, character.bytes), *content);
  }
  rewriter.finish();
}

inline Normalizer remover(bool (*is_unwanted)(char32_t)) {
  return [is_unwanted](TracedText& text) {
    rewrite_characters(text, [&](char32_t code) { return is_unwanted(code) ? Replacement("") : std::nullopt; });
  };
}

inline void lower_characters(TracedText& text) {
  for (char& byte : text.bytes) byte = static_cast<char>(byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte);
  rewrite_characters(text, [](char32_t code) { return code < 0x80 ? Replacement() : lowercase(to_utf8(code)); });
}

/// Drops control characters, and makes all white space plain.
inline void clean_text(TracedText& text) {
  rewrite_characters(text, [](char32_t code) -> Replacement {
    if (code == U'\t' || code == U'\n' || code == U'\r') return " ";
    if (code == U'\uFFFD' || is_control(code)) return "";
    return is_space(code) ? Replacement(" ") : std::nullopt;
  });
}

inline void space_out_chinese(TracedText& text) {
  rewrite_characters(text, [](char32_t code) { return is_chinese(code) ? ' ' + to_utf8(code) + ' ' : Replacement(); });
}

inline Normalizer in_sequence(std::vector<Normalizer> steps) {
  return [steps = std::move(steps)](TracedText& text) {
    for (const Normalizer& step : steps) step(text);
  };
}

inline Normalizer bert_normalizer(const Setting& setting) {
  const bool lower = setting["lowercase"].flag_or(true);
  std::vector<Normalizer> steps;
  if (setting["clean_text"].flag_or(true)) steps.emplace_back(clean_text);
  if (setting["handle_chinese_chars"].flag_or(true)) steps.emplace_back(space_out_chinese);
  if (setting["strip_accents"].flag_or(lower)) {
    steps.emplace_back(NormalForm{.composed = false, .compatibility = false});
    steps.push_back(remover(is_accent));
  }
  if (lower) steps.emplace_back(lower_characters);
  return in_sequence(std::move(steps));
}

inline Normalizer replace_normalizer(const Setting& setting) {
  return [pattern = setting["pattern"].pattern(), content = setting["content"].text()](TracedText& text) {
    Rewriter rewriter(text);
    const auto replace = [&](std::string_view match) { rewriter.replace(place_in(text.bytes, match), content); };
    pattern.split(text.bytes, replace, [](std::string_view) {});
    rewriter.finish();
  };
}

inline Normalizer strip_normalizer(const Setting& setting) {
  return [left = setting["strip_left"].flag_or(true), right = setting["strip_right"].flag_or(true)](TracedText& text) {
    std::string_view kept = text.bytes;
    if (left) kept = trim_start(kept, is_space);
    if (right) kept = trim_end(kept, is_space);
    text = text.slice(place_in(text.bytes, kept));
  };
}

inline Normalizer prepend_normalizer(const Setting& setting) {
  return [prefix = setting["prepend"].text()](TracedText& text) {
    if (text.bytes.empty()) return;
    TracedText longer;
    longer.append(prefix, text, 0);
    longer.append(text, {0, text.bytes.size()});
    text = std::move(longer);
  };
}

inline Normalizer normalizer_step(const Setting& setting) {
  const std::string& type = setting.type();
  if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") {
    return NormalForm{.composed = type.ends_with('C'), .compatibility = type.starts_with("NFK")};
  }
  if (type == "BertNormalizer") return bert_normalizer(setting);
  if (type == "Lowercase") return lower_characters;
  if (type == "Precompiled") return Charsmap(setting["precompiled_charsmap"]);
  if (type == "Prepend") return prepend_normalizer(setting);
  if (type == "Replace") return replace_normalizer(setting);
  if (type == "Strip") return strip_normalizer(setting);
  if (type == "StripAccents") return remover(is_mark);
  setting["type"].not_implemented();
}

inline Normalizer make_normalizer(const Setting& setting) {
  std::vector<Normalizer> steps;
  for (const Setting& step : setting.steps("normalizers")) steps.push_back(normalizer_step(step));
  return in_sequence(std::move(steps));
}

/// A text after the normalizer.
inline std::string normalized(std::string_view text, const Normalizer& normalize) {
  TracedText result{.bytes = std::string(text)};
  normalize(result);
  return std::move(result.bytes);
}

}  // namespace heed::detail
