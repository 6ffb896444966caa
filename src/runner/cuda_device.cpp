#include "machine/binary.h"
#include "machine/symbol.h"
#include "recording/cuda/textures.h"
#include "runner/cuda_addresses.h"
#include "runner/device.h"
#include "runner/statistics.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

// `differ` compares on the device, where it costs about as much as a copy. `delay` keeps the GPU
// busy while the host queues event, kernel and event, so that the host's pace is not timed.
constexpr const char *helper_ptx = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry differ(.param .u64 a, .param .u64 b, .param .u64 bytes, .param .u64 flag) {
  .reg .pred %p;
  .reg .b32 %block, %thread, %blocks, %x, %y;
  .reg .b64 %a, %b, %n, %i, %step, %at;
  ld.param.u64 %a, [a];
  ld.param.u64 %b, [b];
  ld.param.u64 %n, [bytes];
  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  mov.u32 %blocks, %nctaid.x;
  mad.lo.u32 %thread, %block, 256, %thread;
  mul.wide.u32 %i, %thread, 4;
  mul.wide.u32 %step, %blocks, 1024;
next:
  setp.ge.u64 %p, %i, %n;
  @%p ret;
  add.u64 %at, %a, %i;
  ld.global.u32 %x, [%at];
  add.u64 %at, %b, %i;
  ld.global.u32 %y, [%at];
  add.u64 %i, %i, %step;
  setp.eq.u32 %p, %x, %y;
  @%p bra next;
  ld.param.u64 %at, [flag];
  st.global.u32 [%at], 1;
  ret;
}
.visible .entry delay() {
  .reg .pred %p;
  .reg .b64 %until, %now;
  mov.u64 %until, %clock64;
  add.u64 %until, %until, 80000;
wait:
  mov.u64 %now, %clock64;
  setp.lt.u64 %p, %now, %until;
  @%p bra wait;
  ret;
}
)";

constexpr int default_dynamic_shared_limit = 48 << 10;

struct Helpers {
  CUfunction differ = nullptr;
  CUfunction delay = nullptr;
  CUevent start = nullptr;
  CUevent stop = nullptr;
  double overhead_us = 0; ///< what two events measure with nothing between them
};

void start_driver() {
  const CUresult status = CUDA_TRY(cuInit)(0);
  if (status != CUDA_SUCCESS)
    throw MissingTool("no NVIDIA GPU was found (CUDA error {}): CUDA kernels run only on one",
                      static_cast<int>(status));
}

void launch_kernel(CUfunction function, const Geometry &geometry, int shared_bytes,
                   void **arguments) {
  const auto &[grid, block] = geometry;
  CUDA_CALL(cuLaunchKernel, function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
            shared_bytes, nullptr, arguments, nullptr);
}

void launch_with_attributes(CUfunction function, const Launch &launch, const Geometry &geometry,
                            void **arguments) {
  std::vector<CUlaunchAttribute> attributes;
  if (launch.cooperative)
    attributes.emplace_back(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).value.cooperative = 1;
  const auto number = [](int64_t size) { return static_cast<unsigned>(size); };
  if (const auto &[x, y, z] = launch.cluster; x > 0) {
    attributes.emplace_back(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).value.clusterDim = {
        number(x), number(y), number(z)};
    CUDA_TRY(cuFuncSetAttribute)(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  }
  if (attributes.empty()) return launch_kernel(function, geometry, launch.shared_bytes, arguments);
  const auto &[grid, block] = geometry;
  const CUlaunchConfig config{number(grid[0]),
                              number(grid[1]),
                              number(grid[2]),
                              number(block[0]),
                              number(block[1]),
                              number(block[2]),
                              number(launch.shared_bytes),
                              nullptr,
                              attributes.data(),
                              number(attributes.size())};
  CUDA_CALL(cuLaunchKernelEx, &config, function, arguments, nullptr);
}

double microseconds_of(const Helpers &helpers, const std::function<void()> &enqueue) {
  launch_kernel(helpers.delay, {}, 0, nullptr);
  CUDA_CALL(cuEventRecord, helpers.start, nullptr);
  enqueue();
  CUDA_CALL(cuEventRecord, helpers.stop, nullptr);
  CUDA_CALL(cuEventSynchronize, helpers.stop);
  float milliseconds = 0;
  CUDA_CALL(cuEventElapsedTime, &milliseconds, helpers.start, helpers.stop);
  constexpr double shortest_us = 0.5;
  return std::max(shortest_us, (milliseconds * 1000.0) - helpers.overhead_us);
}

class CudaKernel : public LoadedKernel {
public:
  CudaKernel(const Helpers &helpers, std::optional<bool> &raises_limit,
             const Executable &executable)
      : helpers_(helpers), raises_limit_(raises_limit) {
    const std::string cubin = read_file(executable.file);
    const Binary binary = read_binary(cubin);
    CUDA_CALL(cuModuleLoadData, &module_, cubin.data());
    CUDA_CALL(cuModuleGetFunction, &function_, module_, executable.symbol.c_str());
    parameter_bytes_ = binary.find(executable.symbol)->parameter_bytes;
    for (const Variable &own : binary.variables) {
      CUdeviceptr address = 0;
      size_t size = 0;
      if (CUDA_TRY(cuModuleGetGlobal)(&address, &size, module_, own.symbol.c_str()) == CUDA_SUCCESS)
        variables_[signature_of(own.symbol)] = {address, size};
    }
  }

  ~CudaKernel() override try { CUDA_TRY(cuModuleUnload)(module_); } catch (const std::exception &) {
    return;
  }

  int max_threads() const override { return attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK); }

  std::optional<Memory> variable(const std::string &symbol) const override {
    const auto found = variables_.find(signature_of(symbol));
    return found == variables_.end() ? std::nullopt : std::optional(found->second);
  }

  double run(const Launch &launch, const Geometry &geometry,
             std::span<const Memory> regions) override {
    Strings values = argument_values(launch, regions);
    std::vector<void *> pointers;
    for (std::string &value : values) pointers.push_back(value.data());
    if (!raises_limit_ && launch.shared_bytes > 0)
      raises_limit_ = launch.shared_bytes + attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) >
                      default_dynamic_shared_limit;
    if (raises_limit_.value_or(false))
      CUDA_CALL(cuFuncSetAttribute, function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                launch.shared_bytes);
    if (launch.carveout >= 0)
      CUDA_CALL(cuFuncSetAttribute, function_, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                launch.carveout);

    return microseconds_of(
        helpers_, [&] { launch_with_attributes(function_, launch, geometry, pointers.data()); });
  }

private:
  int attribute(CUfunction_attribute key) const {
    int value = 0;
    CUDA_CALL(cuFuncGetAttribute, &value, key, function_);
    return value;
  }

  Strings argument_values(const Launch &launch, std::span<const Memory> regions) const {
    Strings values;
    std::vector<int> sizes;
    for (const Argument &argument : launch.arguments) {
      values.push_back(argument.bytes);
      if (argument.region >= 0) {
        const uint64_t address = regions[argument.region].handle + argument.offset;
        values.back().assign(reinterpret_cast<const char *>(&address), sizeof address);
      }
      sizes.push_back(values.back().size());
    }
    if (sizes != parameter_bytes_) throw RunError("the arguments do not fit the kernel");
    return values;
  }

  const Helpers &helpers_;
  std::optional<bool> &raises_limit_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  std::vector<int> parameter_bytes_;
  std::map<std::string, Memory> variables_;
};

class CudaDevice : public Device {
public:
  CudaDevice(int index, std::span<const Region> regions) {
    start_driver();
    CUcontext context = nullptr;
    CUDA_CALL(cuDevicePrimaryCtxRetain, &context, index);
    CUDA_CALL(cuCtxSetCurrent, context);
    map_recorded_addresses(regions, index);

    CUmodule module = nullptr;
    CUDA_CALL(cuModuleLoadData, &module, helper_ptx);
    CUDA_CALL(cuModuleGetFunction, &helpers_.differ, module, "differ");
    CUDA_CALL(cuModuleGetFunction, &helpers_.delay, module, "delay");
    CUDA_CALL(cuEventCreate, &helpers_.start, CU_EVENT_DEFAULT);
    CUDA_CALL(cuEventCreate, &helpers_.stop, CU_EVENT_DEFAULT);
    CUDA_CALL(cuMemAlloc, &flag_, sizeof(uint32_t));
    std::vector<double> idle(9);
    for (double &time : idle) time = microseconds_of(helpers_, [] {});
    helpers_.overhead_us = median(idle);
  }

  Memory place(const Region &region) override {
    return region.address != 0 ? Memory{region.address, region.contents.size}
                               : Device::place(region);
  }

  void set_limits(const Launch &launch) override {
    for (const auto &[limit, value] : launch.limits)
      CUDA_CALL(cuCtxSetLimit, static_cast<CUlimit>(limit), value);
  }

  void add_textures(const Launch &launch, const RecordingFile &file) override {
    make_textures(launch.textures, file);
  }

  Memory allocate(uint64_t size) override {
    CUdeviceptr address = 0;
    CUDA_CALL(cuMemAlloc, &address, std::max<uint64_t>(size, 1));
    return {address, size};
  }

  void upload(Memory to, uint64_t offset, std::span<const char> bytes) override {
    CUDA_CALL(cuMemcpyHtoD, to.handle + offset, bytes.data(), bytes.size());
  }

  void download(Memory from, uint64_t offset, std::span<char> bytes) override {
    if (!bytes.empty()) CUDA_CALL(cuMemcpyDtoH, bytes.data(), from.handle + offset, bytes.size());
  }

  void copy(Memory to, Memory from) override {
    CUDA_CALL(cuMemcpyDtoD, to.handle, from.handle, to.size);
  }

  double timed_copy(Memory to, Memory from) override {
    return microseconds_of(helpers_, [&] { copy(to, from); });
  }

  // Source: the table of arithmetic throughput in the CUDA C++ Programming Guide.
  DeviceRates peak_rates() const override {
    const CUdevice device = current_cuda_device();
    const double floats = (compute_capability(device) <= 80 ? 64 : 128) / 1e3 *
                          cuda_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                          cuda_attribute(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
    const int ratio =
        cuda_attribute(device, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
    return {.floats_per_us = floats, .doubles_per_us = floats / std::max(1, ratio)};
  }

  bool equal(Memory a, Memory b) override {
    // A variable may start at any byte, and any size may leave a tail: those go through the host.
    uint64_t words_end = (a.handle | b.handle) % 4 == 0 ? a.size / 4 * 4 : 0;
    std::array<void *, 4> arguments{&a.handle, &b.handle, &words_end, &flag_};
    CUDA_CALL(cuMemsetD32, flag_, 0, 1);
    launch_kernel(helpers_.differ, {.grid = {2048, 1, 1}, .block = {256, 1, 1}}, 0,
                  arguments.data());
    uint32_t differs = 0;
    CUDA_CALL(cuMemcpyDtoH, &differs, flag_, sizeof differs);
    std::string left(a.size - words_end, '\0');
    std::string right = left;
    download(a, words_end, left);
    download(b, words_end, right);
    return differs == 0 && left == right;
  }

  std::unique_ptr<LoadedKernel> load(const Executable &executable) override {
    return std::make_unique<CudaKernel>(helpers_, raises_limit_, executable);
  }

private:
  Helpers helpers_;
  /// Whether the program raised the limit on dynamic shared memory. The baseline, which runs first,
  /// shows that, and a candidate that needs more must fail as it would in the program.
  std::optional<bool> raises_limit_;
  CUdeviceptr flag_ = 0;
};

} // namespace

std::vector<DeviceInfo> list_cuda_devices() {
  start_driver();
  int count = 0;
  int version = 0;
  CUDA_CALL(cuDeviceGetCount, &count);
  CUDA_CALL(cuDriverGetVersion, &version);
  std::vector<DeviceInfo> found;
  for (int index = 0; index < count; ++index) {
    size_t memory = 0;
    const int units = cuda_attribute(index, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    CUDA_CALL(cuDeviceTotalMem, &memory, index);
    CUuuid uuid{};
    CUDA_CALL(cuDeviceGetUuid, &uuid, index);
    found.push_back({Api::cuda, index, cuda_device_name(index),
                     fmt::format("sm_{}", compute_capability(index)), true, memory,
                     fmt::format("CUDA {}", version), units,
                     llvm::toHex(llvm::StringRef(uuid.bytes, sizeof uuid.bytes), true)});
  }
  return found;
}

std::unique_ptr<Device> open_cuda_device(int index, std::span<const Region> regions) {
  return std::make_unique<CudaDevice>(index, regions);
}

} // namespace spillway
