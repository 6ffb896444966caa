#include "support/process.h"

#include "support/clock.h"
#include "support/error.h"
#include "support/interrupt.h"
#include "support/process_watch.h"

#include <llvm/ADT/ScopeExit.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <utility>

namespace spillway {
namespace {

constexpr int poll_milliseconds = 50;
/// Enough to put a runner first. At the lowest priority, any other work on the machine would starve
/// a compile until its time limit.
constexpr int niceness_added = 5;

struct Streams {
  int input;
  int output;
  int error;
  /// A group of its own lets a whole compiler pipeline be killed, but takes the terminal away.
  bool own_group = true;
};

std::vector<char *> pointers_to(Strings &strings) {
  std::vector<char *> pointers;
  for (std::string &text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Strings environment_for(const Command &command) {
  Strings all;
  for (char **entry = environ; *entry != nullptr; ++entry)
    if (!command.environment.contains(std::string(*entry, std::strcspn(*entry, "="))))
      all.emplace_back(*entry);
  for (const auto &[name, value] : command.environment)
    all.push_back(fmt::format("{}={}", name, value));
  return all;
}

int spawn(const Command &command, const Streams &streams) {
  check_interrupt();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (streams.input < 0)
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  else
    posix_spawn_file_actions_adddup2(&actions, streams.input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, streams.output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, streams.error, STDERR_FILENO);
  if (!command.directory.empty())
    posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (streams.own_group) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  Strings arguments = command.arguments;
  Strings variables = environment_for(command);
  int pid = 0;
  const int error = posix_spawnp(&pid, arguments.at(0).c_str(), &actions, &attributes,
                                 pointers_to(arguments).data(), pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw InputError("cannot run {}: {}", arguments[0], std::strerror(error));
  if (command.low_priority)
    setpriority(PRIO_PGRP, pid, getpriority(PRIO_PROCESS, 0) + niceness_added);
  return pid;
}

Exit reap(int pid) {
  int status = 0;
  waitpid(pid, &status, 0);
  return exit_from(status);
}

/// A driver may start its compilers in groups of their own.
Exit kill_group(int pid) {
  const std::vector<int> family = family_of(pid);
  kill(-pid, SIGKILL);
  for (const int member : family) kill(member, SIGKILL);
  return reap(pid);
}

/// For a program that shares Spillway's group. It gets a moment to remove its own files.
void stop_family(int pid) {
  constexpr double grace_seconds = 2;
  const std::vector<int> family = family_of(pid);
  for (const int member : family) kill(member, SIGTERM);
  siginfo_t ended{};
  for (const Stopwatch watch; ended.si_pid == 0 && watch.seconds() < grace_seconds;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(poll_milliseconds));
    waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT);
  }
  for (const int member : family) kill(member, SIGKILL);
  reap(pid);
}

enum class Read { line, closed, timed_out };

/// Appends to `text` until the other end closes or, with `one_line`, ends a line.
Read read_from(int descriptor, std::string &text, double timeout_seconds, bool one_line) {
  std::array<char, 65536> buffer{};
  for (const Stopwatch watch; watch.seconds() < timeout_seconds;) {
    check_interrupt();
    pollfd wanted{.fd = descriptor, .events = POLLIN};
    if (poll(&wanted, 1, std::min<double>(poll_milliseconds, 1000 * timeout_seconds)) <= 0)
      continue;
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count <= 0) return Read::closed;
    text.append(buffer.data(), count);
    if (one_line && text.ends_with('\n')) return Read::line;
  }
  return Read::timed_out;
}

} // namespace

Exit exit_from(int wait_status) {
  if (WIFSIGNALED(wait_status)) return {.signal = WTERMSIG(wait_status)};
  return {.status = WEXITSTATUS(wait_status)};
}

std::string Exit::describe() const {
  if (timed_out) return "did not finish in time";
  if (out_of_memory) return "took too much memory";
  if (signal == 0) return fmt::format("exited with status {}", status);
  const char *name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("was killed by SIG{}", name) : "was killed";
}

Exit run(const Command &command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("no pipe: {}", std::strerror(errno));
  const llvm::scope_exit close_reader([&] { close(ends[0]); });
  const int pid = [&] {
    const llvm::scope_exit close_writer([&] { close(ends[1]); });
    return spawn(command, {.input = -1, .output = ends[1], .error = ends[1]});
  }();
  llvm::scope_exit stop([&] { kill_group(pid); });
  const double interval = command.watched ? 0.01 : 0.1;
  Exit exit;
  ProcessWatch watch(pid);
  for (const Stopwatch clock;
       exit.ok() && read_from(ends[0], exit.output, interval, false) != Read::closed;) {
    const uint64_t limit = command.memory_limit_bytes;
    const uint64_t resident = command.watched || limit > 0 ? watch.sample(clock.seconds()) : 0;
    exit.out_of_memory = limit > 0 && resident > limit;
    exit.timed_out = clock.seconds() >= command.timeout_seconds || command.stop.stop_requested();
  }
  exit.programs = watch.programs();
  exit.last_program = watch.current();
  if (!exit.ok()) return exit;
  stop.release();
  const Exit ended = reap(pid);
  exit.status = ended.status;
  exit.signal = ended.signal;
  return exit;
}

void become(Strings command) {
  execvp(command.at(0).c_str(), pointers_to(command).data());
  throw MissingTool("the compiler {} could not be run: {}", command[0], std::strerror(errno));
}

Exit run_in_foreground(const Command &command, int output_descriptor) {
  const int pid = spawn(command, {STDIN_FILENO, output_descriptor, STDERR_FILENO, false});
  llvm::scope_exit stop([&] { stop_family(pid); });
  pollfd ending{static_cast<int>(syscall(SYS_pidfd_open, pid, 0)), POLLIN}; // its end is timed
  const llvm::scope_exit close_it([&] { close(ending.fd); });
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    check_interrupt();
    poll(&ending, 1, poll_milliseconds);
  }
  stop.release();
  check_interrupt();
  return exit_from(status);
}

/// LD_PRELOAD ends a path at a space, and LD_LIBRARY_PATH does not.
void preload(fs::path library, std::map<std::string, std::string> &variables) {
  if (library.string().find(' ') != std::string::npos) {
    std::string &folders =
        variables.try_emplace("LD_LIBRARY_PATH", environment("LD_LIBRARY_PATH").value_or(""))
            .first->second;
    folders += (folders.empty() ? "" : ":") + library.parent_path().string();
    library = library.filename();
  }
  variables["LD_PRELOAD"] = library.string() + " " + environment("LD_PRELOAD").value_or("");
}

void allow_preloading_under_asan(std::map<std::string, std::string> &variables) {
  variables["ASAN_OPTIONS"] =
      "verify_asan_link_order=0:" + environment("ASAN_OPTIONS").value_or("");
}

Conversation::Conversation(const Command &command) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Error("no socket: {}", std::strerror(errno));
  llvm::scope_exit close_ours([&] { close(ends[0]); });
  const int log = open((scratch_ / "log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  const int discard = open("/dev/null", O_WRONLY | O_CLOEXEC); // kernels may print without end
  const llvm::scope_exit close_theirs([&] {
    for (int descriptor : {ends[1], log, discard}) close(descriptor);
  });
  pid_ = spawn(command, {.input = ends[1], .output = discard, .error = log});
  socket_ = ends[0];
  close_ours.release();
}

Conversation::~Conversation() {
  if (pid_ > 0) kill_group(pid_);
  close(socket_);
}

std::optional<std::string> Conversation::ask(std::string_view line, double timeout_seconds) {
  const std::string request = fmt::format("{}\n", line);
  if (send(socket_, request.data(), request.size(), MSG_NOSIGNAL) < 0) return std::nullopt;
  std::string reply;
  const Read result = read_from(socket_, reply, timeout_seconds, true);
  timed_out_ = result == Read::timed_out;
  if (result != Read::line) return std::nullopt;
  return reply;
}

Exit Conversation::end() {
  Exit exit = kill_group(std::exchange(pid_, -1));
  exit.timed_out = timed_out_;
  exit.output = read_file(scratch_ / "log");
  return exit;
}

} // namespace spillway
