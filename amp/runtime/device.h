#pragma once

#include "amp/runtime/memory.h"
#include "spillway/amp/runtime.h"

#include <array>

namespace spillway::amp {

using Sizes = std::array<int64_t, 3>; ///< x, y, z

/// A launch that has passed every check but the device's own.
struct Dispatch {
  const Unit &unit;
  const KernelCode &code;
  std::vector<char> parameters; ///< they start with a Grid
  Sizes threads;
  Sizes group;
  bool is_tiled;
  size_t tile_memory_bytes;
  bool is_aligned = true; ///< whether all elements have their `usual_alignment`

  Sizes groups() const {
    Sizes count{};
    for (size_t i = 0; i < count.size(); ++i) count[i] = (threads[i] + group[i] - 1) / group[i];
    return count;
  }
};

struct Limits {
  int threads = most_tile_threads;
  size_t tile_memory_bytes = 0; ///< what is left for the part that is sized at run time
};

class Device {
public:
  Device(std::string own_path, std::string text, Memory &own_memory)
      : path(std::move(own_path)), description(std::move(text)), memory(own_memory) {}
  virtual ~Device() = default;

  /// Throws if it cannot run the kernel at all.
  virtual Limits limits(const Unit &unit, const KernelCode &code) = 0;
  virtual Sizes untiled_group(const Sizes &) const { return {untiled_threads, 1, 1}; }
  virtual void run(Dispatch &dispatch) = 0;
  virtual void wait() {}

  access_type cpu_access_for(access_type asked);

  const std::string path;
  std::string description;
  Memory &memory;
  size_t dedicated_bytes = 0;
  unsigned version = 1 << 16;
  bool is_gpu = false;
  std::atomic<access_type> default_cpu_access = Concurrency::access_type_auto;
};

inline Device &device_of(const accelerator_view &view) {
  return view.get_accelerator().spillway_device();
}

/// Sends the wide standard streams through the narrow ones.
void share_the_console();

// No device is ever destroyed, since the program's static objects may need it.
Device &host_device();
Device &all_cores_device();
Device &reference_device();
/// None if the vendor's driver is not installed.
std::vector<Device *> gpus_of(Vendor vendor);

} // namespace spillway::amp
