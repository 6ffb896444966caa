// What build.cpp asks of each compiler.
#pragma once

#include "support/process.h"
#include "target/target.h"
#include "toolchain/flags.h"

namespace spillway {

enum class Output { device_binary, ir, object };

/// Where a compiler must leave things. `folder` is empty, private and has a harmless name.
struct Places {
  fs::path folder;

  fs::path output() const { return folder / "output"; }
  fs::path dependencies() const { return folder / "dependencies"; }
};

struct Invocation {
  Command command;
  /// Set when the IR is left behind as well, so that no second compile is needed for it.
  std::optional<fs::path> kept_ir;
  Strings notes;
};

bool uses_nvcc(const Unit &unit);
/// The program that compiles a unit. Throws MissingTool.
fs::path compiler_of(const Unit &unit);

Invocation invoke_nvcc(const Unit &unit, const Target &target, Output output, const Places &places);
Invocation invoke_clang(const Unit &unit, const Target &target, Output output,
                        const Places &places);

/// The options that select a language, a target and the vendor's headers in Clang.
Strings clang_language_arguments(const Unit &unit, const Target &target);

/// The bytes of each function's frame that hold spills, from the remarks that `invoke_clang` asks
/// for.
std::map<std::string, int> spill_bytes_from_remarks(std::string_view log);

} // namespace spillway
