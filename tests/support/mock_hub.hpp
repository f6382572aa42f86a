#pragma once

#include <httplib.h>

#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "heed/core/error.hpp"
#include "support/files.hpp"

namespace heed::testing {

/// Changes environment variables, and puts them back at the end of the scope.
class Environment {
 public:
  Environment() = default;
  Environment(const Environment&) = delete;
  ~Environment() {
    for (const auto& [name, value] : before_) assign(name, value);
  }

  void set(const std::string& name, const std::optional<std::string>& value) {
    const char* before = std::getenv(name.c_str());
    before_.try_emplace(name, before != nullptr ? std::optional<std::string>(before) : std::nullopt);
    assign(name, value);
  }

 private:
  static void assign(const std::string& name, const std::optional<std::string>& value) {
    value ? ::setenv(name.c_str(), value->c_str(), 1) : ::unsetenv(name.c_str());
  }

  std::map<std::string, std::optional<std::string>> before_;
};

/// An HTTP server on a free port of 127.0.0.1, which keeps the requests that it got.
class LocalServer {
 public:
  explicit LocalServer(const httplib::Server::Handler& answer) : port_(server_.bind_to_any_port("127.0.0.1")) {
    require(port_ > 0, "mock server: cannot listen on 127.0.0.1");
    server_.Get(".*", [this, answer](const httplib::Request& request, httplib::Response& response) {
      const std::scoped_lock lock(mutex_);
      requests_.push_back(request);
      answer(request, response);
    });
    thread_ = std::thread([this] { server_.listen_after_bind(); });
    while (!server_.is_running()) std::this_thread::yield();
  }
  LocalServer(const LocalServer&) = delete;
  ~LocalServer() {
    server_.stop();
    thread_.join();
  }

  std::string url() const { return to_text("http://127.0.0.1:", port_); }

  /// The requests since the last call.
  std::vector<httplib::Request> take_requests() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(requests_, {});
  }

 private:
  httplib::Server server_;
  int port_;
  std::mutex mutex_;
  std::vector<httplib::Request> requests_;
  std::thread thread_;
};

/// A hub with the one model `owner/model`. While it lives, the environment points to it and to an empty cache.
class MockHub {
 public:
  using Files = std::map<std::string, std::string>;

  MockHub() {
    for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN",
                             "HF_TOKEN_PATH", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_HUB_DISABLE_IMPLICIT_TOKEN",
                             "HF_HUB_DISABLE_PROGRESS_BARS", "HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_ETAG_TIMEOUT"}) {
      environment.set(name, std::nullopt);
    }
    environment.set("HF_HOME", home.path());
    environment.set("HF_ENDPOINT", server.url());
    environment.set("no_proxy", "*");
  }

  /// Moves the branch `main` to a new commit with these files, and gives its hash.
  std::string publish(Files files) {
    main_ = std::string(40, static_cast<char>('a' + commits_.size()));
    commits_[main_] = std::move(files);
    return main_;
  }

  static std::string etag_of(const std::string& bytes) { return to_text(std::hex, std::hash<std::string>()(bytes)); }

  /// A path in the model's part of the cache.
  Path cached(const std::string& path) const { return home / "hub/models--owner--model" / path; }

  /// Changes each reply before it is sent.
  httplib::Server::Handler tamper = [](const httplib::Request&, httplib::Response&) {};
  TemporaryFolder home;
  Environment environment;

 private:
  void answer(const std::string& path, httplib::Response& response) const {
    const auto refuse = [&](int status, const char* code) {
      response.status = status;
      response.set_header("X-Error-Code", code);
    };
    const std::string prefix = "/owner/model/resolve/";
    if (!path.starts_with(prefix)) return refuse(401, "RepoNotFound");
    const auto slash = path.find('/', prefix.size());
    const std::string revision = path.substr(prefix.size(), slash - prefix.size());
    const auto commit = commits_.find(revision == "main" ? main_ : revision);
    if (commit == commits_.end()) return refuse(404, "RevisionNotFound");
    response.set_header("X-Repo-Commit", commit->first);
    const auto file = commit->second.find(path.substr(slash + 1));
    if (file == commit->second.end()) return refuse(404, "EntryNotFound");
    response.set_header("ETag", '"' + etag_of(file->second) + '"');
    response.set_content(file->second, "application/octet-stream");
  }

  std::map<std::string, Files> commits_;
  std::string main_;

 public:
  /// Comes last, so that it stops before the members that it uses are gone.
  LocalServer server{[this](const httplib::Request& request, httplib::Response& response) {
    answer(request.path, response);
    tamper(request, response);
  }};
};

/// Replaces a header of a reply.
inline void replace_header(httplib::Response& response, const std::string& name, const std::string& value) {
  response.headers.erase(name);
  response.headers.emplace(name, value);
}

}  // namespace heed::testing
