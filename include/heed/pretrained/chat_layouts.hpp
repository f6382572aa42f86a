#pragma once

// The chat templates that heed knows, each as the few texts and rules that it comes down to.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "heed/io/json.hpp"
#include "heed/text/decoders.hpp"

namespace heed::detail {

struct ChatLayout {
  struct Frame {
    std::string before{};
    std::string after{};
  };
  /// Where a system message goes. One that joins a user's message comes before it, with a blank line between.
  enum class System { own_turn, refused, joins_first, joins_last, all_merged };

  std::string start{};
  Frame system{};
  Frame user{};
  Frame assistant{};                ///< Its `before` starts with the generation prompt, and its `after` with the end.
  std::string generation_prompt{};  ///< What asks for an answer.
  std::string end_of_turn{};        ///< The token that ends an answer.
  System system_place = System::own_turn;
  bool trims_answers = false;
  std::optional<std::string> default_system{};
  std::vector<std::string> markers{};  ///< Those of these that are tokens are control tokens.
};

/// What templates call `bos_token` and `eos_token`.
struct TextEnds {
  std::string start;
  std::string end;
};

inline ChatLayout plain_layout(const TextEnds& ends) {
  return {.start = ends.start,
          .system = {"System: ", "\n\n"},
          .user = {"User: ", "\n\n"},
          .assistant = {"Assistant: ", ends.end + "\n\n"},
          .generation_prompt = "Assistant:",
          .end_of_turn = ends.end};
}

/// It spells the tokens out, so that it needs nothing from the tokenizer's settings.
inline std::string plain_template(const TextEnds& ends) {
  return (ends.start.empty() ? "" : "{{ " + Json(ends.start).dump() + " }}") +
         "{% for message in messages %}{{ message['role'] | capitalize + ': ' + message['content'] }}"
         "{% if message['role'] == 'assistant' %}{{ " +
         Json(ends.end).dump() +
         " }}{% endif %}{{ '\\n\\n' }}{% endfor %}{% if add_generation_prompt %}{{ 'Assistant:' }}{% endif %}";
}

/// Reads ChatML's template piece by piece. Only the text of the default system message is free.
inline std::optional<ChatLayout> chatml_layout(std::string source, const TextEnds& ends) {
  replace_all(source, "\\n", "\n");  // Each line break below lies in a string, where the two spellings are the same.
  std::string_view rest = source;
  const auto take = [&](std::string_view piece) {
    const bool found = rest.starts_with(piece);
    if (found) rest.remove_prefix(piece.size());
    return found;
  };
  ChatLayout layout{.system = {"<|im_start|>system\n", "<|im_end|>\n"},
                    .user = {"<|im_start|>user\n", "<|im_end|>\n"},
                    .assistant = {"<|im_start|>assistant\n", "<|im_end|>\n"},
                    .generation_prompt = "<|im_start|>assistant\n",
                    .end_of_turn = "<|im_end|>",
                    .markers = {"<|im_start|>"}};
  take("{% if not add_generation_prompt is defined %}{% set add_generation_prompt = false %}{% endif %}");
  if (take("{{bos_token}}") || take("{{ bos_token }}")) layout.start = ends.start;
  if (!take("{% for message in messages %}")) return std::nullopt;
  if (take("{% if loop.first and messages[0]['role'] != 'system' %}{{ '<|im_start|>system\n")) {
    const std::string_view message = rest.substr(0, rest.find_first_of("<'\\\r"));
    layout.default_system = message;
    if (!take(message) || !take("<|im_end|>\n' }}{% endif %}")) return std::nullopt;
  }
  constexpr std::string_view turns =
      "{{'<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>' + '\n'}}{% endfor %}"
      "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}";
  return rest == turns ? std::optional(layout) : std::nullopt;
}

/// 64 bits of FNV-1a.
inline std::uint64_t fingerprint(std::string_view text) {
  std::uint64_t hash = 0xCBF2'9CE4'8422'2325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100'0000'01B3;
  return hash;
}

/// Mistral's templates run to pages and differ by single spaces, so each is known by the hash of all its bytes.
/// tests/fixtures/chat.json has their texts.
inline std::optional<ChatLayout> mistral_layout(std::string_view source, const TextEnds& ends) {
  using enum ChatLayout::System;
  const auto layout = [&](ChatLayout::Frame user, const char* before, const char* after, ChatLayout::System place,
                          bool trims = false) {
    return ChatLayout{.start = ends.start,
                      .user = std::move(user),
                      .assistant = {before, ends.end + after},
                      .end_of_turn = ends.end,
                      .system_place = place,
                      .trims_answers = trims,
                      .markers = {"[INST]", "[/INST]"}};
  };
  switch (fingerprint(source)) {
    case 0xC730'ACC0'29CE'6EE0: return layout({"[INST] ", " [/INST]"}, "", " ", refused);          // 7B v0.1, early
    case 0x8C73'4B90'B4F8'D84D: return layout({"[INST] ", " [/INST]"}, "", "", refused);           // 7B v0.2, early
    case 0x46EA'C0BF'5C76'5C47: return layout({" [INST] ", " [/INST]"}, " ", "", joins_first);     // Both, of July 2024
    case 0x341D'E4DA'6008'22D7: return layout({" [INST] ", " [/INST]"}, " ", "", all_merged);      // Both, later
    case 0x2487'E6E7'9D63'45CF: return layout({"[INST] ", "[/INST]"}, " ", "", joins_last, true);  // 7B v0.3
    case 0x2078'3E9D'9416'8233: return layout({"[INST]", "[/INST]"}, "", "", joins_last);          // Nemo
    default: return std::nullopt;
  }
}

inline std::optional<ChatLayout> known_layout(std::string_view source, const TextEnds& ends) {
  if (source.ends_with('\n')) source.remove_suffix(1);  // Jinja drops it too.
  if (source == plain_template(ends)) return plain_layout(ends);
  if (source == plain_template({"", ends.end})) return plain_layout({"", ends.end});
  if (auto layout = chatml_layout(std::string(source), ends)) return layout;
  return mistral_layout(source, ends);
}

}  // namespace heed::detail
