// What build.cpp asks of each compiler.
#pragma once

#include "toolchain/build.h"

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

/// Throws CompileError with the compiler's own message, or CompileStopped.
Exit run_compiler(Command command, const Unit &unit, const Target &target, const Places &places,
                  const Limits &limits);
/// What a program of a compiler's does, with its name: "assembler (ptxas)".
std::string stage_of(const std::string &program);

Invocation invoke(const Unit &unit, const Target &target, Output output, const Places &places);
Invocation invoke_nvcc(const Unit &unit, const Target &target, Output output, const Places &places);
Invocation invoke_clang(const Unit &unit, const Target &target, Output output,
                        const Places &places);

/// Clang, to make a code object or PTX of LLVM IR as it stands.
Strings code_generator_arguments(const Unit &unit, const Build &original);

/// The options that select a language, a target and the vendor's headers in Clang.
Strings clang_language_arguments(const Unit &unit, const Target &target);

} // namespace spillway
