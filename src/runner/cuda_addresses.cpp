#include "runner/cuda_addresses.h"

#include "recording/cuda/driver.h"
#include "runner/device.h"

namespace spillway {
namespace {

/// The driver takes an address only as a hint, and passes over hints that are aligned less.
constexpr uint64_t reservation_alignment = 32 << 20;

struct Range {
  uint64_t begin;
  uint64_t end;
};

/// Aligned, merged ranges that cover the regions.
std::vector<Range> ranges(std::span<const Region> regions, uint64_t alignment) {
  std::map<uint64_t, uint64_t> ends;
  for (const Region &region : regions) {
    if (region.address == 0) continue;
    uint64_t &end = ends[region.address / alignment * alignment];
    end = std::max(end,
                   (region.address + region.contents.size + alignment - 1) / alignment * alignment);
  }
  std::vector<Range> merged;
  for (const auto &[begin, end] : ends) {
    if (merged.empty() || begin > merged.back().end) merged.push_back({begin, end});
    merged.back().end = std::max(merged.back().end, end);
  }
  return merged;
}

void map_memory(std::span<const Region> regions, int device, bool on_host) try {
  const CUmemLocation gpu{CU_MEM_LOCATION_TYPE_DEVICE, device};
  const CUmemAllocationProp properties{
      .type = CU_MEM_ALLOCATION_TYPE_PINNED,
      .location = on_host ? CUmemLocation{CU_MEM_LOCATION_TYPE_HOST_NUMA, 0} : gpu};
  const CUmemAccessDesc access{gpu, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t granule = 0;
  CUDA_CALL(cuMemGetAllocationGranularity, &granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  for (const auto &[begin, end] : ranges(regions, granule)) {
    CUmemGenericAllocationHandle memory = 0;
    CUDA_CALL(cuMemCreate, &memory, end - begin, &properties, 0);
    CUDA_CALL(cuMemMap, begin, end - begin, 0, memory, 0);
    CUDA_CALL(cuMemSetAccess, begin, end - begin, &access, 1);
    CUDA_CALL(cuMemsetD8, begin, 0, end - begin);
  }
} catch (const RunError &error) {
  if (!on_host) throw;
  throw RunError("this driver cannot map its pinned host memory again: {}", error.what());
}

} // namespace

// Holding the addresses with mmap until the driver has started does not help: it then avoids them.
void map_recorded_addresses(std::span<const Region> regions, int device) {
  for (const auto &[begin, end] : ranges(regions, reservation_alignment)) {
    CUdeviceptr reserved = 0;
    CUDA_CALL(cuMemAddressReserve, &reserved, end - begin, reservation_alignment, begin, 0);
    if (reserved != begin)
      throw AddressesTaken("the recorded device addresses are not free in a new process");
  }
  for (const bool on_host : {false, true}) {
    std::vector<Region> own;
    for (const Region &region : regions)
      if (region.on_host == on_host) own.push_back(region);
    if (!own.empty()) map_memory(own, device, on_host);
  }
}

} // namespace spillway
