// Child processes, started from an argument list and never through a shell.
#pragma once

#include "support/files.h"
#include "support/text.h"

#include <limits>
#include <map>
#include <stop_token>

namespace spillway {

struct Command {
  Strings arguments;
  fs::path directory;
  std::map<std::string, std::string> environment; ///< added to our own
  double timeout_seconds = std::numeric_limits<double>::infinity();
  bool low_priority = false;
  uint64_t memory_limit_bytes = 0; ///< over it and all that it starts; 0 for none
  bool watched = false;            ///< fills in `Exit::programs`
  std::stop_token stop;            ///< ends it as the timeout does
};

/// What a program, or a stage of one, took.
struct Cost {
  std::string name;
  double seconds = 0;
  uint64_t peak_bytes = 0;
};

struct Exit {
  int status = 0;
  int signal = 0;
  bool timed_out = false;
  std::string output; ///< standard output and standard error together
  bool out_of_memory = false;
  std::vector<Cost> programs;
  std::string last_program; ///< the one that was at work when it was stopped

  bool ok() const { return status == 0 && signal == 0 && !timed_out && !out_of_memory; }
  /// "exited with status 1", "was killed by SIGSEGV" or "did not finish in time".
  std::string describe() const;
};

Exit exit_from(int wait_status);

/// Runs a tool to its end and collects what it prints.
Exit run(const Command &command);

/// Runs the user's program on our terminal, with its standard output sent to `output_descriptor`.
Exit run_in_foreground(const Command &command, int output_descriptor);

/// Has a child and all that it starts load a library, by adding to the variables that it is given.
void preload(fs::path library, std::map<std::string, std::string> &variables);
/// Or a program that was built with AddressSanitizer would refuse to start behind such a library.
void allow_preloading_under_asan(std::map<std::string, std::string> &variables);

/// Replaces this process with a compiler. Throws MissingTool if it cannot.
[[noreturn]] void become(Strings command);

/// A child that answers lines with lines, on a socket that is its standard input.
/// It is killed, with all that it started, when this object goes.
class Conversation {
public:
  explicit Conversation(const Command &command);
  Conversation(const Conversation &) = delete;
  Conversation &operator=(const Conversation &) = delete;
  ~Conversation();

  /// The reply, or nothing if the child died or was too slow: `end` then tells which.
  std::optional<std::string> ask(std::string_view line, double timeout_seconds);
  Exit end();

private:
  TempDir scratch_;
  int socket_ = -1;
  int pid_ = -1;
  bool timed_out_ = false;
};

} // namespace spillway
