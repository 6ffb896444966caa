#include "runner/traffic.h"

#include "runner/statistics.h"

namespace spillway {

uint64_t changed_bytes(Device &device, Memory before, Memory after) {
  constexpr uint64_t sector = 32;
  constexpr uint64_t piece = 4096;
  constexpr uint64_t most_pieces = 256;
  const uint64_t stride = std::max(piece, before.size / most_pieces / sector * sector);
  uint64_t seen = 0;
  uint64_t changed = 0;
  for (uint64_t offset = 0; offset < before.size; offset += stride) {
    std::string left(std::min(piece, before.size - offset), '\0');
    std::string right = left;
    device.download(before, offset, left);
    device.download(after, offset, right);
    seen += left.size();
    for (uint64_t at = 0; at < left.size(); at += sector)
      if (left.compare(at, sector, right, at, sector) != 0)
        changed += std::min(sector, left.size() - at);
  }
  return seen == 0 ? 0 : static_cast<uint64_t>(static_cast<double>(before.size) * changed / seen);
}

// A copy of the same size meets the same caches, and the same overhead of a launch.
double copy_time(Device &device, uint64_t bytes) {
  constexpr uint64_t largest = 256 << 20;
  constexpr int runs = 7;
  constexpr uint64_t unit = 4096; // which leaves a driver free to pick a good block
  const uint64_t wanted = std::max(bytes / 2, unit);
  const uint64_t size = std::min(wanted / unit * unit, largest);
  const Memory from = device.allocate(size);
  const Memory to = device.allocate(size);
  device.timed_copy(from, to); // an untouched page may cost nothing to read
  std::vector<double> times(runs);
  for (double &time : times) time = device.timed_copy(to, from);
  return median(times) * static_cast<double>(wanted) / static_cast<double>(size);
}

} // namespace spillway
