#pragma once

// A program that is spoken to in lines, and never waited for without a limit.

#include <spawn.h>
#include <sys/wait.h>

#include <chrono>
#include <thread>
#include <utility>

#include "terminal.hpp"

namespace chat {

class ChildProcess {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t most_line_bytes = std::size_t{16} << 20;

  /// The shell runs the command in a session of its own, out of the reach of Ctrl-C and without the terminal.
  explicit ChildProcess(const std::string& command) {
    const Descriptor its_input = input_.open_pipe(1), its_output = output_.open_pipe(0), its_log = log_.open_pipe(0);
    posix_spawn_file_actions_t files;
    ::posix_spawn_file_actions_init(&files);
    ::posix_spawn_file_actions_adddup2(&files, its_input.number, STDIN_FILENO);
    ::posix_spawn_file_actions_adddup2(&files, its_output.number, STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&files, its_log.number, STDERR_FILENO);
    posix_spawnattr_t settings;
    ::posix_spawnattr_init(&settings);
    sigset_t all;
    ::sigfillset(&all);
    ::posix_spawnattr_setsigdefault(&settings, &all);
    ::posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    const char* const arguments[] = {"sh", "-c", command.c_str(), nullptr};
    errno = ::posix_spawn(&id_, "/bin/sh", &files, &settings, const_cast<char* const*>(arguments), environ);
    const bool started = errno == 0;
    ::posix_spawn_file_actions_destroy(&files);
    ::posix_spawnattr_destroy(&settings);
    heed::detail::require_io(started, command, "start");
  }

  ChildProcess(const ChildProcess&) = delete;

  /// Ends its input, then asks it to stop, then makes it, along with whatever it started.
  ~ChildProcess() {
    exchange(0);
    input_.close();
    for (const int signal : {SIGTERM, SIGKILL}) {
      const auto deadline = Clock::now() + std::chrono::milliseconds(500);
      while (!has_ended() && Clock::now() < deadline) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      ::kill(-id_, signal);
    }
    ::waitpid(id_, nullptr, 0);
  }

  /// The line goes out while `receive` waits.
  void send(const std::string& line) {
    heed::require(unsent_.size() <= most_line_bytes, "it does not read its input");
    unsent_.append(line).append("\n");
    log_end_.clear();
  }

  /// The next line of its output. An end of that, the deadline and Ctrl-C are errors.
  std::string receive(Clock::time_point deadline) {
    for (std::size_t searched = 0;; exchange(50)) {
      heed::require(!interrupted, "the wait for it was interrupted");
      heed::require(Clock::now() < deadline, "it did not answer in time", last_words());
      const std::size_t end = received_.find('\n', searched);
      if (end != std::string::npos) {
        std::string line = received_.substr(0, end);
        received_.erase(0, end + 1);
        return line;
      }
      searched = received_.size();
      heed::require(searched <= most_line_bytes, "a line of its output must have at most ", most_line_bytes, " bytes");
      if (output_.number >= 0) continue;
      exchange(50);  // Its last words may still be on their way.
      heed::fail("it ended", last_words());
    }
  }

 private:
  struct Descriptor {
    int number = -1;

    explicit Descriptor(int open = -1) : number(open) {}
    Descriptor(const Descriptor&) = delete;
    ~Descriptor() { close(); }

    void close() {
      if (number >= 0) ::close(std::exchange(number, -1));
    }

    /// Becomes one end of a new pipe, which never blocks, and gives the other.
    Descriptor open_pipe(int own_end) {
      int ends[2];
      heed::detail::require_io(::pipe2(ends, O_CLOEXEC) == 0, "a pipe", "create");
      number = ends[own_end];
      ::fcntl(number, F_SETFL, O_NONBLOCK);
      return Descriptor(ends[1 - own_end]);
    }

    void read_into(std::string& text) {
      char block[1 << 14];
      const ssize_t count = ::read(number, block, sizeof block);
      if (count > 0) text.append(block, static_cast<std::size_t>(count));
      if (count == 0) close();
    }
  };

  /// Moves bytes through all three pipes, so that a full one never holds the child up. SIGPIPE must be ignored.
  void exchange(int milliseconds) {
    pollfd pipes[] = {
        {unsent_.empty() ? -1 : input_.number, POLLOUT, 0}, {output_.number, POLLIN, 0}, {log_.number, POLLIN, 0}};
    if (::poll(pipes, 3, milliseconds) <= 0) return;
    if (pipes[0].revents != 0) {
      const ssize_t count = ::write(input_.number, unsent_.data(), unsent_.size());
      if (count >= 0) unsent_.erase(0, static_cast<std::size_t>(count));
      if (count < 0 && errno == EPIPE) input_.close();
    }
    if (pipes[1].revents != 0) output_.read_into(received_);
    if (pipes[2].revents != 0) log_.read_into(log_end_);
    constexpr std::size_t kept = 300;
    if (log_end_.size() > kept) log_end_.erase(0, log_end_.size() - kept);
  }

  /// It stays a zombie, so that its id cannot pass to another process before the last signal.
  bool has_ended() const {
    siginfo_t news{};
    return ::waitid(P_PID, static_cast<id_t>(id_), &news, WEXITED | WNOHANG | WNOWAIT) != 0 || news.si_pid != 0;
  }

  std::string last_words() const { return log_end_.empty() ? "" : "; its stderr ends: " + log_end_; }

  Descriptor input_, output_, log_;
  pid_t id_ = 0;
  std::string unsent_, received_, log_end_;
};

}  // namespace chat
