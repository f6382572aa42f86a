#pragma once

// From a request to a tool's result. Constraints make sure that the model names a tool, and that its arguments fit.

#include "heed/pretrained/chat_format.hpp"
#include "heed/pretrained/text_generation.hpp"
#include "tool_prompts.hpp"

namespace chat {

struct ToolResult {
  std::string text;
  bool is_reply;
};

class Toolbox {
 public:
  /// It has a cache of its own, so that its prompts leave the conversation's as it is.
  Toolbox(const heed::TextModel& writer, heed::ChatFormat format)
      : tokenizer_(writer.tokenizer), format_(std::move(format)), tokens_(tokenizer_), cache_(writer.model) {}

  bool has(const std::string& name) const { return entries_.contains(name); }

  /// A tool whose calls cannot be made valid is left out, and the user told why.
  void add(Tool tool) {
    static const heed::Grammar plain_name = heed::Grammar::regex(R"([\w./-]{1,128})");
    try {
      heed::require(plain_name.matches(tool.name), "its name must be of letters, digits and _./-");
      heed::require(tool.name != "none" && !has(tool.name), "its name is taken");
      heed::require(tool.schema.is_object() && tool.schema.value("type", heed::Json()) == "object",
                    "its arguments must be an object");
      const heed::Constraint arguments(heed::Grammar::json_schema(tool.schema), tokens_);
      entries_.emplace(tool.name, Entry{tool, arguments});
    } catch (const heed::Error& error) {
      note("left out the tool ", shortened(tool.name, 128), ": ", error.what());
    }
  }

  /// Nothing if no tool is needed, or if the user does not allow the call. One that fails is an error.
  std::optional<ToolResult> use_for(const std::string& request) {
    const auto chosen = entries_.find(choose(request));
    if (chosen == entries_.end()) return std::nullopt;
    const auto& [tool, constraint] = chosen->second;
    const heed::Json arguments =
        heed::parse_json(write(calling_prompt(tool, request), tool.name, constraint), "the call");
    const std::string call = tool.name + ' ' + arguments.dump(-1, ' ', /*ensure_ascii=*/true);
    if (interrupted || (tool.needs_consent && !user_agrees("Call " + call + '?'))) {
      note("did not call ", call, ": it needs a yes on the terminal, or --allow ", tool.name);
      return std::nullopt;
    }
    note("calling ", call);
    const std::string result = shortened(printable(tool.call(arguments)), 2000);
    if (tool.is_reply) return result.empty() ? std::nullopt : std::optional(ToolResult{result, true});
    note("result: ", result);
    return ToolResult{heed::to_text("The result of ", tool.name, " is: ", result), false};
  }

 private:
  struct Entry {
    Tool tool;
    heed::Constraint arguments;
  };

  /// Small models call tools for anything, so words narrow the choice first, and a tool that is named is used.
  std::string choose(const std::string& request) {
    constexpr std::size_t most_offered = 8;
    std::vector<const Tool*> named, hinted;
    for (const auto& [name, entry] : entries_) {
      if (names(request, entry.tool)) named.push_back(&entry.tool);
      if (hints_at(request, entry.tool)) hinted.push_back(&entry.tool);
    }
    if (named.size() == 1) return named[0]->name;
    std::vector<const Tool*> offered = named.empty() ? hinted : named;
    if (offered.empty()) return "none";
    offered.resize(std::min(offered.size(), most_offered));
    std::vector<std::string> answers;  // Some formats put a space before one.
    for (const Tool* tool : offered) answers.insert(answers.end(), {tool->name, ' ' + tool->name});
    if (named.empty()) answers.insert(answers.end(), {"none", " none"});
    const std::string answer = write(choosing_prompt(offered, request), "", {heed::Grammar::choices(answers), tokens_});
    return answer.substr(answer.starts_with(' ') ? 1 : 0);
  }

  /// What the model writes after the given start of its answer.
  std::string write(std::vector<heed::Message> messages, const std::string& start, const heed::Constraint& constraint) {
    if (!format_.takes_system_message()) {
      messages[1].content.insert(0, messages[0].content + "\n\n");
      messages.erase(messages.begin());
    }
    std::vector<heed::Index> prompt = format_.prompt(messages);
    if (!start.empty()) {
      const std::vector<heed::Index> opening = format_.reply(start);
      prompt.insert(prompt.end(), opening.begin(), opening.end() - 1);
    }
    const auto give_up = [](heed::Index, heed::Index) { heed::require(!interrupted, "the tool call was interrupted"); };
    return heed::generate_text(cache_, tokenizer_, prompt,
                               {.max_new_tokens = 200, .end_ids = format_.end_ids(), .on_token = give_up},
                               {.constraint = constraint})[0];
  }

  heed::Tokenizer tokenizer_;
  heed::ChatFormat format_;
  heed::TokenTrie tokens_;
  heed::PrefixCache cache_;
  std::map<std::string, Entry> entries_;
};

}  // namespace chat
