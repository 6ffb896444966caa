#include "toolchain/link.h"

#include "machine/elf.h"
#include "machine/relocatable.h"
#include "support/hash.h"
#include "toolchain/driver.h"
#include "toolchain/tools.h"

namespace spillway {

bool needs_linking(const Build &build) {
  return build.target.vendor() == Vendor::nvidia && Elf(build.bytes).relocatable;
}

Build link_device_code(const Unit &unit, Build own, std::span<const std::string> others) {
  const TempDir scratch;
  const Places places{scratch.path()};
  const fs::path nvcc = uses_nvcc(unit) ? compiler_of(unit) : find_nvcc().require();
  Strings arguments{
      cuda_root(nvcc) / "bin/nvlink", "-w", "-arch", own.target.name, "-o", places.output()};
  for (size_t i = 0; i <= others.size(); ++i) {
    arguments.push_back(scratch / fmt::format("{}.cubin", i));
    write_file(arguments.back(), i == 0 ? own.bytes : others[i - 1]);
  }
  run_compiler({.arguments = arguments}, unit, own.target, places, {});

  Strings options = own.binary.assembler_options; // the result has nvlink's in their place
  std::erase(options, "-c");
  own.bytes = read_file(places.output());
  own.binary = read_binary(own.bytes);
  own.binary.assembler_options = options;
  const std::string functions = hash_of_functions(own.bytes, own.binary.kernels);
  for (Kernel &kernel : own.binary.kernels)
    kernel.code_hash = hash_of(kernel.code_hash + functions);
  return own;
}

} // namespace spillway
