#pragma once

// Facts that last from run to run, a line each in a text file.

#include <sys/stat.h>

#include <optional>
#include <sstream>
#include <vector>

#include "terminal.hpp"

namespace chat {

/// The file is only ever added to, so neither a crash nor a second chat can lose a fact that was confirmed.
class Memory {
 public:
  /// A new file is for its owner alone to read.
  explicit Memory(heed::Path path) : path_(std::move(path)) {
    open();
    const heed::detail::File folder = heed::detail::open_file(std::filesystem::absolute(path_).parent_path(), "r");
    ::fsync(::fileno(folder.get()));
    std::istringstream lines(heed::read_file(path_));
    for (std::string line; std::getline(lines, line);) {
      if (std::string fact = printable(line); !fact.empty()) facts_.push_back(std::move(fact));
    }
  }

  /// The fact in a line such as "Remember that I like tea." or "/remember I like tea.", if it is one.
  static std::optional<std::string> fact_in(const std::string& line) {
    for (const std::string_view opening : {"/remember ", "remember that ", "remember: "}) {
      if (line.size() > opening.size() && heed::detail::lowercase(line.substr(0, opening.size())) == opening)
        return line.substr(opening.size());
    }
    return std::nullopt;
  }

  const std::vector<std::string>& facts() const { return facts_; }

  /// The fact is on the disk when this returns.
  void add(const std::string& fact) {
    const heed::detail::File file = open();
    const bool last_is_open = std::fseek(file.get(), -1, SEEK_END) == 0 && std::fgetc(file.get()) != '\n';
    const std::string line = (last_is_open ? "\n" : "") + on_one_line(fact) + '\n';
    const int descriptor = ::fileno(file.get());
    errno = ENOSPC;  // A short write sets none.
    heed::detail::require_io(
        ::write(descriptor, line.data(), line.size()) == std::ssize(line) && ::fsync(descriptor) == 0, path_, "write");
    facts_.push_back(fact);
  }

 private:
  heed::detail::File open() const {
    const int descriptor = ::open(path_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    heed::detail::File file(descriptor < 0 ? nullptr : ::fdopen(descriptor, "a+"));
    heed::detail::require_io(file != nullptr, path_, "write");
    return file;
  }

  heed::Path path_;
  std::vector<std::string> facts_;
};

}  // namespace chat
