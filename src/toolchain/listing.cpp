// The part of build.h that lists a build's code.
#include "ir/llvm_listing.h"
#include "ir/ptx.h"
#include "support/cache.h"
#include "support/error.h"
#include "support/hash.h"
#include "toolchain/build.h"
#include "toolchain/cuda_layouts.h"
#include "toolchain/cuda_releases.h"
#include "toolchain/tools.h"

namespace spillway {
namespace {

/// The usual one, and then those of other toolkits, first the one that made the build: each reads
/// only the chips of its time.
std::vector<fs::path> disassemblers_for(const Build &build) {
  const Tool usual = find_nvdisasm();
  if (environment("SPILLWAY_NVDISASM")) return {usual.require()};
  std::vector<fs::path> roots;
  for (const fs::path &input : build.inputs)
    if (input.filename() == "cuda_runtime.h") // in ROOT/include or ROOT/targets/HOST/include
      append(roots, {input.parent_path() / "..", input.parent_path() / "../../.."});
  append(roots, cuda_toolkits());
  std::vector<fs::path> all;
  if (usual.path) all.push_back(fs::weakly_canonical(*usual.path));
  for (const fs::path &root : roots)
    if (const auto found = find_on_path((root / "bin/nvdisasm").string());
        found && !contains(all, fs::weakly_canonical(*found)))
      all.push_back(fs::weakly_canonical(*found));
  return all.empty() ? std::vector{usual.require()} : all;
}

/// Nothing if it does not know the chip.
std::optional<std::string> run_nvdisasm(const fs::path &nvdisasm, const Build &build) {
  const std::string key = tool_identity(nvdisasm) + " -gi -gp " + hash_of(build.bytes);
  if (auto cached = load_cached(key)) return std::move(cached->outputs[0]);
  const TempDir scratch;
  write_file(scratch / "input.cubin", build.bytes);
  Strings arguments{nvdisasm, "-c", scratch / "input.cubin"};
  if (build.binary.has_line_tables) append(arguments, {"-gi", "-gp"});
  const Exit exit = run({.arguments = arguments});
  if (exit.ok()) {
    store_cached(key, {exit.output});
    return exit.output;
  }
  if (!match("(Cannot decode|CUDA) architecture", exit.output).empty()) return std::nullopt;
  throw InputError("nvdisasm {}:\n{}", exit.describe(), trim(exit.output));
}

std::string list_sass(const Build &build) {
  const std::vector<fs::path> disassemblers = disassemblers_for(build);
  for (const fs::path &nvdisasm : disassemblers)
    if (auto listing = run_nvdisasm(nvdisasm, build)) return std::move(*listing);
  throw MissingTool("{} does not read code for {}: name the nvdisasm of {} in SPILLWAY_NVDISASM",
                    disassemblers[0].string(), build.target.name, toolkits_for(build.target));
}

} // namespace

Disassembly disassemble(const Build &build) {
  if (build.listing != nullptr) return build.listing->machine;
  if (build.target.vendor() == Vendor::amd)
    return disassemble_code_object(build.bytes, build.target.name);
  return parse_sass(list_sass(build));
}

Disassembly list_ir(const Build &build) {
  if (build.listing != nullptr && !build.listing->ir.empty()) return build.listing->ir;
  if (build.ir.empty()) return {};
  return build.target.vendor() == Vendor::nvidia ? parse_ptx(build.ir) : list_llvm_ir(build.ir);
}

} // namespace spillway
