// Compiles a unit with the user's own compiler. Only options that leave the code unchanged are
// added.
#pragma once

#include "machine/binary.h"
#include "machine/operation.h"
#include "source/program.h"
#include "support/process.h"
#include "toolchain/flags.h"
#include "toolchain/remarks.h"

namespace spillway {

/// Where a compile is stopped.
struct Limits {
  double seconds = std::numeric_limits<double>::infinity();
  uint64_t memory_bytes = 0; ///< 0 for none
  std::stop_token stop;
};

struct BuildOptions {
  /// Compile as if these files held this text. The files themselves are not touched.
  FileTexts edited;
  bool with_ir = false;
  bool with_remarks = false;
  bool low_priority = false;
  Limits limits;
};

/// What became of a loop of a shader.
struct TracedLoop {
  Location place;
  UnrollRequest request;
  bool kept = false;
  int copies = 0; ///< of its body, outside the loop if that is kept
  int begin = 0;  ///< the instructions of the largest machine loop that it became
  int end = 0;
};

/// What the toolchain tells of a kernel that has no source model.
struct Trace {
  Location head;
  std::vector<TracedLoop> loops;
};

/// The code of a build, where the compiler lists it and no disassembler is run.
struct OwnListing {
  Disassembly machine;
  Disassembly ir; ///< where it is not `Build::ir`
  std::map<std::string, Trace> traces;
  Abi abi = Abi::hsa;
};

struct Build {
  Target target;
  std::string bytes; ///< the cubin, code object or zebin; else what the code was read from
  Binary binary;
  std::string ir;               ///< PTX or LLVM IR, if asked for
  std::vector<fs::path> inputs; ///< the files that were read, as the compiler spelled them
  Strings notes;
  Strings advice; ///< what ptxas said of lost performance
  /// Absent unless remarks were asked for.
  std::optional<std::vector<UnrollDecision>> unrolling;
  std::shared_ptr<const OwnListing> listing;
  double seconds =
      0; ///< that the compiler took, even if it was long ago and this is from the cache

  /// Null for a kernel that Clang can read.
  const Trace *trace_of(const std::string &symbol) const;
};

/// Throws CompileError with the compiler's own message.
Build build(const Unit &unit, const Target &target, const BuildOptions &options = {});

/// A cubin or a code object as it is, or PTX through ptxas.
Build build_from_binary(std::string bytes);
Build build_from_ptx(std::string ptx, const Target &target, const Strings &options,
                     const Limits &limits);

/// NVRTC counts too, since it is the same compiler.
bool uses_nvcc(const Unit &unit);
bool uses_nvrtc(const Unit &unit);

/// The optimised LLVM IR of a unit that Clang compiles.
std::string llvm_ir_of(const Unit &unit, const Target &target, const BuildOptions &options);
/// Runs the unit's Clang on such IR, with no optimisation before the code generator.
/// `original` is a build of the same unit.
Build build_from_llvm_ir(const std::string &ir, const Unit &unit, const Build &original,
                         const Limits &limits);

/// The unit with its device code at an optimisation level from 0 to 3.
Unit with_optimisation(Unit unit, int level);

/// Compiles the host side of a CUDA unit as well, and keeps nothing. Throws CompileError.
void check_host_build(const Unit &unit, const Target &target, const BuildOptions &options);

/// Parses the unit with the Clang that is linked in, as the user's compiler would see it.
/// OpenCL C needs no target: it may be meant for a device that is none of Spillway's.
SourceModel read_source_model(const Unit &unit, const std::optional<Target> &target,
                              Detail detail = Detail::kernels);
/// The same with its syntax, as a program that is parsed again when a move has edited it.
/// `text` stands for the source's own. `sequel` gives what is parsed after it, and is no part of
/// it.
Program read_program(const Unit &unit, const std::optional<Target> &target,
                     std::optional<std::string> text = {},
                     std::function<std::string()> sequel = nullptr);

Disassembly disassemble(const Build &build);
Disassembly list_ir(const Build &build);

} // namespace spillway
