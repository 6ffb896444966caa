#include "runner/device.h"
#include "support/shared_library.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#define OPENCL(name) SPILLWAY_IMPORT(loader(), name)

namespace spillway {
namespace {

constexpr std::string_view remedy =
    "install your GPU's OpenCL driver, or run `apt install pocl-opencl-icd` to use the CPU";

/// Zeros after each buffer, so that a small overrun reads the same in every run and harms nothing.
constexpr uint64_t slack_bytes = 64 << 10;

const SharedLibrary &loader() {
  static const SharedLibrary library("libOpenCL.so.1", remedy);
  return library;
}

const char *meaning_of(cl_int status) {
  switch (status) {
  case CL_MEM_OBJECT_ALLOCATION_FAILURE:
  case CL_INVALID_BUFFER_SIZE: return "the device has no room for a buffer";
  case CL_INVALID_WORK_GROUP_SIZE:
  case CL_INVALID_WORK_ITEM_SIZE: return "the kernel cannot run with this block size";
  case CL_INVALID_KERNEL_ARGS:
  case CL_INVALID_ARG_INDEX:
  case CL_INVALID_ARG_SIZE:
  case CL_INVALID_ARG_VALUE:
  case CL_INVALID_MEM_OBJECT: return "the arguments do not fit the kernel";
  case CL_OUT_OF_RESOURCES: return "it needs more than the device has, or crashed";
  default: return "it failed";
  }
}

void check(cl_int status) {
  if (status != CL_SUCCESS) throw RunError("{} (OpenCL error {})", meaning_of(status), status);
}

template <typename T> T device_value(cl_device_id device, cl_device_info key) {
  T value{};
  OPENCL(clGetDeviceInfo)(device, key, sizeof value, &value, nullptr);
  return value;
}

std::vector<cl_device_id> all_devices() {
  std::array<cl_platform_id, 16> platforms{};
  cl_uint platform_count = 0;
  OPENCL(clGetPlatformIDs)(platforms.size(), platforms.data(), &platform_count);
  std::vector<cl_device_id> all;
  for (size_t i = 0; i < std::min<size_t>(platform_count, platforms.size()); ++i) {
    std::array<cl_device_id, 64> devices{};
    cl_uint count = 0;
    OPENCL(clGetDeviceIDs)(platforms[i], CL_DEVICE_TYPE_ALL, devices.size(), devices.data(),
                           &count);
    all.insert(all.end(), devices.begin(),
               devices.begin() + std::min<size_t>(count, devices.size()));
  }
  if (all.empty()) throw MissingTool("no OpenCL device was found: {}", remedy);
  return all;
}

std::string target_of(cl_device_id device, const std::string &name) {
  if (name.starts_with("gfx")) return name.substr(0, name.find(':'));
  const auto major = device_value<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
  const auto minor = device_value<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
  return major == 0 ? "" : fmt::format("sm_{}{}", major, minor);
}

cl_mem buffer_of(Memory memory) { return reinterpret_cast<cl_mem>(memory.handle); }

struct Queue {
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue commands = nullptr;
};

class OpenClKernel : public LoadedKernel {
public:
  OpenClKernel(const Queue &queue, const Executable &executable, const std::string &text)
      : queue_(queue) {
    const char *source = text.c_str();
    cl_int status = CL_SUCCESS;
    program_ = OPENCL(clCreateProgramWithSource)(queue.context, 1, &source, nullptr, &status);
    check(status);
    status = OPENCL(clBuildProgram)(program_, 1, &queue.device, executable.options.c_str(), nullptr,
                                    nullptr);
    if (status != CL_SUCCESS) throw CompileError("{}", build_log(status));
    kernel_ = OPENCL(clCreateKernel)(program_, executable.symbol.c_str(), &status);
    if (status == CL_INVALID_KERNEL_NAME)
      throw InputError("no kernel matches '{}'; {}", executable.symbol,
                       suggest(executable.symbol, kernel_names()));
    check(status);
  }

  ~OpenClKernel() override try {
    OPENCL(clReleaseKernel)(kernel_);
    OPENCL(clReleaseProgram)(program_);
  } catch (const std::exception &) {
    return;
  }

  int max_threads() const override {
    size_t threads = 0;
    OPENCL(clGetKernelWorkGroupInfo)(kernel_, queue_.device, CL_KERNEL_WORK_GROUP_SIZE,
                                     sizeof threads, &threads, nullptr);
    return threads;
  }

  std::optional<Memory> variable(const std::string &) const override { return std::nullopt; }

  double run(const Launch &launch, const Geometry &geometry,
             std::span<const Memory> regions) override {
    for (size_t i = 0; i < launch.arguments.size(); ++i)
      set_argument(i, launch.arguments[i], regions);
    std::array<size_t, 3> global{};
    std::array<size_t, 3> local{};
    std::array<size_t, 3> offset{};
    for (int d = 0; d < 3; ++d) {
      global[d] = geometry.threads(d);
      local[d] = geometry.block[d];
      offset[d] = launch.opencl.offset[d];
    }
    const bool driver_picks = launch.opencl.driver_picks_block && volume(geometry.block) == 1;
    cl_event event = nullptr;
    check(OPENCL(clFinish)(queue_.commands));
    check(OPENCL(clEnqueueNDRangeKernel)(
        queue_.commands, kernel_,
        std::max({launch.opencl.dimensions, rank_of(geometry.grid), rank_of(geometry.block)}),
        offset.data(), global.data(), driver_picks ? nullptr : local.data(), 0, nullptr, &event));
    check(OPENCL(clWaitForEvents)(1, &event));
    const cl_ulong nanoseconds =
        time_of(event, CL_PROFILING_COMMAND_END) - time_of(event, CL_PROFILING_COMMAND_START);
    OPENCL(clReleaseEvent)(event);
    return static_cast<double>(nanoseconds) / 1000;
  }

private:
  static cl_ulong time_of(cl_event event, cl_profiling_info moment) {
    cl_ulong nanoseconds = 0;
    check(
        OPENCL(clGetEventProfilingInfo)(event, moment, sizeof nanoseconds, &nanoseconds, nullptr));
    return nanoseconds;
  }

  void set_argument(cl_uint position, const Argument &argument, std::span<const Memory> regions) {
    if (argument.region >= 0)
      check(OPENCL(clSetKernelArg)(kernel_, position, sizeof(uint64_t),
                                   &regions[argument.region].handle));
    else if (argument.local_bytes > 0)
      check(OPENCL(clSetKernelArg)(kernel_, position, argument.local_bytes, nullptr));
    else
      check(
          OPENCL(clSetKernelArg)(kernel_, position, argument.bytes.size(), argument.bytes.data()));
  }

  std::string build_log(cl_int status) const {
    size_t size = 0;
    OPENCL(clGetProgramBuildInfo)(program_, queue_.device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
    std::vector<char> log(size + 1);
    OPENCL(clGetProgramBuildInfo)(program_, queue_.device, CL_PROGRAM_BUILD_LOG, size, log.data(),
                                  nullptr);
    return size > 1 ? std::string(trim(log.data())) : fmt::format("OpenCL error {}", status);
  }

  Strings kernel_names() const {
    std::vector<char> names(1 << 16);
    OPENCL(clGetProgramInfo)(program_, CL_PROGRAM_KERNEL_NAMES, names.size() - 1, names.data(),
                             nullptr);
    std::ranges::replace(names, ';', ' ');
    return split_arguments(names.data());
  }

  const Queue &queue_;
  cl_program program_ = nullptr;
  cl_kernel kernel_ = nullptr;
};

class OpenClDevice : public Device {
public:
  explicit OpenClDevice(int index) {
    cl_int status = CL_SUCCESS;
    queue_.device = all_devices().at(index);
    queue_.context = OPENCL(clCreateContext)(nullptr, 1, &queue_.device, nullptr, nullptr, &status);
    check(status);
    queue_.commands = OPENCL(clCreateCommandQueue)(queue_.context, queue_.device,
                                                   CL_QUEUE_PROFILING_ENABLE, &status);
    check(status);
  }

  Memory allocate(uint64_t size) override {
    cl_int status = CL_SUCCESS;
    cl_mem buffer = OPENCL(clCreateBuffer)(queue_.context, CL_MEM_READ_WRITE, size + slack_bytes,
                                           nullptr, &status);
    check(status);
    const Memory memory{reinterpret_cast<uint64_t>(buffer), size};
    upload(memory, size, std::vector<char>(slack_bytes));
    return memory;
  }

  void upload(Memory to, uint64_t offset, std::span<const char> bytes) override {
    check(OPENCL(clEnqueueWriteBuffer)(queue_.commands, buffer_of(to), CL_TRUE, offset,
                                       bytes.size(), bytes.data(), 0, nullptr, nullptr));
  }

  void download(Memory from, uint64_t offset, std::span<char> bytes) override {
    check(OPENCL(clEnqueueReadBuffer)(queue_.commands, buffer_of(from), CL_TRUE, offset,
                                      bytes.size(), bytes.data(), 0, nullptr, nullptr));
  }

  // The slack is copied and compared too, so a write just past a buffer makes a candidate wrong.
  void copy(Memory to, Memory from) override {
    check(OPENCL(clEnqueueCopyBuffer)(queue_.commands, buffer_of(from), buffer_of(to), 0, 0,
                                      to.size + slack_bytes, 0, nullptr, nullptr));
  }

  // A CPU's driver copies buffers on one core, which a kernel would beat.
  double timed_copy(Memory to, Memory from) override {
    if (!copier_)
      copier_.emplace(queue_, Executable{.symbol = "copy"},
                      "kernel void copy(global uint4 *to, global const uint4 *from) {"
                      "  to[get_global_id(0)] = from[get_global_id(0)]; }");
    const Launch launch{.arguments = {{.region = 0}, {.region = 1}},
                        .opencl = {.driver_picks_block = true}};
    return copier_->run(launch, {.grid = {static_cast<int64_t>(to.size / 16), 1, 1}},
                        std::array{to, from});
  }

  // OpenCL does not tell a unit's lanes, so this takes the most that such a unit has: a CPU core
  // two vectors, and a GPU's 128.
  DeviceRates peak_rates() const override {
    const auto number = [&](cl_device_info key) {
      return device_value<cl_uint>(queue_.device, key);
    };
    const bool is_cpu =
        (device_value<cl_device_type>(queue_.device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
    const double lanes = is_cpu ? 2 * number(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT) : 128;
    const double floats =
        lanes * number(CL_DEVICE_MAX_COMPUTE_UNITS) * number(CL_DEVICE_MAX_CLOCK_FREQUENCY);
    return {.floats_per_us = floats, .doubles_per_us = floats / 2};
  }

  bool equal(Memory a, Memory b) override {
    constexpr uint64_t piece = 4 << 20;
    std::string left;
    std::string right;
    for (uint64_t offset = 0; offset < a.size + slack_bytes && left == right; offset += piece) {
      left.resize(std::min(piece, a.size + slack_bytes - offset));
      right.resize(left.size());
      download(a, offset, left);
      download(b, offset, right);
    }
    return left == right;
  }

  std::unique_ptr<LoadedKernel> load(const Executable &executable) override {
    return std::make_unique<OpenClKernel>(queue_, executable, read_file(executable.file));
  }

private:
  Queue queue_;
  std::optional<OpenClKernel> copier_;
};

} // namespace

std::vector<DeviceInfo> list_opencl_devices() {
  std::vector<DeviceInfo> found;
  for (cl_device_id device : all_devices()) {
    const std::string name(
        trim(device_value<std::array<char, 512>>(device, CL_DEVICE_NAME).data()));
    found.push_back(
        {.api = Api::opencl,
         .index = static_cast<int>(found.size()),
         .name = name,
         .target = target_of(device, name),
         .is_gpu = (device_value<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0,
         .memory_bytes = device_value<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
         .driver = fmt::format(
             "OpenCL {}", device_value<std::array<char, 512>>(device, CL_DRIVER_VERSION).data()),
         .units = static_cast<int>(device_value<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS))});
  }
  return found;
}

std::unique_ptr<Device> open_opencl_device(int index) {
  return std::make_unique<OpenClDevice>(index);
}

} // namespace spillway
