#include "profile/launch_limits.h"

#include "profile/address_map.h"
#include "support/error.h"

namespace spillway {
namespace {

constexpr double gibibyte = 1 << 30;
constexpr uint64_t largest_shared_bytes = 16 << 20;
/// The runner keeps the buffers as they were, beside those that the kernel works on.
constexpr int copies_on_device = 2;

uint64_t buffer_bytes(const LaunchFile &launch) {
  uint64_t total = 0;
  for (const ArgumentSpec &argument : launch.arguments) total += argument.buffer_bytes();
  return total;
}

void require_local_within(uint64_t most, std::string_view taker, const LaunchFile &launch) {
  uint64_t total = 0;
  for (const ArgumentSpec &argument : launch.arguments) total += argument.local_bytes;
  if (total > most)
    throw InputError("{}: 'local' is {} bytes in all, and {} takes at most {}",
                     launch.file.string(), total, taker, most);
}

} // namespace

void require_room_to_simulate(const LaunchFile &launch) {
  require_local_within(AddressMap::largest_shared, "a simulation", launch);
  if (buffer_bytes(launch) > AddressMap::largest_launch)
    throw InputError(
        "{}: its buffers take {:.1f} GiB, and a simulation on the CPU takes at most {} GiB",
        launch.file.string(), buffer_bytes(launch) / gibibyte, AddressMap::largest_launch >> 30);
}

void require_room_on(const DeviceInfo &device, const LaunchFile &launch) {
  require_local_within(largest_shared_bytes, "a kernel", launch);
  if (copies_on_device * buffer_bytes(launch) > device.memory_bytes)
    throw InputError("{}: its buffers take {:.1f} GiB, and {} has {:.1f} GiB for {} copies of them",
                     launch.file.string(), buffer_bytes(launch) / gibibyte, device.name,
                     device.memory_bytes / gibibyte, copies_on_device);
}

} // namespace spillway
