// The part of build.h that lists a build's code.
#include "ir/llvm_listing.h"
#include "ir/ptx.h"
#include "support/cache.h"
#include "support/error.h"
#include "support/process.h"
#include "toolchain/build.h"
#include "toolchain/tools.h"

namespace spillway {
namespace {

std::string run_nvdisasm(const std::string &cubin) {
  const fs::path nvdisasm = find_nvdisasm().require();
  const std::string key = tool_identity(nvdisasm) + cubin;
  if (const auto cached = load_cached(key); cached && cached->outputs.size() == 1)
    return cached->outputs[0];
  const TempDir scratch;
  write_file(scratch / "input.cubin", cubin);
  const Exit exit = run({.arguments = {nvdisasm, "-c", "-gi", scratch / "input.cubin"}});
  if (!exit.ok()) throw InputError("nvdisasm {}:\n{}", exit.describe(), trim(exit.output));
  store_cached(key, {.outputs = {exit.output}});
  return exit.output;
}

} // namespace

Disassembly disassemble(const Build &build) {
  if (build.target.vendor() == Vendor::amd)
    return disassemble_code_object(build.bytes, build.target.name);
  return parse_sass(run_nvdisasm(build.bytes));
}

Disassembly list_ir(const Build &build) {
  if (build.ir.empty()) return {};
  return build.target.vendor() == Vendor::amd ? list_llvm_ir(build.ir) : parse_ptx(build.ir);
}

} // namespace spillway
