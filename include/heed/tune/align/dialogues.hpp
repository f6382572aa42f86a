#pragma once

// Instruction and preference data, in the layouts that are published.

#include "heed/data/table.hpp"
#include "heed/pretrained/chat_messages.hpp"

namespace heed {

/// Turns, in order.
using Dialogue = std::vector<Message>;

/// Two answers to one dialogue.
struct Preference {
  Dialogue prompt;       ///< Up to the answers.
  std::string chosen;    ///< The better one.
  std::string rejected;  ///< The worse.
};

namespace detail {

inline constexpr std::string_view human_mark = "\n\nHuman:";
inline constexpr std::string_view assistant_mark = "\n\nAssistant:";

inline bool is_transcript(std::string_view text) { return stripped(text).starts_with(human_mark.substr(2)); }

/// The turns of "Human: ...\n\nAssistant: ...". Two of one speaker become one.
inline Dialogue turns_in(std::string_view transcript) {
  const std::string text = to_text("\n\n", stripped(transcript));
  Dialogue turns;
  for (std::size_t human = 0, assistant = text.find(assistant_mark); std::min(human, assistant) != std::string::npos;) {
    const bool is_human = human < assistant;
    const std::size_t start = is_human ? human + human_mark.size() : assistant + assistant_mark.size();
    (is_human ? human : assistant) = text.find(is_human ? human_mark : assistant_mark, start);
    const std::string_view content = stripped(std::string_view(text).substr(start, std::min(human, assistant) - start));
    const char* role = is_human ? "user" : "assistant";
    if (turns.empty() || turns.back().role != role) turns.push_back({role, ""});
    turns.back().content.append(turns.back().content.empty() ? "" : "\n\n").append(content);
  }
  return turns;
}

/// A column of message lists, of transcripts, or of what a user says.
inline std::vector<Dialogue> dialogues_in(const Table& table, const std::string& column) {
  std::vector<Dialogue> dialogues;
  if (!table.has(column + ".role")) {
    for (std::string& text : table.texts(column)) {
      Dialogue& turns =
          dialogues.emplace_back(is_transcript(text) ? turns_in(text) : Dialogue{{"user", std::move(text)}});
      if (turns.back().role == "assistant" && turns.back().content.empty()) turns.pop_back();  // It only asks for one.
    }
    return dialogues;
  }
  const auto contents = table.lists(column + ".content");
  for (const std::vector<std::string>& roles : table.lists(column + ".role")) {
    const std::size_t row = dialogues.size();
    Dialogue& turns = dialogues.emplace_back();
    for (const std::string& role : roles) {
      const Message& turn = turns.emplace_back(Message{lowercase(role), contents[row].at(turns.size())});
      if (turn.role != "system" && turn.role != "user" && turn.role != "assistant")
        fail(table.where(static_cast<Index>(row)), ": a role must be system, user or assistant, got \"", role, '"');
    }
  }
  return dialogues;
}

inline bool has_dialogues(const Table& table, const std::string& column) {
  return table.has(column) || table.has(column + ".role");
}

/// Two whole transcripts part at the last answer that both reach.
inline std::optional<Preference> parting(std::string_view chosen, std::string_view rejected) {
  const auto shared = to_size(std::ranges::mismatch(chosen, rejected).in1 - chosen.begin());
  const std::size_t mark = chosen.substr(0, shared).rfind(assistant_mark);
  if (mark == std::string_view::npos || !is_transcript(chosen)) return std::nullopt;
  const auto answer = [&](std::string_view whole) {
    return std::string(stripped(whole.substr(mark + assistant_mark.size())));
  };
  return Preference{turns_in(chosen.substr(0, mark)), answer(chosen), answer(rejected)};
}

inline std::vector<Preference> whole_transcripts(const Table& table) {
  const bool scored = !table.has("chosen") && table.has("text");
  auto pairs = table.lists(scored ? "text" : "chosen");
  const auto others = table.lists(scored ? "score" : "rejected");
  std::vector<Preference> preferences;
  for (std::size_t row = 0; row < pairs.size(); ++row) {
    const std::vector<std::string>& other = others[row];
    if (!scored) pairs[row].insert(pairs[row].end(), other.begin(), other.end());
    const auto where = [&] { return table.where(static_cast<Index>(row)); };
    if (pairs[row].size() != 2 || (scored && (other.size() != 2 || other[0] == other[1])))
      fail(where(), ": there must be two dialogues, of which one is preferred");
    const auto best = to_size(scored && Json::parse(other[1], nullptr, false) > Json::parse(other[0], nullptr, false));
    const std::optional<Preference> preference = parting(pairs[row][best], pairs[row][1 - best]);
    if (!preference)
      fail(where(),
           R"(: without a column "prompt", both dialogues must start with the same "Human:" and "Assistant:" turns)");
    preferences.push_back(*preference);
  }
  return preferences;
}

}  // namespace detail

/// What each row asks: `prompt`, or `instruction` with any `input` or `context`, or `messages` up to their last answer.
inline std::vector<Dialogue> read_prompts(const Table& table) {
  using detail::has_dialogues;
  if (has_dialogues(table, "messages")) {
    std::vector<Dialogue> prompts = detail::dialogues_in(table, "messages");
    for (Dialogue& turns : prompts) {
      if (!turns.empty() && turns.back().role == "assistant") turns.pop_back();
    }
    return prompts;
  }
  if (has_dialogues(table, "prompt") && !table.has("instruction")) return detail::dialogues_in(table, "prompt");
  std::vector<Dialogue> prompts = detail::dialogues_in(table, "instruction");
  for (const char* column : {"input", "context"}) {
    if (!table.has(column)) continue;
    for (std::size_t row = 0; const std::string& more : table.texts(column, true)) {
      if (!more.empty()) prompts[row].back().content += "\n\n" + more;
      ++row;
    }
  }
  return prompts;
}

/// Dialogues that end in an answer: `messages`, or those prompts with `output`, `response` or `completion`.
inline std::vector<Dialogue> read_dialogues(const Table& table) {
  const bool whole = detail::has_dialogues(table, "messages");
  std::vector<Dialogue> dialogues = whole ? detail::dialogues_in(table, "messages") : read_prompts(table);
  if (!whole && table.has("completion.role")) {
    for (auto turns = dialogues.begin(); const Dialogue& more : detail::dialogues_in(table, "completion")) {
      std::ranges::copy(more, std::back_inserter(*turns++));
    }
  } else if (!whole) {
    const char* column = table.has("response") ? "response" : table.has("completion") ? "completion" : "output";
    for (std::size_t row = 0; std::string & answer : table.texts(column))
      dialogues[row++].push_back({"assistant", std::move(answer)});
  }
  for (Index row = 0; const Dialogue& turns : dialogues) {
    if (turns.size() < 2 || turns.back().role != "assistant")
      fail(table.where(row), ": a dialogue must end in an answer to something");
    ++row;
  }
  return dialogues;
}

/// From `prompt`, `chosen` and `rejected`; or from two whole dialogues, as `chosen` and `rejected` or as the lists
/// `text` and `score`.
inline std::vector<Preference> read_preferences(const Table& table) {
  const bool listed = table.has("chosen.role");
  const bool prompted = detail::has_dialogues(table, "prompt") || table.has("instruction");
  if (!listed && !prompted) return detail::whole_transcripts(table);
  std::vector<Preference> preferences;
  const std::vector<Dialogue> prompts = prompted ? read_prompts(table) : std::vector<Dialogue>(to_size(table.size()));
  if (!listed) {
    const auto chosen = table.texts("chosen", true);
    const auto rejected = table.texts("rejected", true);
    for (std::size_t row = 0; row < prompts.size(); ++row)
      preferences.push_back({prompts[row], chosen[row], rejected[row]});
    return preferences;
  }
  const std::vector<Dialogue> rejected = detail::dialogues_in(table, "rejected");
  for (Dialogue& chosen : detail::dialogues_in(table, "chosen")) {
    const std::size_t row = preferences.size();
    const Dialogue& other = rejected[row];
    if (chosen.size() < (prompted ? 1U : 2U) || chosen.size() != other.size() || chosen.back().role != "assistant" ||
        !std::equal(chosen.begin(), chosen.end() - 1, other.begin()))
      fail(table.where(static_cast<Index>(row)), ": the two dialogues must differ in their last answer alone");
    const std::string answer = std::move(chosen.back().content);
    chosen.pop_back();
    preferences.push_back({chosen.empty() ? prompts[row] : chosen, answer, other.back().content});
  }
  return preferences;
}

/// A dialogue and an answer as plain text, which any classifier can read: "Human: ...\n\nAssistant: ...".
inline std::string transcript(const Dialogue& turns, std::string_view answer) {
  std::string text;
  for (const auto& [role, content] : turns)
    text += to_text(role == "user" ? "Human" : role == "system" ? "System" : "Assistant", ": ", content, "\n\n");
  return to_text(text, "Assistant: ", detail::stripped(answer));
}

}  // namespace heed
