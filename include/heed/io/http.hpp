#pragma once

#include <curl/curl.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <chrono>
#include <exception>
#include <locale>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "heed/core/error.hpp"
#include "heed/core/function_ref.hpp"
#include "heed/core/index.hpp"

static_assert(CURL_AT_LEAST_VERSION(7, 87, 0), "heed's hub client needs libcurl 7.87 or later");

namespace heed::detail::http {

/// The text as a whole number that is not negative, if it is one.
inline std::optional<Index> parse_count(std::string_view text) {
  Index count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 0) return std::nullopt;
  return count;
}

/// The text as one segment of a URL's path.
inline std::string escaped(const std::string& text) {
  const std::unique_ptr<char, decltype(&curl_free)> segment(curl_easy_escape(nullptr, text.c_str(), 0), curl_free);
  require(segment != nullptr, "http: cannot escape \"", text, '"');
  return segment.get();
}

/// Who asks, and whom they trust. Empty means no token, and the system's certificates.
struct Identity {
  std::string token;
  std::string certificate_file;
  std::string certificate_folder;
};

/// The last reply in a chain of redirects.
struct Reply {
  long status = 0;                             ///< 0 if none came.
  std::map<std::string, std::string> headers;  ///< By their names in lower case.
  CURLcode outcome = CURLE_OK;                 ///< Whether the transfer ran to its end.
  std::string failure;                         ///< Why not, in words.

  /// A header's value, or nothing.
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

/// One request over HTTP or HTTPS. libcurl follows the redirects, and keeps the token from any other scheme, host or
/// port than the first.
class Request {
 public:
  /// Takes the next bytes of a body, and tells whether to go on.
  using Receiver = FunctionRef<bool(std::string_view)>;

  Request(const std::string& url, const Identity& identity) {
    require(curl_ != nullptr, "http: cannot start libcurl");
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_CONNECTTIMEOUT, 10L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // Or a name server that is silent would outlast the time limit.
    set(CURLOPT_USERAGENT, "heed");
    set(CURLOPT_ERRORBUFFER, failure_);
    if (!identity.certificate_file.empty()) set(CURLOPT_CAINFO, identity.certificate_file.c_str());
    if (!identity.certificate_folder.empty()) set(CURLOPT_CAPATH, identity.certificate_folder.c_str());
    if (!identity.token.empty()) {
      authorization_.reset(curl_slist_append(nullptr, ("Authorization: Bearer " + identity.token).c_str()));
      set(CURLOPT_HTTPHEADER, authorization_.get());
    }
  }
  Request(const Request&) = delete;

  /// Asks for headers alone. It stops at a redirect that already has the wanted one.
  Reply head(const char* wanted_header, std::chrono::seconds time_limit) && {
    wanted_header_ = wanted_header;
    set(CURLOPT_NOBODY, 1L);
    set(CURLOPT_TIMEOUT, static_cast<long>(time_limit.count()));
    set(CURLOPT_HEADERFUNCTION, on_header);
    set(CURLOPT_HEADERDATA, this);
    const CURLcode outcome = curl_easy_perform(curl_.get());
    return reply(has_wanted_header() && outcome == CURLE_WRITE_ERROR ? CURLE_OK : outcome);
  }

  /// Hands the body to `receive`, from byte `offset` on. An error page is not handed over.
  Reply get(Index offset, std::chrono::seconds longest_stall, Receiver receive) && {
    receive_ = receive;
    set(CURLOPT_RESUME_FROM_LARGE, curl_off_t{offset});
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(longest_stall.count()));
    set(CURLOPT_WRITEFUNCTION, on_body);
    set(CURLOPT_WRITEDATA, this);
    const CURLcode outcome = curl_easy_perform(curl_.get());
    if (thrown_) std::rethrow_exception(thrown_);
    return reply(outcome);
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode outcome = curl_easy_setopt(curl_.get(), option, value);
    require(outcome == CURLE_OK, "http: libcurl refuses option ", option, ": ", curl_easy_strerror(outcome));
  }

  long status() const {
    long status = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    return status;
  }

  bool has_wanted_header() const {
    curl_header* header = nullptr;
    return curl_easy_header(curl_.get(), wanted_header_, 0, CURLH_HEADER, -1, &header) == CURLHE_OK;
  }

  static std::size_t on_header(char* line, std::size_t, std::size_t size, void* self) {
    const bool ends_headers = size > 0 && (*line == '\r' || *line == '\n');
    return ends_headers && static_cast<Request*>(self)->has_wanted_header() ? 0 : size;
  }

  static std::size_t on_body(char* bytes, std::size_t, std::size_t size, void* self) {
    Request& request = *static_cast<Request*>(self);
    try {
      return request.status() / 100 == 2 && request.receive_({bytes, size}) ? size : 0;
    } catch (...) {  // An exception must not unwind through C.
      request.thrown_ = std::current_exception();
      return 0;
    }
  }

  Reply reply(CURLcode outcome) const {
    Reply reply{status(), {}, outcome, *failure_ != '\0' ? failure_ : curl_easy_strerror(outcome)};
    for (curl_header* header = nullptr; (header = curl_easy_nextheader(curl_.get(), CURLH_HEADER, -1, header));) {
      std::string name = header->name;
      std::ranges::transform(name, name.begin(),
                             [](char letter) { return std::tolower(letter, std::locale::classic()); });
      reply.headers[name] = header->value;
    }
    return reply;
  }

  char failure_[CURL_ERROR_SIZE] = {};
  const char* wanted_header_ = nullptr;
  Receiver receive_;
  std::exception_ptr thrown_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> authorization_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace heed::detail::http
