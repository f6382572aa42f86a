#pragma once

#include <charconv>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heed/core/index.hpp"
#include "heed/text/byte_level.hpp"
#include "heed/text/pre_tokenizers.hpp"
#include "heed/text/setting.hpp"
#include "heed/text/unicode.hpp"

namespace heed::detail {

/// One step of a decoder, which rewrites tokens into pieces of text. It gets them in portions, of which the last says
/// so, and remembers what it needs in between.
using DecodeStep = std::function<void(std::vector<std::string>& pieces, bool is_last)>;

/// The step that calls `rewrite(piece, is_first)` for each piece.
template <class Rewrite>
DecodeStep for_each_piece(Rewrite rewrite) {
  return [rewrite = std::move(rewrite), is_first = true](std::vector<std::string>& pieces, bool) mutable {
    for (std::string& piece : pieces) rewrite(piece, std::exchange(is_first, false));
  };
}

inline void replace_all(std::string& text, std::string_view old, std::string_view content) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t place = 0; (place = text.find(old, done)) != std::string::npos; done = place + old.size()) {
    result.append(text, done, place - done).append(content);
  }
  if (done > 0) text = std::move(result.append(text, done));
}

/// Takes the text out of the bytes. Unless it takes all, it leaves a character that more bytes could complete.
inline std::string take_text(std::string& bytes, bool takes_all, bool mark_each_byte) {
  const std::size_t length = takes_all ? bytes.size() : finished_length(bytes);
  std::string text = repair_utf8(std::string_view(bytes).substr(0, length), mark_each_byte);
  bytes.erase(0, length);
  return text;
}

inline DecodeStep byte_level_step() {
  return [bytes = std::string()](std::vector<std::string>& pieces, bool is_last) mutable {
    for (const std::string& piece : pieces) bytes += letters_to_bytes(piece);
    pieces = {take_text(bytes, is_last, /*mark_each_byte=*/false)};
  };
}

/// The byte that a token such as `<0x0A>` stands for.
inline std::optional<char> byte_of_token(std::string_view token) {
  unsigned char byte = 0;
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return std::nullopt;
  return static_cast<char>(byte);
}

inline DecodeStep byte_fallback_step() {
  return [bytes = std::string()](std::vector<std::string>& pieces, bool is_last) mutable {
    const auto flush = [&](bool takes_all) {
      std::string text = take_text(bytes, takes_all, /*mark_each_byte=*/true);
      if (!text.empty()) pieces.push_back(std::move(text));
    };
    for (std::string& piece : std::exchange(pieces, {})) {
      const std::optional<char> byte = byte_of_token(piece);
      if (byte) bytes += *byte;
      flush(!byte);
      if (!byte) pieces.push_back(std::move(piece));
    }
    flush(is_last);
  };
}

inline DecodeStep word_piece_step(const Setting& setting) {
  static constexpr std::pair<std::string_view, std::string_view> tidier[] = {
      {" .", "."},   {" ?", "?"},           {" !", "!"},   {" ,", ","},     {" ' ", "'"},   {" n't", "n't"},
      {" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
  const bool tidies = setting["cleanup"].flag_or(true);
  return for_each_piece([tidies, prefix = setting["prefix"].text_or("##")](std::string& piece, bool is_first) {
    if (!is_first) piece = piece.starts_with(prefix) ? piece.substr(prefix.size()) : ' ' + piece;
    if (!tidies) return;
    for (const auto& [loose, tight] : tidier) replace_all(piece, loose, tight);
  });
}

inline DecodeStep metaspace_step(const Setting& setting) {
  return for_each_piece([marks = SpaceMarks::of_metaspace(setting)](std::string& piece, bool is_first) {
    replace_all(piece, marks.mark, is_first && marks.prefix != Prefix::never ? "" : " ");
  });
}

inline DecodeStep replace_step(const Setting& setting) {
  return for_each_piece([pattern = setting["pattern"].pattern(), content = setting["content"].text()](
                            std::string& piece, bool) { piece = pattern.replace(piece, content); });
}

/// Takes a character off the start of each piece, or of the whole text if the pieces are fused, up to `start` times.
inline DecodeStep strip_step(const Setting& setting, bool is_fused) {
  setting["stop"].implemented_only_as(0);
  const Index most = setting["start"].count();
  return for_each_piece([=, left = most, content = setting["content"].character()](std::string& piece, bool) mutable {
    for (; left > 0 && piece.starts_with(content); --left) piece.erase(0, content.size());
    left = !is_fused ? most : piece.empty() ? left : 0;
  });
}

/// The stage that undoes the others. It keeps state, so each text needs its own copy.
class TextDecoder {
 public:
  explicit TextDecoder(const Setting& setting) {
    if (!setting.is_set()) {
      steps_.push_back(
          for_each_piece([](std::string& piece, bool is_first) { piece.insert(0, is_first ? 0 : 1, ' '); }));
    }
    bool is_fused = false;  // whether the pieces now count as parts of one
    for (const Setting& step : setting.steps("decoders")) {
      if (step.type() != "Fuse") steps_.push_back(make_step(step, is_fused));
      is_fused = is_fused || step.type() == "Fuse" || step.type() == "ByteLevel";
    }
  }

  /// The text that these tokens add, as far as later ones cannot change it.
  std::string decode(std::vector<std::string> tokens, bool is_last) {
    for (DecodeStep& step : steps_) step(tokens, is_last);
    std::string text;
    for (const std::string& piece : tokens) text += piece;
    return text;
  }

 private:
  static DecodeStep make_step(const Setting& setting, bool is_fused) {
    const std::string& type = setting.type();
    if (type == "Strip") return strip_step(setting, is_fused);
    if (is_fused) setting["type"].not_implemented(" after Fuse or ByteLevel");
    if (type == "ByteFallback") return byte_fallback_step();
    if (type == "ByteLevel") return byte_level_step();
    if (type == "Metaspace") return metaspace_step(setting);
    if (type == "Replace") return replace_step(setting);
    if (type == "WordPiece") return word_piece_step(setting);
    setting["type"].not_implemented();
  }

  std::vector<DecodeStep> steps_;
};

}  // namespace heed::detail
