// Stands in for NVIDIA's driver, or for HIP, under a C++ AMP program. It holds a launch to the real
// limits, and runs it in `profile`'s simulator: NVIDIA's from the PTX in the program, and AMD's
// from the LLVM IR in the file that SIMULATED_IR names. A race or a stray access fails the launch.
#include "machine/binary.h"
#include "machine/container.h"
#include "profile/simulator.h"
#include "support/process.h"
#include "toolchain/tools.h"

#include <fmt/format.h>

#include <cstring>
#include <elf.h>

namespace spillway {
namespace {

constexpr int invalid_value = 1, no_binary = 209, not_found = 500, launch_failed = 719;
constexpr int address_bits = 40;

struct Module {
  Target target;
  std::string ir;
  Binary binary;
};

struct LoadedKernel {
  const Module &module;
  const Kernel &kernel;
  int most_dynamic_bytes;
};

std::map<uint64_t, std::string> &allocations() {
  static auto &all = *new std::map<uint64_t, std::string>;
  return all;
}

char *host_address(uint64_t address) {
  const uint64_t start = address >> address_bits << address_bits;
  return allocations().at(start).data() + (address - start);
}

int run(const LoadedKernel &function, Launch launch) try {
  const TempDir scratch;
  RecordingWriter writer(scratch / "launch");
  for (const auto &[address, bytes] : allocations())
    launch.regions.push_back({.address = address, .contents = writer.add(bytes)});
  writer.finish({});
  AddressMap memory(RecordingFile(scratch / "launch"), launch, {});
  const Module &module = function.module;
  const Simulation result = simulate(module.ir, module.target.vendor(), function.kernel.symbol,
                                     launch, memory, MemoryRules::of(module.target));
  for (size_t i = 0; auto &[address, bytes] : allocations()) bytes = memory.areas[i++].contents;
  for (const Fault &fault : result.faults)
    if (fault.kind != Fault::missed_barrier)
      throw std::runtime_error(fmt::format("fault of kind {} in {}", static_cast<int>(fault.kind),
                                           function.kernel.name));
  return 0;
} catch (const NotSimulated &stop) {
  fmt::print(stderr, "not simulated: {}\n", stop.what);
  return launch_failed;
} catch (const std::exception &error) {
  fmt::print(stderr, "{}\n", error.what());
  return launch_failed;
}

template <typename T> int answer(T *place, T value) {
  *place = value;
  return 0;
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CALL(cuda, hip, ...)                                                                       \
  int hip(__VA_ARGS__) __attribute__((alias(#cuda)));                                              \
  int cuda(__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned) { return environment("SIMULATED_IR") ? invalid_value : 0; }
int hipInit(unsigned) { return environment("SIMULATED_IR") ? 0 : invalid_value; }
int cuGetErrorString(int, const char **text) {
  return answer(text, "the simulated driver refused");
}
const char *hipGetErrorString(int) { return "the simulated driver refused"; }
int cuDevicePrimaryCtxRetain(void **context, int) {
  return answer<void *>(context, &allocations());
}
int cuCtxSetCurrent(void *context) { return context == &allocations() ? 0 : invalid_value; }
int hipSetDevice(int) { return 0; }
int cuDeviceGetAttribute(int *value, int which, int) {
  return answer(value, std::map<int, int>{{75, 9}, {76, 0}, {97, 232448}}.at(which));
}
int cuFuncSetAttribute(LoadedKernel *function, int, int bytes) {
  return answer(&function->most_dynamic_bytes, bytes);
}

CALL(cuDeviceGetCount, hipGetDeviceCount, int *count) { return answer(count, 1); }
CALL(cuDeviceGet, hipDeviceGet, int *device, int number) { return answer(device, number); }
CALL(cuDeviceGetName, hipDeviceGetName, char *name, int room, int) {
  return std::snprintf(name, room, "Simulated GPU") < 0 ? invalid_value : 0;
}
CALL(cuDeviceTotalMem_v2, hipDeviceTotalMem, size_t *bytes, int) {
  return answer(bytes, size_t{1} << 30);
}
CALL(cuCtxSynchronize, hipDeviceSynchronize, ) { return 0; }

CALL(cuMemAlloc_v2, hipMalloc, uint64_t *address, size_t bytes) {
  uint64_t free = uint64_t{1} << address_bits;
  while (allocations().contains(free)) free += uint64_t{1} << address_bits;
  allocations()[free].assign(bytes, '\xcd');
  return answer(address, free);
}
CALL(cuMemFree_v2, hipFree, uint64_t address) {
  return allocations().erase(address) == 1 ? 0 : invalid_value;
}
CALL(cuMemsetD8_v2, hipMemsetD8, uint64_t to, unsigned char value, size_t bytes) {
  std::memset(host_address(to), value, bytes);
  return 0;
}
CALL(cuMemcpyHtoD_v2, hipMemcpyHtoD, uint64_t to, const void *from, size_t bytes) {
  std::memcpy(host_address(to), from, bytes);
  return 0;
}
CALL(cuMemcpyDtoH_v2, hipMemcpyDtoH, void *to, uint64_t from, size_t bytes) {
  std::memcpy(to, host_address(from), bytes);
  return 0;
}
CALL(cuMemcpyDtoD_v2, hipMemcpyDtoD, uint64_t to, uint64_t from, size_t bytes) {
  return cuMemcpyHtoD_v2(to, host_address(from), bytes);
}

// A fat binary's size is in its header, and an ELF file from lld ends with its section headers.
int cuModuleLoadData(Module **module, const uint64_t *image) {
  if (const std::string text = reinterpret_cast<const char *>(image); text.starts_with("//")) {
    const std::string chip(match("\\.target (sm_[0-9a-z]+)", text).at(1));
    const TempDir scratch;
    write_file(scratch / "k.ptx", text);
    run({{find_ptxas().require(), "-arch", chip, "k.ptx", "-o", "k.cubin"}, scratch.path()});
    return answer(module,
                  new Module{find_target(chip), text, read_binary(read_file(scratch / "k.cubin"))});
  }
  const std::vector<Image> parts =
      images_in({reinterpret_cast<const char *>(image), image[1] + 16});
  const auto ptx = std::ranges::find_if(parts, &Image::is_ptx);
  const auto cubin = std::ranges::find(parts, false, &Image::is_ptx);
  if (ptx == parts.end() || cubin == parts.end()) return no_binary;
  return answer(module,
                new Module{find_target(ptx->target), ptx->unpack(), read_binary(cubin->unpack())});
}
int hipModuleLoadData(Module **module, const Elf64_Ehdr *image) {
  const Binary binary = read_binary({reinterpret_cast<const char *>(image),
                                     image->e_shoff + (image->e_shnum * sizeof(Elf64_Shdr))});
  return answer(module, new Module{find_target(binary.target),
                                   read_file(*environment("SIMULATED_IR")), binary});
}

CALL(cuModuleGetFunction, hipModuleGetFunction, LoadedKernel **function, Module *module,
     const char *symbol) {
  const auto kernel = std::ranges::find(module->binary.kernels, symbol, &Kernel::symbol);
  if (kernel == module->binary.kernels.end()) return not_found;
  return answer(function, new LoadedKernel{*module, *kernel,
                                           module->target.vendor() == Vendor::amd ? 65536 : 49152});
}
CALL(cuFuncGetAttribute, hipFuncGetAttribute, int *value, int which, LoadedKernel *function) {
  const Kernel &kernel = function->kernel;
  return answer<int>(value, which == 0 ? kernel.max_threads.value_or(1024)
                                       : kernel.resources.shared_bytes);
}

CALL(cuLaunchKernel, hipModuleLaunchKernel, LoadedKernel *function, unsigned across, unsigned down,
     unsigned deep, unsigned x, unsigned y, unsigned z, int dynamic_bytes, void *,
     char **parameters, void **) {
  const Kernel &kernel = function->kernel;
  const Dim3 block{x, y, z};
  if (down > 65535 || deep > 65535 || z > 64 || volume(block) > kernel.max_threads.value_or(1024) ||
      kernel.required_block.value_or(block) != block ||
      dynamic_bytes > function->most_dynamic_bytes)
    return invalid_value;
  return run(*function,
             {.geometry = {.grid = {across, down, deep}, .block = block},
              .shared_bytes = dynamic_bytes,
              .arguments = {{.bytes = std::string(parameters[0], kernel.parameter_bytes.at(0))}}});
}
}
#pragma GCC visibility pop

} // namespace spillway
