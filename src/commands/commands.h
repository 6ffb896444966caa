// The commands, with their arguments as plain structs: only command_line.cpp knows the parser.
#pragma once

#include "commands/launches.h"
#include "commands/output.h"

namespace spillway {

struct Inputs;

struct ExplainArguments {
  std::string input;
  Strings targets;
  ExplainOptions options;
  bool summary = false;
  bool compile_time = false;
  std::optional<int> optimisation;
  std::optional<UnrollQuestion> unroll;
  std::optional<std::string> check;
  std::string budgets;
  bool listing_if_possible = false; ///< as `--asm`, but no error without a disassembler
  Limits limits{.seconds = 600, .memory_bytes = uint64_t{8} << 30};
  CompilerOptions compiler;
  OutputOptions output;
};

struct DiffArguments {
  struct Side {
    std::string input;
    Strings flags;
    std::string compiler;
  };
  Side before;
  Side after;
  ExplainArguments both;
};

struct FitArguments {
  std::string source;
  std::string target;
  FitOptions options;
  std::string patch_file;
  std::string binary_file;
  bool apply = false;
  CompilerOptions compiler;
  OutputOptions output;
};

struct CcArguments {
  Strings command;
  FitOptions options;
  bool save_patch = false;
};

/// Ends a command with this status, once all is said: a budget is not met, or a compiler failed.
struct Unmet {
  int status = 1;
};

struct RecordArguments {
  Strings program;
  std::string recording;
  std::string kernel_pattern;
  OutputOptions output;
};

struct ProfileArguments {
  Launches launches;
  ProfileOptions options;
  OutputOptions output;
};

struct TimelineArguments {
  Strings program;
  std::string trace_file;
  OutputOptions output;
};

struct VerifyArguments {
  std::string patch;
  VerifyOptions options;
  OutputOptions output;
};

struct TuneArguments {
  Launches launches;
  std::string from; ///< a patch to search on top of
  std::string patch_file;
  bool apply = false;
  std::string t4_file;
  std::string verify_with;
  VerifyOptions verify;
  TuneOptions options;
  OutputOptions output;
  struct {
    bool wanted = false;
    int shards = 4;
    Strings flags;
  } slurm;
  std::vector<Strings>
      given; ///< each option as it was typed: its long name, and its value if it has one
};

/// The parts of `explain` that `diff` shares. Without `--budgets` there are no entries.
ExplainReport explain_report(const ExplainArguments &arguments, const Inputs &inputs,
                             const Budgets &budgets);
Budgets budgets_of(const ExplainArguments &arguments);

void run_explain(ExplainArguments arguments);
void run_diff(const DiffArguments &arguments);
void run_fit(const FitArguments &arguments);
void run_cc(const CcArguments &arguments);
void run_record(const RecordArguments &arguments);
void run_profile(const ProfileArguments &arguments);
void run_timeline(const TimelineArguments &arguments);
void run_tune(const TuneArguments &arguments);
void tune_on_slurm(const TuneArguments &arguments);
void run_verify(VerifyArguments arguments);
void run_doctor(const OutputOptions &output);

/// The whole program. Returns the exit status.
int run_command_line(Strings arguments);

} // namespace spillway
