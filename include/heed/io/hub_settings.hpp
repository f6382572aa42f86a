#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <initializer_list>
#include <string>

#include "heed/core/error.hpp"
#include "heed/io/file.hpp"
#include "heed/io/http.hpp"

namespace heed {

/// How a model is fetched from the hub. The environment sets the rest, as for Python's `huggingface_hub`.
struct HubOptions {
  std::string revision = "main";  ///< A branch, a tag or a whole commit hash.
  bool show_progress = false;     ///< Reports downloads on stderr.
  bool offline = false;           ///< Uses the cache alone.
  std::string token{};            ///< An access token, in place of the environment's.
};

namespace detail::hub {

/// The first of the environment variables that is set and not empty.
inline std::string variable(std::initializer_list<const char*> names, const std::string& otherwise = "") {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return otherwise;
}

inline bool flag_variable(std::initializer_list<const char*> names) {
  const std::string value = variable(names);
  return std::ranges::any_of(std::initializer_list{"1", "on", "yes", "true"},
                             [&](const char* yes) { return curl_strequal(value.c_str(), yes) != 0; });
}

/// A path, in which `~` stands for the home folder.
inline Path path_variable(std::initializer_list<const char*> names, const Path& otherwise) {
  const std::string path = variable(names, otherwise);
  return path == "~" || path.starts_with("~/") ? variable({"HOME"}, ".") + path.substr(1) : path;
}

/// A time limit. It is cut to a day, since libcurl refuses the huge numbers that people write for "never".
inline std::chrono::seconds seconds_variable(const char* name) {
  constexpr Index usual = 10, day = 86'400;
  const std::string text = variable({name}, "0");
  const auto seconds = http::parse_count(text);
  if (!seconds) fail(name, ": must be a whole number of seconds, got \"", text, '"');
  return std::chrono::seconds(*seconds == 0 ? usual : std::min(*seconds, day));
}

inline Path home_folder() {
  return path_variable({"HF_HOME"}, path_variable({"XDG_CACHE_HOME"}, "~/.cache") / "huggingface");
}

/// The token of the environment, or the one that `hf auth login` stored.
inline std::string implicit_token() {
  if (flag_variable({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) return "";
  const std::string token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  const Path file = path_variable({"HF_TOKEN_PATH"}, home_folder() / "token");
  return token.empty() && ::access(file.c_str(), R_OK) == 0 ? read_file(file) : token;
}

/// The options and the environment, taken together.
struct Settings {
  std::string endpoint = variable({"HF_ENDPOINT"}, "https://huggingface.co");
  Path cache = path_variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home_folder() / "hub");
  std::chrono::seconds reply_time_limit = seconds_variable("HF_HUB_ETAG_TIMEOUT");
  std::chrono::seconds longest_stall = seconds_variable("HF_HUB_DOWNLOAD_TIMEOUT");
  bool offline;
  bool show_progress;
  http::Identity identity;

  explicit Settings(const HubOptions& options)
      : offline(options.offline || flag_variable({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"})),
        show_progress(options.show_progress && !flag_variable({"HF_HUB_DISABLE_PROGRESS_BARS"})),
        identity{.token = options.token.empty() ? implicit_token() : options.token,
                 .certificate_file = variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}),
                 .certificate_folder = variable({"SSL_CERT_DIR"})} {
    while (endpoint.ends_with('/')) endpoint.pop_back();
    std::erase_if(identity.token, [](unsigned char c) { return c <= ' '; });  // A line break would start a new header.
  }
};

}  // namespace detail::hub
}  // namespace heed
