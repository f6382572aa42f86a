#pragma once

#include "heed/pretrained/chat_encoder.hpp"
#include "heed/pretrained/chat_messages.hpp"
#include "heed/pretrained/config.hpp"

namespace heed {
namespace detail {

/// The text of the model's "bos_token" or "eos_token", which is empty if it has none.
inline std::string named_token(const ModelFiles& files, const Tokenizer& tokenizer, const std::string& name) {
  std::vector<std::string> places{"special_tokens_map.json", "tokenizer_config.json"};
  if (Config::find(files, places[1]).json.contains("added_tokens_decoder")) std::swap(places[0], places[1]);
  for (const std::string& file : places) {
    const Config settings = Config::find(files, file);
    std::string text = reading(files, file, [&] {
      return (settings[name].json().is_object() ? settings[name]["content"] : settings[name]).text_or("");
    });
    if (!text.empty()) return text;
  }
  const Config config = Config::find(files, "config.json");
  return reading(files, "config.json", [&] {
    const std::optional<Index> id = config.id(name + "_id");
    return id ? tokenizer.token(*id) : "";
  });
}

inline std::optional<std::string> chat_template(const ModelFiles& files) {
  if (const auto path = files.find("chat_template.jinja")) return read_file(*path, max_settings_bytes);
  const Config settings = Config::find(files, "tokenizer_config.json");
  return reading(files, "tokenizer_config.json", [&]() -> std::optional<std::string> {
    const Setting given = settings["chat_template"];
    if (!given.is_set()) return std::nullopt;
    if (!given.json().is_array()) return given.text();
    for (const Setting& named : given.items()) {
      if (named["name"].text() == "default") return named["template"].text();
    }
    fail("chat_template must have one that is named default");
  });
}

}  // namespace detail

/// How a model wants a dialogue written. A message's content never gives a control token, whatever it spells.
class ChatFormat {
 public:
  /// ChatML or Mistral's, by the model's template, or the plain one if it has none. Any other template is an error.
  static ChatFormat of(const ModelFiles& files, const Tokenizer& tokenizer) {
    const detail::TextEnds ends{detail::named_token(files, tokenizer, "bos_token"),
                                detail::named_token(files, tokenizer, "eos_token")};
    const std::vector<Index> around = tokenizer.prepare("").ids;
    const bool adds_start = !around.empty() && tokenizer.token(around[0]) == ends.start;
    const std::string source =
        detail::chat_template(files).value_or(detail::plain_template({adds_start ? ends.start : "", ends.end}));
    std::optional<detail::ChatLayout> layout = detail::known_layout(source, ends);
    if (!layout) {
      fail(files.name(), ": the chat template must be ChatML's, one of Mistral's or heed's plain one, got another: ",
           Json(source.substr(0, 80)).dump(-1, ' ', true, Json::error_handler_t::replace), "...");
    }
    require(!layout->end_of_turn.empty(), files.name(), ": a chat needs an eos_token to end answers with, got none");
    require(tokenizer.find(layout->end_of_turn).has_value(), files.name(), ": the chat template ends answers with ",
            layout->end_of_turn, ", which must be a token of the tokenizer");
    layout->markers.insert(layout->markers.end(), {layout->end_of_turn, ends.start, ends.end});
    ChatFormat format(*layout, source, tokenizer);
    const std::optional<Index> end_of_text = tokenizer.find(ends.end);
    if (end_of_text && ends.end != layout->end_of_turn) format.end_ids_.push_back(*end_of_text);
    return format;
  }

  /// What `apply_chat_template` gives in transformers. Do not encode it, as its contents could then pose as markers.
  std::string text(std::span<const Message> messages, bool add_generation_prompt) const {
    std::string all;
    for (const detail::ChatPiece& piece : pieces(messages, add_generation_prompt)) all += piece.text;
    return all;
  }

  /// The ids of the dialogue, and of what asks for the next answer.
  std::vector<Index> prompt(std::span<const Message> messages) const { return encoder_.encode(pieces(messages, true)); }

  /// The ids of an answer that follows a prompt, with the token that ends the turn. None merges with the prompt's.
  std::vector<Index> reply(std::string_view content) const {
    detail::require_utf8(content, "ChatFormat: a reply");
    const detail::ChatPiece parts[] = {{layout_.assistant.before.substr(layout_.generation_prompt.size()), true},
                                       {answer_text(content), false},
                                       {layout_.end_of_turn, true}};
    return encoder_.encode(parts, layout_.user.after + layout_.generation_prompt);
  }

  /// The token that ends a turn, and then the model's end of text if that is another.
  std::vector<Index> end_ids() const { return end_ids_; }

  /// Where a base model starts to write the user's next turn, for want of an end token that it was taught.
  std::vector<std::string> stop_texts() const {
    return layout_.user.before == "User: " ? std::vector<std::string>{"\nUser:"} : std::vector<std::string>();
  }

  /// Mistral's early templates do not.
  bool takes_system_message() const { return layout_.system_place != detail::ChatLayout::System::refused; }

  /// The template. Saved as a model's chat_template.jinja, it gives this format in heed and in transformers.
  std::string jinja() const { return source_; }

 private:
  ChatFormat(const detail::ChatLayout& layout, std::string source, const Tokenizer& tokenizer)
      : layout_(layout),
        source_(std::move(source)),
        encoder_(tokenizer, layout.markers),
        end_ids_{tokenizer.id(layout.end_of_turn)} {}

  std::string answer_text(std::string_view content) const {
    return std::string(layout_.trims_answers ? detail::stripped(content) : content);
  }

  std::vector<detail::ChatPiece> pieces(std::span<const Message> messages, bool add_generation_prompt) const {
    std::vector<detail::ChatPiece> all{{layout_.start, true}};
    for (const auto& [role, content] : detail::turns_of(messages, layout_)) {
      const auto& frame = role == "system" ? layout_.system : role == "user" ? layout_.user : layout_.assistant;
      all.push_back({frame.before, true});
      all.push_back({role == "assistant" ? answer_text(content) : content, false});
      all.push_back({frame.after, true});
    }
    if (add_generation_prompt) all.push_back({layout_.generation_prompt, true});
    return all;
  }

  detail::ChatLayout layout_;
  std::string source_;
  detail::ChatEncoder encoder_;
  std::vector<Index> end_ids_;
};

}  // namespace heed
