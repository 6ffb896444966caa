// What the runner needs of a CUDA or OpenCL device.
#pragma once

#include "runner/protocol.h"
#include "support/error.h"

#include <memory>

namespace spillway {

/// Device memory: an address in CUDA, a `cl_mem` in OpenCL. It lasts as long as the runner.
struct Memory {
  uint64_t handle = 0;
  uint64_t size = 0;

  bool operator==(const Memory &) const = default;
};

/// This process cannot have the recorded addresses. Another may.
class AddressesTaken : public RunError {
  using RunError::RunError;
};

class LoadedKernel {
public:
  virtual ~LoadedKernel() = default;
  virtual int max_threads() const = 0;
  /// One of its own variables. The compiler may have removed it.
  virtual std::optional<Memory> variable(const std::string &symbol) const = 0;
  /// Runs it once, after all earlier work. Returns microseconds by the device's own clock.
  virtual double run(const Launch &launch, const Geometry &geometry,
                     std::span<const Memory> regions) = 0;
};

class Device {
public:
  virtual ~Device() = default;
  /// Memory at the region's recorded address, if it has one.
  virtual Memory place(const Region &region) { return allocate(region.contents.size); }
  /// Before any kernel is loaded.
  virtual void set_limits(const Launch &) {}
  /// After the regions have their places.
  virtual void add_textures(const Launch &, const RecordingFile &) {}
  virtual Memory allocate(uint64_t size) = 0;
  virtual void upload(Memory to, uint64_t offset, std::span<const char> bytes) = 0;
  virtual void download(Memory from, uint64_t offset, std::span<char> bytes) = 0;
  virtual void copy(Memory to, Memory from) = 0;
  /// Microseconds, by the device's own clock. The size is a multiple of 16.
  virtual double timed_copy(Memory to, Memory from) = 0;
  /// Only those of arithmetic, from what the driver says of its cores and their clock.
  virtual DeviceRates peak_rates() const { return {}; }
  virtual bool equal(Memory a, Memory b) = 0;
  virtual std::unique_ptr<LoadedKernel> load(const Executable &executable) = 0;
};

/// Each throws MissingTool, saying what to install, when it has no device.
std::vector<DeviceInfo> list_cuda_devices();
std::vector<DeviceInfo> list_opencl_devices();

/// Takes the regions up front, since their addresses must be claimed before anything is allocated.
std::unique_ptr<Device> open_cuda_device(int index, std::span<const Region> regions);
std::unique_ptr<Device> open_opencl_device(int index);

} // namespace spillway
