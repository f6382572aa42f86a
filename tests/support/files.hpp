#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "heed/io/file.hpp"

namespace heed::testing {

/// A file of `tests/fixtures`.
inline Path fixture(const std::string& name) { return Path(HEED_FIXTURES) / name; }

/// A new, empty folder that is removed with its contents.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string pattern = (std::filesystem::temp_directory_path() / "heed-XXXXXX").string();
    detail::require_io(::mkdtemp(pattern.data()) != nullptr, pattern, "create");
    path_ = pattern;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const Path& path() const { return path_; }
  Path operator/(const std::string& name) const { return path_ / name; }

  /// Writes a file into the folder and gives its path.
  Path with(const std::string& name, std::string_view bytes) const {
    write_file(path_ / name, bytes);
    return path_ / name;
  }

 private:
  Path path_;
};

}  // namespace heed::testing
