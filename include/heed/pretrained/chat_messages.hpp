#pragma once

// From a dialogue to the turns that a template writes out.

#include <span>
#include <string>
#include <vector>

#include "heed/pretrained/chat_layouts.hpp"
#include "heed/text/character_classes.hpp"

namespace heed {

/// One turn of a dialogue.
struct Message {
  std::string role;     ///< "system", "user" or "assistant".
  std::string content;  ///< In UTF-8.

  bool operator==(const Message&) const = default;
};

namespace detail {

/// The text as Python's `strip` leaves it.
inline std::string_view stripped(std::string_view text) {
  const auto is_gap = [](char32_t code) { return is_space(code) || (0x1C <= code && code <= 0x1F); };
  return trim_end(trim_start(text, is_gap), is_gap);
}

inline void add_paragraph(std::string& text, const std::string& paragraph) {
  text.append(text.empty() || paragraph.empty() ? "" : "\n\n").append(paragraph);
}

/// Neighbours of one role become one turn, and all system messages go before the user's first.
inline std::vector<Message> merged_turns(std::span<const Message> messages) {
  require(messages.size() > 1 || messages[0].role != "assistant",
          "ChatFormat: this template does not take an answer alone");
  std::vector<Message> turns;
  std::string system;
  for (std::string_view previous; const Message& message : messages) {
    require(message.role != "system" || previous != "assistant",
            "ChatFormat: this template does not take a system message after an answer");
    if (message.role != "system" && message.role != previous) turns.push_back({message.role, ""});
    add_paragraph(message.role == "system" ? system : turns.back().content, message.content);
    previous = message.role;
  }
  if (turns.empty() || turns[0].role != "user") turns.insert(turns.begin(), {"user", ""});
  if (!system.empty()) turns[0].content.insert(0, system + "\n\n");
  for (const Message& turn : turns)
    require(turn.role == "user" || !turn.content.empty(), "ChatFormat: this template does not take an empty answer");
  return turns;
}

/// User and assistant take turns, and a system message at the start joins one of the user's.
inline std::vector<Message> alternating_turns(std::span<const Message> messages, ChatLayout::System place) {
  const bool has_system = messages[0].role == "system";
  require(!has_system || place != ChatLayout::System::refused,
          "ChatFormat: this template does not take a system message");
  std::vector<Message> turns(messages.begin() + (has_system ? 1 : 0), messages.end());
  for (std::size_t i = 0; i < turns.size(); ++i) {
    require(turns[i].role == (i % 2 == 0 ? "user" : "assistant"),
            "ChatFormat: this template needs user and assistant to alternate, got ", turns[i].role, " in turn ", i + 1);
  }
  if (!has_system || turns.empty()) return turns;
  Message& joined = place == ChatLayout::System::joins_first ? turns.front() : turns.back();
  if (joined.role == "user") joined.content.insert(0, messages[0].content + "\n\n");
  return turns;
}

inline std::vector<Message> turns_of(std::span<const Message> messages, const ChatLayout& layout) {
  require(!messages.empty(), "ChatFormat: there must be a message, got none");
  for (const auto& [role, content] : messages) {
    require(role == "system" || role == "user" || role == "assistant",
            "ChatFormat: a role must be system, user or assistant, got \"", role, '"');
    require_utf8(content, "ChatFormat: a message");
  }
  if (layout.system_place == ChatLayout::System::all_merged) return merged_turns(messages);
  if (layout.system_place != ChatLayout::System::own_turn) return alternating_turns(messages, layout.system_place);
  std::vector<Message> turns(messages.begin(), messages.end());
  if (layout.default_system && turns[0].role != "system")
    turns.insert(turns.begin(), {"system", *layout.default_system});
  return turns;
}

}  // namespace detail
}  // namespace heed
