#pragma once

#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>

#include "heed/core/error.hpp"
#include "heed/core/function_ref.hpp"
#include "heed/io/file.hpp"
#include "heed/io/hub_names.hpp"

namespace heed::detail::hub {

/// The path, if a file is there or a link leads from there to one.
inline std::optional<Path> existing_file(const Path& path) {
  std::error_code unreadable;
  return std::filesystem::is_regular_file(path, unreadable) ? std::optional(path) : std::nullopt;
}

/// One model's part of the Hugging Face cache, laid out as `huggingface_hub` does it:
///
///     models--OWNER--NAME/blobs/ETAG             a file's bytes, shared between commits
///                        /snapshots/COMMIT/FILE  a relative link to a blob
///                        /.no_exist/COMMIT/FILE  an empty file: the commit has no such file
///                        /refs/REVISION          the commit that a branch or tag had when last seen
///     .locks/models--OWNER--NAME/ETAG.lock       held while a blob is written
class Cache {
 public:
  Cache(const Path& root, std::string repository) {
    if (const auto slash = repository.find('/'); slash != repository.npos) repository.replace(slash, 1, "--");
    folder_ = root / ("models--" + repository);
    locks_ = root / ".locks" / folder_.filename();
  }

  /// The commit that the revision stood for, if some of its files are here.
  std::optional<std::string> commit_of(const std::string& revision) const {
    const auto ref = existing_file(folder_ / "refs" / revision);
    std::string commit = ref && !is_commit(revision) ? read_file(*ref) : revision;
    std::error_code unreadable;
    if (!is_commit(commit) || !std::filesystem::is_directory(snapshot(commit), unreadable)) return std::nullopt;
    return commit;
  }

  std::optional<Path> find(const std::string& commit, const std::string& file) const {
    return existing_file(snapshot(commit) / file);
  }

  bool is_absent(const std::string& commit, const std::string& file) const {
    return existing_file(absence(commit, file)).has_value();
  }

  void note_commit(const std::string& revision, const std::string& commit) const {
    if (commit_of(revision) != commit) note(folder_ / "refs" / revision, commit);
  }

  void note_absent(const std::string& commit, const std::string& file) const { note(absence(commit, file), ""); }

  /// Adds a file to a snapshot. Unless its blob is here, `complete` must fill a file that may hold the first bytes
  /// already, or throw. The blob only gets its name after that.
  void add(const std::string& commit, const std::string& file, const std::string& etag,
           FunctionRef<void(const Path&)> complete) const {
    const File held = lock(etag);
    const Path blob = with_folders(folder_ / "blobs" / etag);
    if (!existing_file(blob)) {
      const Path partial = blob.string() + ".incomplete";
      complete(partial);
      require_io(std::rename(partial.c_str(), blob.c_str()) == 0, blob, "write");
    }
    const Path link = with_folders(snapshot(commit) / file);
    if (!existing_file(link)) {
      ::unlink(link.c_str());  // It may be left from a blob that was deleted.
      require_io(::symlink(blob.lexically_relative(link.parent_path()).c_str(), link.c_str()) == 0, link, "link");
    }
  }

 private:
  Path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
  Path absence(const std::string& commit, const std::string& file) const {
    return folder_ / ".no_exist" / commit / file;
  }

  /// The path, once the folders above it exist.
  static Path with_folders(const Path& path) {
    create_folder(path.parent_path());
    return path;
  }

  /// Waits for other threads and processes. The lock ends with the open file, so a killed process frees it.
  File lock(const std::string& name) const {
    const Path path = with_folders(locks_ / (name + ".lock"));
    File file = open_file(path, "ae");
    while (::flock(::fileno(file.get()), LOCK_EX) != 0) require_io(errno == EINTR, path, "lock");
    return file;
  }

  void note(const Path& path, const std::string& text) const {
    try {
      const File held = lock("notes");
      write_file(with_folders(path), text);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a cache that is read-only must still serve its files.
    }
  }

  Path folder_;
  Path locks_;
};

}  // namespace heed::detail::hub
