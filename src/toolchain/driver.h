// What build.cpp asks of each compiler.
#pragma once

#include "toolchain/compile_time.h"

namespace spillway {

/// `ir` is PTX for NVIDIA. `llvm_ir` is for Clang alone.
enum class Output { device_binary, ir, object, llvm_ir };

/// Where a compiler must leave things. `folder` is empty, private and has a harmless name.
struct Places {
  fs::path folder;

  fs::path output() const { return folder / "output"; }
  fs::path dependencies() const { return folder / "dependencies"; }
  fs::path remarks() const { return folder / "remarks"; }
};

struct Invocation {
  Command command;
  /// Set when the IR is left behind as well, so that no second compile is needed for it.
  std::optional<fs::path> kept_ir;
  Strings notes;
  /// The further options that make the compiler say how it unrolled each loop.
  Strings for_remarks;
};

/// The program that compiles a unit. Throws MissingTool.
fs::path compiler_of(const Unit &unit);

/// The Clang that takes a unit's LLVM IR.
fs::path code_generator_of(const Unit &unit);

/// Throws CompileError with the compiler's own message, or CompileStopped.
Exit run_compiler(Command command, const Unit &unit, const Target &target, const Places &places,
                  const Limits &limits);
/// The same, with what it took.
Cost time_compiler(std::string name, Command command, const Unit &unit, const Target &target,
                   const Places &places, const Limits &limits);
/// What a program of a compiler's does, with its name: "assembler (ptxas)".
std::string stage_of(const std::string &program);

Invocation invoke(const Unit &unit, const Target &target, Output output, const Places &places);
Invocation invoke_nvcc(const Unit &unit, const Target &target, Output output, const Places &places);
Invocation invoke_nvrtc(const Unit &unit, const Target &target, const Places &places);
Invocation invoke_amp(const Unit &unit, const Target &target, Output output, const Places &places);
Invocation invoke_clang(const Unit &unit, const Target &target, Output output,
                        const Places &places);

/// Clang, to make a code object or PTX of LLVM IR as it stands.
Strings code_generator_arguments(const Unit &unit, const Build &original);

Strings clang_dependency_arguments(const Places &places);
Strings clang_remark_arguments(const Places &places);
/// For an option such as `-Xclang`, which passes one word on to another tool.
Strings each_after(const char *option, const Strings &words);

/// Clang's `--target` for an AMD chip.
std::string triple_option(const Target &target);
/// The options that select a language, a target and the vendor's headers in Clang.
Strings clang_language_arguments(const Unit &unit, const Target &target);

/// Why LLVM's R600 back end failed, from its message.
std::string cause_of_r600_failure(const std::string &message);

/// For a compiler that is handed a file which includes the source.
std::string include_directive(const fs::path &file);
std::string macro_directive(const std::string &option);

/// One option for each macro. nvcc reads `-DA=1,B=2` as two, and `-DA=1\,2` as one with a comma.
Strings nvcc_macros(const Strings &options);

/// Whether the last level among the unit's options is `-O0`.
bool is_unoptimised(const Unit &unit);
/// The unit's other options, for a compiler that takes no such level.
Strings without_levels(const Unit &unit);

// The rows of toolchain.cpp.
decltype(build) build_device_binary, build_for_vliw, build_with_ocloc, build_shader;
decltype(time_compile) time_nvidia, time_clang, time_amp, time_ocloc, time_shader;

} // namespace spillway
