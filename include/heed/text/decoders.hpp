#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "heed/text/byte_level.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

/// The stage that undoes the others. It rewrites tokens into pieces of text that only need joining.
using Decoder = std::function<void(std::vector<std::string>& pieces)>;

inline std::string concatenate(const std::vector<std::string>& pieces) {
  std::string text;
  for (const std::string& piece : pieces) text += piece;
  return text;
}

inline void decode_with_spaces(std::vector<std::string>& pieces) {
  for (std::size_t i = 1; i < pieces.size(); ++i) pieces[i - 1] += ' ';
}

inline void decode_fused(std::vector<std::string>& pieces) { pieces = {concatenate(pieces)}; }

inline void decode_byte_level(std::vector<std::string>& pieces) {
  for (std::string& piece : pieces) piece = letters_to_bytes(piece);
  pieces = {repair_utf8(concatenate(pieces))};
}

inline Decoder strip_decoder(const Setting& setting) {
  setting["start"].implemented_only_as(1);
  setting["stop"].implemented_only_as(0);
  return [prefix = setting["content"].text()](std::vector<std::string>& pieces) {
    for (std::string& piece : pieces) {
      if (piece.starts_with(prefix)) piece.erase(0, prefix.size());
    }
  };
}

inline Decoder sequence_decoder(std::vector<Decoder> steps) {
  return [steps = std::move(steps)](std::vector<std::string>& pieces) {
    for (const Decoder& step : steps) step(pieces);
  };
}

inline Decoder make_decoder(const Setting& setting) {
  if (!setting.is_set()) return decode_with_spaces;
  const std::string& type = setting["type"].text();
  if (type == "Fuse") return decode_fused;
  if (type == "ByteLevel") return decode_byte_level;
  if (type == "Strip") return strip_decoder(setting);
  if (type != "Sequence") setting["type"].not_implemented();
  std::vector<Decoder> steps;
  for (const Setting& step : setting["decoders"].items()) steps.push_back(make_decoder(step));
  return sequence_decoder(std::move(steps));
}

}  // namespace heed::detail
