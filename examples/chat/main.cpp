// Talks with an instruction-tuned model, in a terminal or from a pipe.
//
//   chat --model HuggingFaceTB/SmolLM2-135M-Instruct
//   ... --documents notes --memory facts.txt --tools calculator --mcp "python3 server.py" --allow get_weather

#include <list>

#include "../common/model_flags.hpp"
#include "calculator.hpp"
#include "conversation.hpp"
#include "documents.hpp"
#include "mcp_client.hpp"
#include "memory.hpp"
#include "toolbox.hpp"

namespace {

using Show = std::function<void(std::string_view)>;

struct Flags : examples::ModelFlags {
  chat::ConversationOptions conversation;
  chat::RetrievalOptions retrieval;
  std::string documents, memory;
  std::vector<std::string> tools, servers, allowed;
  double server_seconds = 30;
  std::uint64_t seed = 0;
};

class Assistant {
 public:
  explicit Assistant(const Flags& flags)
      : writer_(heed::TextModel::load(flags.model, flags.options())),
        format_(heed::ChatFormat::of(writer_.model.files(), writer_.tokenizer)),
        conversation_(writer_, format_, flags.conversation) {
    if (!flags.memory.empty()) conversation_.set_facts(memory_.emplace(flags.memory).facts());
    if (!flags.documents.empty()) documents_.emplace(flags.documents, flags.retrieval);
    if (!flags.tools.empty() || !flags.servers.empty()) add_tools(toolbox_.emplace(writer_, format_), flags);
  }

  /// A line is a fact to keep, or a request. What a tool or the documents have on that goes before it.
  void answer(const std::string& line, const Show& show) {
    if (const auto fact = chat::Memory::fact_in(line); fact && memory_) {
      memory_->add(*fact);
      conversation_.set_facts(memory_->facts());
      return show("Noted.");
    }
    const std::optional<chat::ToolResult> result = tool_result(line);
    if (chat::interrupted) return;
    if (result && result->is_reply) {
      conversation_.add_turn(line, result->text);
      return show(result->text);
    }
    std::string sources;
    if (result) {
      sources = result->text + "\n\n";
    } else if (documents_) {
      for (const std::string& passage : documents_->find(line)) sources += passage + "\n\n";
    }
    conversation_.reply_to(
        sources.empty() ? line : heed::to_text("Answer the question from this text.\n\n", sources, "Question: ", line),
        show);
  }

  void show_stats() { conversation_.show_stats(); }

 private:
  void add_tools(chat::Toolbox& toolbox, const Flags& flags) {
    if (!flags.tools.empty()) toolbox.add(chat::calculator_tool());
    const std::chrono::milliseconds patience(std::lround(1000 * flags.server_seconds));
    for (const std::string& command : flags.servers) {
      try {
        for (chat::Tool& tool : servers_.emplace_back(command, patience).tools()) {
          tool.needs_consent = std::ranges::count(flags.allowed, tool.name) == 0;
          toolbox.add(std::move(tool));
        }
      } catch (const heed::Error& error) {
        chat::note("error: ", error.what());
      }
    }
    for (const std::string& name : flags.allowed) {
      if (!toolbox.has(name)) chat::note("--allow ", name, ": there is no such tool");
    }
  }

  /// The model does not answer in place of a tool that failed, as it would make a result up.
  std::optional<chat::ToolResult> tool_result(const std::string& line) {
    try {
      return toolbox_ ? toolbox_->use_for(line) : std::nullopt;
    } catch (const heed::Error& error) {
      chat::note("error: ", error.what());
      return chat::ToolResult{"The tool gave no result.", true};
    }
  }

  heed::TextModel writer_;
  heed::ChatFormat format_;
  chat::Conversation conversation_;
  std::optional<chat::Memory> memory_;
  std::optional<chat::Documents> documents_;
  std::list<chat::McpClient> servers_;
  std::optional<chat::Toolbox> toolbox_;
};

/// From a pipe, each line in gives one line out.
void converse(const Flags& flags) {
  Assistant assistant(flags);
  heed::manual_seed(flags.seed);
  chat::catch_interrupts();
  const bool is_live = ::isatty(STDIN_FILENO) == 1;
  const Show show = [&](std::string_view piece) {
    const std::string text = chat::printable(piece);
    if (!(std::cout << (is_live ? text : chat::on_one_line(text)) << std::flush)) chat::interrupted = true;
  };
  if (is_live) chat::note("Ctrl-C stops a reply, and Ctrl-D leaves");
  heed::Index failures = 0;
  for (std::string line; std::cout && std::cerr << (is_live ? "> " : "") && std::getline(std::cin, line);) {
    chat::interrupted = false;
    line = chat::printable(line);
    try {
      if (line.find_first_not_of(" \t") != std::string::npos) assistant.answer(line, show);
    } catch (const heed::Error& error) {
      chat::note("error: ", error.what());
      ++failures;
    }
    std::cout << '\n' << std::flush;
    if (chat::interrupted) chat::note("stopped");
    assistant.show_stats();
  }
  heed::require(is_live || failures == 0, failures, " of the lines got no reply");
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Replies to each line of stdin, on stdout. Documents, memory and tools are off until asked for.");
  Flags flags;
  flags.add_to(app);
  app.option_defaults()->always_capture_default();
  heed::GenerateOptions& decoding = flags.conversation.decoding;
  app.add_option("--system", flags.conversation.system, "The system message, in place of the template's own");
  app.add_option("--context", flags.conversation.context, "Tokens of history and reply, if the model has that many")
      ->check(CLI::Range(16, 1 << 24));
  app.add_option("--max-new-tokens", decoding.max_new_tokens, "Of a reply; at most half of the context")
      ->check(CLI::PositiveNumber);
  app.add_option("--temperature", decoding.temperature, "Sample; 0 is greedy")->check(CLI::Range(0.0, 100.0));
  app.add_option("--top-p", decoding.top_p, "Sample among the likeliest that have this probability")
      ->check(CLI::Range(0.0, 1.0));
  app.add_option("--repetition-penalty", decoding.repetition_penalty, "Above 1 discourages repeats")
      ->check(CLI::PositiveNumber);
  app.add_option("--seed", flags.seed, "Of the sampling");
  app.add_flag("--stats", flags.conversation.shows_stats,
               "Tell each prompt's tokens, and the time to the first new one");
  auto* documents = app.add_option("--documents", flags.documents, "Answer from the .txt and .md files here")
                        ->check(CLI::ExistingDirectory);
  app.add_option("--encoder", flags.retrieval.encoder, "The sentence encoder that finds passages")->needs(documents);
  app.add_option("--passages", flags.retrieval.passages, "The most for a question")
      ->check(CLI::Range(1, 100))
      ->needs(documents);
  app.add_option("--min-similarity", flags.retrieval.min_similarity, "The least cosine of a passage and the question")
      ->check(CLI::Range(-1.0, 1.0))
      ->needs(documents);
  app.add_option("--memory", flags.memory, "Keep the facts of lines that start \"Remember that\" here")
      ->type_name("FILE");
  app.add_option("--tools", flags.tools, "Built-in tools")->check(CLI::IsMember({"calculator"}))->default_str("");
  auto* servers = app.add_option("--mcp", flags.servers, "Run this MCP server and offer its tools; may be repeated")
                      ->type_name("COMMAND")
                      ->default_str("");
  app.add_option("--allow", flags.allowed, "Call this tool of a server without asking; may be repeated")
      ->type_name("TOOL")
      ->default_str("")
      ->needs(servers);
  app.add_option("--mcp-timeout", flags.server_seconds, "Seconds to wait for a server's answer")
      ->check(CLI::Range(0.01, 86'400.0))
      ->needs(servers);
  return examples::run(app, argc, argv, [&] {
    try {
      converse(flags);
    } catch (const std::runtime_error& error) {
      heed::fail(chat::printable(error.what()));  // It may quote a model's file, or a document's name.
    }
  });
}
