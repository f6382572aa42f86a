#pragma once

// The tools of a Model Context Protocol server, which speaks JSON-RPC on its stdin and stdout, a message a line.

#include <optional>

#include "child_process.hpp"
#include "tool.hpp"

namespace chat {

/// A server that hangs or dies is an error for that request, and starts anew at the next.
class McpClient {
 public:
  using Json = heed::Json;
  static constexpr std::size_t most_tools = 256;

  McpClient(std::string command, std::chrono::milliseconds patience)
      : command_(std::move(command)), patience_(patience) {}
  McpClient(const McpClient&) = delete;

  /// They call this client, which must outlive them.
  std::vector<Tool> tools() {
    return guarded([&] {
      std::vector<Tool> all;
      Json parameters = Json::object();
      for (std::size_t pages = 1;; ++pages) {
        const Json page = result_of("tools/list", parameters);
        for (const Json& entry : page.at("tools")) all.push_back(tool_of(entry));
        heed::require(std::max(all.size(), pages) <= most_tools, "it must list at most ", most_tools, " tools");
        if (page.value("nextCursor", Json()).is_null()) return all;
        parameters["cursor"] = page["nextCursor"];
      }
    });
  }

  /// The text of the tool's result.
  std::string call(const std::string& name, const Json& arguments) {
    return guarded([&] {
      const Json result = result_of("tools/call", {{"name", name}, {"arguments", arguments}});
      std::string text;
      for (const Json& part : result.value("content", Json::array())) {
        const std::string type = part.at("type");
        const Json& source = type == "resource" ? part.at("resource") : part;
        text.append(text.empty() ? "" : "\n").append(source.value("text", "(" + type + " left out)"));
      }
      if (text.empty() && result.contains("structuredContent")) text = result["structuredContent"].dump();
      heed::require(!result.value("isError", false), "the tool ", name, " failed: ", shortened(text, 500));
      return text;
    });
  }

 private:
  static constexpr std::string_view handshake_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
  static constexpr std::string_view stateless_version = "2026-07-28";

  template <class Body>
  std::invoke_result_t<Body> guarded(Body body) {
    try {
      if (!server_) connect();
      return body();
    } catch (const Json::exception& error) {
      heed::fail("the MCP server \"", command_, "\": its answer does not follow the protocol: ", error.what());
    } catch (const heed::Error& error) {
      heed::fail("the MCP server \"", command_, "\": ", error.what());
    }
  }

  /// The handshake comes first, since some older servers do not survive a method that they do not know. A server that
  /// refuses it is of the later kind, which wants the version with each request.
  void connect() {
    server_.emplace(command_);
    try {
      envelope_ = nullptr;
      const Json client = {{"name", "heed-chat"}, {"version", "0.1.0"}};
      const Json answer = request(
          "initialize",
          {{"protocolVersion", handshake_versions[0]}, {"capabilities", Json::object()}, {"clientInfo", client}});
      if (answer.contains("error")) {
        envelope_ = {{"io.modelcontextprotocol/protocolVersion", stateless_version},
                     {"io.modelcontextprotocol/clientCapabilities", Json::object()},
                     {"io.modelcontextprotocol/clientInfo", client}};
        heed::require(request("server/discover", Json::object()).contains("result"),
                      "it refused to start: ", shortened(answer["error"].dump(), 500));
        return;
      }
      const std::string version = answer.at("result").at("protocolVersion");
      heed::require(std::ranges::count(handshake_versions, version) > 0, "its protocol version must be from ",
                    handshake_versions[3], " to ", stateless_version, ", got ", shortened(version, 40));
      send({{"method", "notifications/initialized"}});
    } catch (...) {
      server_.reset();
      throw;
    }
  }

  Tool tool_of(const Json& entry) {
    const std::string name = entry.at("name");
    const Json description = entry.value("description", Json());
    return {.name = name,
            .description = description.is_string() ? shortened(description, 300) : name,
            .schema = entry.at("inputSchema"),
            .call = [this, name](const Json& arguments) { return call(name, arguments); }};
  }

  ChildProcess& server() {
    if (!server_) heed::fail("it is not running");
    return *server_;
  }

  void send(Json message) {
    message["jsonrpc"] = "2.0";
    server().send(message.dump());
  }

  Json result_of(const std::string& method, const Json& parameters) {
    const Json answer = request(method, parameters);
    if (answer.contains("error")) heed::fail(method, " failed: ", shortened(answer["error"].dump(), 500));
    const std::string kind = answer.at("result").value("resultType", "complete");
    heed::require(kind == "complete", method, " must give a complete result, got ", shortened(kind, 40));
    return answer["result"];
  }

  /// The server's response, with its `result` or its `error`.
  Json request(const std::string& method, Json parameters) {
    const auto deadline = ChildProcess::Clock::now() + patience_;
    const int id = ++last_id_;
    if (!envelope_.is_null()) parameters["_meta"] = envelope_;
    try {
      send({{"id", id}, {"method", method}, {"params", parameters}});
      while (true) {
        const std::string line = server().receive(deadline);
        if (!line.starts_with('{')) continue;  // Some servers print a banner.
        Json message = heed::parse_json(line, "its output");
        if (!message.contains("id")) continue;
        if (message.contains("method")) {
          answer_request(message);
        } else if (message["id"] == id || message["id"].is_null()) {
          return message;
        }
      }
    } catch (const heed::Error&) {
      server_.reset();  // Which also cancels the request.
      throw;
    }
  }

  /// This client offers the server nothing: no sampling, no files, and no questions to the user.
  void answer_request(const Json& message) {
    if (message["method"] == "ping") return send({{"id", message["id"]}, {"result", Json::object()}});
    send({{"id", message["id"]}, {"error", {{"code", -32601}, {"message", "Method not found"}}}});
  }

  std::string command_;
  std::chrono::milliseconds patience_;
  std::optional<ChildProcess> server_;
  Json envelope_;  // What each request carries in place of a handshake.
  int last_id_ = 0;
};

}  // namespace chat
