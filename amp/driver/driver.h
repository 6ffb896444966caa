// spillway-amp++: runs Clang several times for each source file, and joins what it makes.
#pragma once

#include "support/process.h"
#include "target/target.h"

namespace spillway::amp {

int run_driver(const Strings &arguments);

struct Input {
  Strings words; ///< a file, or an option that the linker takes in this place
  bool is_amp = false;
};

struct Arguments {
  enum Goal { other, syntax, assembly, object, program };
  Goal goal = program;
  std::vector<Input> inputs;
  Strings options;   ///< Clang's own, but for the goal, the output and the inputs
  Strings host_only; ///< those that write side files, or that kernels cannot take
  Strings machine;   ///< `-march` and its like, which the CPU's kernels follow
  Strings whole;     ///< all that is Clang's
  fs::path output;

  std::vector<Target> targets;
  int device_level = 3;
  int max_registers = 0;
  bool checks_bounds = true;
  bool allows_divergent_barriers = false;
  bool debug_info = false;
  bool line_tables = false;
  bool silent = false;
  bool wants_help = false;

  // For Spillway's other commands, which read one target's code.
  bool device_only = false;
  bool emit_llvm = false;
  Strings back_end_options;
  std::string ptx_target; ///< where ptxas must start from the PTX of an older architecture
};

Arguments read_arguments(const Strings &words);

/// A compiler failed, and has said why.
struct Failed {
  int status;
};

/// Makes the arguments' goal of one source file.
void compile(const Arguments &arguments, const fs::path &source, const fs::path &output);

/// Runs Clang's front end, and again while its errors are ones that Visual C++ would not give.
Exit run_with_repairs(Strings command, const fs::path &log);

/// Runs a tool that is not expected to fail, and passes on what it prints.
void must_run(const Strings &command);

/// One target's code, in files.
struct GpuCode {
  Target target;
  fs::path ptx;
  fs::path binary;
  fs::path unaligned_ptx; ///< if the others assume that elements are aligned
};

/// An assembly file that embeds the code, and defines `symbol` as its list of `Image`s.
std::string images_assembly(const std::string &symbol, const std::vector<GpuCode> &code,
                            const TempDir &scratch);

/// The same PTX, in which no store truncates a floating-point register.
std::string with_narrow_stores(std::string_view ptx);

/// Puts each line of source, as a comment, above the instructions that come from it.
std::string with_source_lines(std::string_view assembly, std::string_view comment);

} // namespace spillway::amp
