#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "heed/core/error.hpp"
#include "heed/io/file.hpp"
#include "heed/io/hub_cache.hpp"
#include "heed/io/hub_client.hpp"
#include "heed/io/hub_names.hpp"
#include "heed/io/hub_settings.hpp"

namespace heed {
namespace detail::hub {

/// One commit of a model on the hub, whose files pass through the cache.
class Snapshot {
 public:
  Snapshot(const std::string& repository, const std::string& revision, const Settings& settings)
      : client_(settings, repository), cache_(settings.cache, repository), revision_(revision) {
    const auto cached = cache_.commit_of(revision);
    commit_ = cached.value_or("");
    is_confirmed_ = is_commit(revision) && !settings.offline;
    if (commit_ == revision) return;
    try {
      constexpr std::chrono::seconds wait_for_news{2};  // With a copy at hand, a newer one is not worth more.
      commit_ = client_.commit_of(revision, cached ? wait_for_news : settings.reply_time_limit);
      is_confirmed_ = true;
    } catch (const Error&) {
      if (!cached) throw;
    }
  }

  /// Trusts what the cache knows to be absent. Without the hub, the cache is taken to be all that there is.
  std::optional<Path> find(const std::string& file) const {
    if (auto path = cached(file); path || cache_.is_absent(commit_, file)) return path;
    std::optional<RemoteFile> remote;
    try {
      remote = client_.describe(commit_, file);
    } catch (const Error&) {
      if (is_confirmed_) throw;
    }
    if (!remote && is_confirmed_) cache_.note_absent(commit_, file);
    return download(remote);
  }

  /// For a file that is needed: only the hub's own word counts as absence.
  std::optional<Path> insist(const std::string& file) const {
    const auto path = cached(file);
    return path ? path : download(client_.describe(commit_, file));
  }

 private:
  // The revision moves to a new commit with its first file, so that an update that gets nowhere does no harm.
  std::optional<Path> cached(const std::string& file) const {
    auto path = cache_.find(commit_, file);
    if (path) cache_.note_commit(revision_, commit_);
    return path;
  }

  std::optional<Path> download(const std::optional<RemoteFile>& remote) const {
    if (!remote) return std::nullopt;
    cache_.add(commit_, remote->name, remote->etag, [&](const Path& partial) { client_.download(*remote, partial); });
    return cached(remote->name);
  }

  Client client_;
  Cache cache_;
  std::string revision_;
  std::string commit_;
  bool is_confirmed_ = false;  // Whether the hub can be expected to serve the commit.
};

}  // namespace detail::hub

/// The files of a model: those of a local folder, or of one commit on the Hugging Face hub, which are downloaded into
/// the standard cache when they are asked for. Threads may share it.
class ModelFiles {
 public:
  /// Takes a folder if it exists, and otherwise a name on the hub, such as `openai-community/gpt2`.
  ModelFiles(std::string name_or_folder, const HubOptions& options = {}) : name_(std::move(name_or_folder)) {
    std::error_code unreadable;
    if (std::filesystem::is_directory(name_, unreadable)) return;
    require(detail::hub::is_repository_id(name_), '"', name_, "\": no such folder exists, and a model on the hub has ",
            "a name like \"owner/model\"");
    require(detail::hub::is_inner_path(options.revision), name_, ": a revision must be a branch, a tag or a commit, ",
            "got \"", options.revision, '"');
    snapshot_.emplace(name_, options.revision, detail::hub::Settings(options));
  }

  /// The path of a file such as `1_Pooling/config.json`, or nothing if the model has no such file.
  std::optional<Path> find(const std::string& file) const {
    require_inside(file);
    return snapshot_ ? snapshot_->find(file) : detail::hub::existing_file(Path(name_) / file);
  }

  /// The path of a file that the model must have.
  Path get(const std::string& file) const {
    require_inside(file);
    const auto path = snapshot_ ? snapshot_->insist(file) : find(file);
    if (!path) fail(name_, ": the model has no file ", file);
    return *path;
  }

  /// Whether the files are in the hub's cache, where they are named by their contents and never change.
  bool is_cached() const { return snapshot_.has_value(); }

  /// The name or folder, as it was given.
  const std::string& name() const { return name_; }

 private:
  void require_inside(const std::string& file) const {
    require(detail::hub::is_inner_path(file), name_, ": a file's name must lead down from the model's folder, got \"",
            file, '"');
  }

  std::string name_;
  std::optional<detail::hub::Snapshot> snapshot_;  // None for a local folder.
};

}  // namespace heed
