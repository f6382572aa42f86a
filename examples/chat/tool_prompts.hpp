#pragma once

// Which tools a request may be meant for, and the few-shot prompts that get a call from a model never trained on any.

#include <set>

#include "heed/pretrained/chat_messages.hpp"
#include "terminal.hpp"
#include "tool.hpp"

namespace chat {

/// In lower case. `getWeather` and `get_weather` have two.
inline std::set<std::string> words_of(const std::string& text) {
  static const heed::detail::Regex word(R"(\p{Lu}?\p{Ll}+|\p{L}+)");
  std::set<std::string> words;
  word.split(
      text, [&](std::string_view match) { words.insert(heed::detail::lowercase(match)); }, [](std::string_view) {});
  return words;
}

/// Whether the request has each word of the tool's name, but for a "get".
inline bool names(const std::string& request, const Tool& tool) {
  std::set<std::string> name = words_of(tool.name);
  if (name.size() > 1) name.erase("get");
  return !name.empty() && std::ranges::includes(words_of(request), name);
}

/// Whether it has one of the tool's cues, or shares a word of four letters or more with its name or description.
inline bool hints_at(const std::string& request, const Tool& tool) {
  if (!tool.cue_characters.empty()) return request.find_first_of(tool.cue_characters) != std::string::npos;
  const std::set<std::string> known = words_of(tool.name + ' ' + tool.description);
  return std::ranges::any_of(words_of(request),
                             [&](const std::string& word) { return word.size() >= 4 && known.contains(word); });
}

inline std::string signature(const Tool& tool) {
  std::string parameters;
  const heed::Json properties = tool.schema.value("properties", heed::Json::object());
  for (const auto& property : properties.items())
    parameters.append(parameters.empty() ? "" : ", ").append(property.key());
  return heed::to_text(tool.name, '(', shortened(parameters, 200), "): ", on_one_line(tool.description));
}

/// Its answer starts with a tool's name, or is "none". A tool without examples has its description for one.
inline std::vector<heed::Message> choosing_prompt(const std::vector<const Tool*>& tools, const std::string& request) {
  std::vector<std::string> idle{"Good morning!", "Name 3 rivers.", "Who wrote Hamlet?"};
  std::vector<heed::Message> messages{
      {"system", "Answer each request with the call of a tool that helps, or with none.\nTools:"}};
  const auto show = [&](const std::string& asked, const std::string& answer) {
    messages.insert(messages.end(), {{"user", asked}, {"assistant", answer}});
    if (idle.empty()) return;
    messages.insert(messages.end(), {{"user", idle.back()}, {"assistant", "none"}});
    idle.pop_back();
  };
  for (const Tool* tool : tools) {
    messages[0].content += '\n' + signature(*tool);
    if (tool->examples.empty()) show(tool->description, tool->name);
    for (const Tool::Example& example : tool->examples) show(example.request, tool->name + ' ' + example.arguments);
  }
  for (const std::string& asked : idle) messages.insert(messages.end(), {{"user", asked}, {"assistant", "none"}});
  messages.push_back({"user", request});
  return messages;
}

/// Its answer is the tool's name, and then its arguments. Made-up tools stand in for examples that it lacks.
inline std::vector<heed::Message> calling_prompt(const Tool& tool, const std::string& request) {
  if (!tool.examples.empty()) return choosing_prompt({&tool}, request);
  return {{"system", "Answer each request with a call of the tool."},
          {"user", "Tool: find_song(artist): Finds a song by an artist.\nRequest: Play something by Nina Simone."},
          {"assistant", R"(find_song {"artist": "Nina Simone"})"},
          {"user", "Tool: multiply(a, b): Multiplies two numbers.\nRequest: What is 6 times 14?"},
          {"assistant", R"(multiply {"a": 6, "b": 14})"},
          {"user", heed::to_text("Tool: ", signature(tool), "\nRequest: ", request)}};
}

}  // namespace chat
