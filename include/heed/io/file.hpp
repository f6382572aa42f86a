#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include "heed/core/error.hpp"
#include "heed/core/index.hpp"

namespace heed {

/// Of a file or a folder.
using Path = std::filesystem::path;

namespace detail {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// Turns a failed system call into an error that names the file and the cause.
inline void require_io(bool succeeded, const Path& path, const char* action) {
  if (!succeeded) fail(path.string(), ": cannot ", action, ": ", std::generic_category().message(errno));
}

inline File open_file(const Path& path, const char* mode) {
  File file(std::fopen(path.c_str(), mode));
  require_io(file != nullptr, path, *mode == 'r' ? "read" : "write");
  return file;
}

/// The size in bytes. A pipe or a folder is an error.
inline Index size_of_regular_file(const File& file, const Path& path) {
  struct stat status = {};
  require_io(::fstat(::fileno(file.get()), &status) == 0, path, "read");
  require(S_ISREG(status.st_mode), path.string(), ": this must be a regular file, not a folder or a pipe");
  return status.st_size;
}

/// Visits the rest of an open file, in blocks that are multiples of 8 bytes but for the last.
template <class Visit>
void for_each_block(std::FILE* file, const Path& path, Visit&& visit) {
  char block[1 << 16];
  while (std::feof(file) == 0) {
    const std::size_t count = std::fread(block, 1, sizeof block, file);
    require_io(std::ferror(file) == 0, path, "read");
    visit(std::string_view(block, count));
  }
}

/// The first `size` bytes of a file as memory. If that is `writable`, changes stay in the process.
inline std::shared_ptr<void> map_file(const File& file, const Path& path, Index size, bool writable) {
  void* bytes = ::mmap(nullptr, to_size(size), PROT_READ | (writable ? PROT_WRITE : 0), MAP_PRIVATE | MAP_NORESERVE,
                       ::fileno(file.get()), 0);
  require_io(bytes != MAP_FAILED, path, "map");
  return {bytes, [size](void* start) { ::munmap(start, to_size(size)); }};
}

/// It is no error if there is none.
inline void remove_file(const Path& path) {
  require_io(::unlink(path.c_str()) == 0 || errno == ENOENT, path, "remove");
}

inline void write_bytes(std::FILE* file, std::string_view bytes, const Path& path) {
  constexpr std::size_t most = 1 << 20;
  for (std::size_t start = 0; start < bytes.size(); start += most) {
    const std::string_view part = bytes.substr(start, most);
    require_io(std::fwrite(part.data(), 1, part.size(), file) == part.size(), path, "write");
#ifdef __linux__
    // The disk then works while the next part is copied. A failure shows in `fsync`.
    if (part.size() >= most / 4) ::sync_file_range(::fileno(file), 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
  }
}

/// Lets `write` fill an empty file beside the path, and then gives that file its name.
template <class Write>
void replace_file(const Path& path, Write&& write) {
  const Path partial = path.string() + ".partial";
  try {
    const File file(std::fopen(partial.c_str(), "w+b"));
    require_io(file != nullptr, path, "write");
    write(file.get());
    require_io(std::fflush(file.get()) == 0 && ::fsync(::fileno(file.get())) == 0, path, "write");
    require_io(std::rename(partial.c_str(), path.c_str()) == 0, path, "replace");
  } catch (...) {
    ::unlink(partial.c_str());
    throw;
  }
}

inline bool is_folder(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

inline void create_folder(const Path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  require(!error, path.string(), ": cannot create the folder: ", error.message());
}

}  // namespace detail

/// All the bytes of a file or pipe. More than `most_bytes` are an error.
inline std::string read_file(const Path& path, Index most_bytes = std::numeric_limits<Index>::max()) {
  const detail::File file = detail::open_file(path, "rb");
  std::string bytes;
  detail::for_each_block(file.get(), path, [&](std::string_view block) {
    require(bytes.size() + block.size() <= to_size(most_bytes), path.native(), ": the file must have at most ",
            most_bytes, " bytes, and has more");
    bytes += block;
  });
  return bytes;
}

/// Replaces a file with the pieces, joined. It writes aside and renames, so that after a crash or on a full disk the
/// path holds either its old bytes or all of the new ones.
inline void write_file(const Path& path, std::span<const std::string_view> pieces) {
  detail::replace_file(path, [&](std::FILE* file) {
    for (const std::string_view piece : pieces) detail::write_bytes(file, piece, path);
  });
}

inline void write_file(const Path& path, std::string_view bytes) { write_file(path, std::span(&bytes, 1)); }

}  // namespace heed
