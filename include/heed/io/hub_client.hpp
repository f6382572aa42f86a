#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "heed/core/error.hpp"
#include "heed/io/file.hpp"
#include "heed/io/http.hpp"
#include "heed/io/hub_names.hpp"
#include "heed/io/hub_progress.hpp"
#include "heed/io/hub_settings.hpp"

namespace heed::detail::hub {

/// A file on the hub.
struct RemoteFile {
  std::string name;
  std::string url;
  std::string etag;  ///< Names the file's contents.
  Index size = 0;
};

/// Asks the hub about one model.
class Client {
 public:
  Client(Settings settings, std::string repository)
      : settings_(std::move(settings)), repository_(std::move(repository)) {}

  /// The commit that the revision stands for now. The hub tells it in the reply for any file, even an absent one.
  std::string commit_of(const std::string& revision, std::chrono::seconds longest_wait) const {
    const std::string context = to_text(repository_, ": no such folder exists, revision \"", revision,
                                        "\" is not in the cache ", settings_.cache.string(), ", and ");
    const http::Reply reply = head(url_of(revision, "config.json"), "x-repo-commit", longest_wait, context);
    if (reply.header("x-error-code") != "EntryNotFound") require_success(reply, context);
    std::string commit = reply.header("x-repo-commit");
    require(is_commit(commit), context, settings_.endpoint, " does not answer as a hub does: X-Repo-Commit must be a ",
            "commit hash, got \"", commit, '"');
    if (is_commit(revision)) require_served(reply, revision, context);
    return commit;
  }

  /// A file of the commit, or nothing if it has no such file.
  std::optional<RemoteFile> describe(const std::string& commit, const std::string& file) const {
    const std::string context = to_text(repository_, ": ", file, " is not in the cache, and ");
    const std::string url = url_of(commit, file);
    // For a large file the hub redirects to a store, and puts the file's own size and tag into "linked" headers.
    const http::Reply reply = head(url, "x-linked-size", settings_.reply_time_limit, context);
    const std::string code = reply.header("x-error-code");
    if (reply.status == 404 && (code == "EntryNotFound" || code.empty())) return std::nullopt;  // Mirrors send no code.
    require_success(reply, context);
    require_served(reply, commit, context);

    const auto header = [&](const std::string& linked, const std::string& plain) {
      return reply.header(reply.headers.contains(linked) ? linked : plain);
    };
    std::string etag = header("x-linked-etag", "etag");
    if (etag.starts_with("W/")) etag.erase(0, 2);
    std::erase(etag, '"');
    require(is_plain_name(etag), context, "the hub's ETag must be a plain name, got \"", etag, '"');
    const std::string size_text = header("x-linked-size", "content-length");
    const auto size = http::parse_count(size_text);
    if (!size) fail(context, "the hub must tell its size, got \"", size_text, '"');
    return RemoteFile{file, url, etag, *size};
  }

  /// Makes `partial` the whole file, on disk, or throws. It goes on from the bytes that are there.
  void download(const RemoteFile& remote, const Path& partial) const {
    constexpr int attempts = 3;
    DownloadBar bar(std::cerr, ::isatty(STDERR_FILENO) != 0, remote.name, remote.size);
    std::optional<std::string> problem;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      problem = append_rest(remote, partial, bar);
      if (!problem) return;
    }
    fail(repository_, ": cannot download ", remote.name, ": ", problem.value_or(""));
  }

 private:
  std::string url_of(const std::string& revision, const Path& file) const {
    std::string url = to_text(settings_.endpoint, '/', repository_, "/resolve/", http::escaped(revision));
    for (const Path& segment : file) url += '/' + http::escaped(segment);
    return url;
  }

  http::Reply head(const std::string& url, const char* wanted_header, std::chrono::seconds longest_wait,
                   const std::string& context) const {
    require(!settings_.offline, context, "offline mode is on; turn it off (HF_HUB_OFFLINE) to download");
    return http::Request(url, settings_.identity)
        .head(wanted_header, std::min(longest_wait, settings_.reply_time_limit));
  }

  void require_success(const http::Reply& reply, const std::string& context) const {
    if (reply.outcome != CURLE_OK || reply.status >= 400) fail(context, explain(reply));
  }

  static void require_served(const http::Reply& reply, const std::string& commit, const std::string& context) {
    const std::string served = reply.header("x-repo-commit");
    require(served.empty() || served == commit, context, "the hub must serve commit ", commit, ", got ", served);
  }

  /// What went wrong, and what to do about it.
  std::string explain(const http::Reply& reply) const {
    const std::string& hub = settings_.endpoint;
    if (reply.status < 400) return to_text("the connection to ", hub, " failed: ", reply.failure);
    const std::string answer = to_text(hub, " answered ", reply.status, ": ");
    const std::string code = reply.header("x-error-code");
    const char* log_in = settings_.identity.token.empty() ? "set HF_TOKEN to an access token"
                                                          : "check that your token is valid and may read it";
    if (code == "GatedRepo") {
      return to_text(answer, "the model is gated. Ask for access at ", hub, '/', repository_, ", and ", log_in);
    }
    if (code == "RevisionNotFound") return answer + "the model has no such revision. Check the branch, tag or commit";
    // The hub answers alike for a model that is private and one that does not exist.
    if (reply.status == 401 || reply.status == 403 || reply.status == 404) {
      return to_text(answer, "the model is unknown or private. Check its name; if that is right, ", log_in);
    }
    return answer + "try again later";
  }

  /// One attempt at a download. It tells what went wrong, if anything.
  std::optional<std::string> append_rest(const RemoteFile& remote, const Path& partial, DownloadBar& bar) const {
    const File file = open_file(partial, "abe");
    const auto offset = static_cast<Index>(std::filesystem::file_size(partial));
    Index done = offset;
    const auto append = [&](std::string_view bytes) {
      done += std::ssize(bytes);
      if (done > remote.size) return false;
      write_bytes(file.get(), bytes, partial);
      if (settings_.show_progress) bar.update(done);
      return true;
    };
    const http::Reply reply =
        http::Request(remote.url, settings_.identity).get(offset, settings_.longest_stall, append);
    require_io(std::fflush(file.get()) == 0 && ::fsync(::fileno(file.get())) == 0, partial, "write");

    const bool has_body = reply.status / 100 == 2;
    const bool has_ended = has_body && reply.outcome == CURLE_OK;
    if (has_ended && done == remote.size) return std::nullopt;

    // Bytes are only kept where the rest can follow them. A body of another length is not this file at all.
    const auto announced = http::parse_count(reply.header("content-length"));
    const Index length = has_ended || done > remote.size ? done : offset + announced.value_or(remote.size - offset);
    const bool cannot_resume = reply.outcome == CURLE_RANGE_ERROR || reply.status == 416;
    if (!cannot_resume && (!has_body || length == remote.size)) return explain(reply);
    remove_file(partial);
    return cannot_resume ? "the server cannot resume; try again"
                         : to_text("expected ", remote.size, " bytes, got ", length);
  }

  Settings settings_;
  std::string repository_;
};

}  // namespace heed::detail::hub
