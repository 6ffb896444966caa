// Compiles a unit with the user's own compiler. Only options that leave the code unchanged are
// added.
#pragma once

#include "machine/binary.h"
#include "machine/disassembly.h"
#include "toolchain/flags.h"

#include <limits>

namespace spillway {

struct BuildOptions {
  /// Compile as if these files held this text. The files themselves are not touched.
  FileTexts edited;
  /// The `inputs` of the unedited build; needed with `edited`.
  std::vector<fs::path> original_inputs;
  bool with_ir = false;
  bool low_priority = false;
  double timeout_seconds = std::numeric_limits<double>::infinity();
};

struct Build {
  Target target;
  std::string bytes; ///< the cubin or code object
  Binary binary;
  std::string ir;               ///< PTX or LLVM IR, if asked for
  std::vector<fs::path> inputs; ///< the files that were read, as the compiler spelled them
  Strings notes;
};

/// Throws CompileError with the compiler's own message.
Build build(const Unit &unit, const Target &target, const BuildOptions &options = {});

/// Compiles the host side of a CUDA unit as well, and keeps nothing. Throws CompileError.
void check_host_build(const Unit &unit, const Target &target, const BuildOptions &options);

/// Parses the unit with the Clang that is linked in, as the user's compiler would see it.
/// OpenCL C needs no target: it may be meant for a device that is none of Spillway's.
SourceModel read_source_model(const Unit &unit, const std::optional<Target> &target);

Disassembly disassemble(const Build &build);
Disassembly list_ir(const Build &build);

} // namespace spillway
