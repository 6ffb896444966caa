#pragma once

#include "recording/cuda/device_wait.h"
#include "recording/cuda/driver_calls.h"
#include "verify/observer/observer.h"

namespace spillway {

/// A program's allocations. Each is filled and gets a guard, and those that the host can read in
/// place are watched for results.
class CudaMemory {
public:
  struct Block {
    CUdeviceptr address = 0;
    uint64_t bytes = 0;
    int buffer = -1;
    CUcontext context = nullptr;
    uint64_t guard_bytes = 0;
    char *pinned = nullptr;
    /// Managed memory, and pinned memory once a kernel can reach it.
    std::optional<SharedRange> shared;
  };

  explicit CudaMemory(Observer &observer) : observer_(observer) {}

  /// Each takes any call. `may_wait` is false while a graph is being captured.
  void before_call(CUpti_CallbackId id, const void *parameters, bool may_wait);
  void after_call(CUpti_CallbackId id, const void *parameters, CUcontext context, bool may_wait);

  /// The runtime finds `__managed__` variables with no call that CUPTI shows, so they are looked up
  /// by name in the module of each new kernel.
  void module_loaded(std::string_view cubin);
  void add_variables(CUfunction function, CUcontext context);

  Block *find(uint64_t pointer);
  void reached_by_kernel(Block &block);
  /// Addresses differ from run to run, so one into a block becomes its offset there.
  void make_addresses_relative(std::string &bytes);

  void before_device_work();
  void after_wait();
  /// Checks every guard, and takes the results that are left, while the contexts still exist.
  void settle();
  void forget(CUcontext context);

private:
  Block &add(CUdeviceptr address, uint64_t bytes, CUcontext context);
  void replace_with_guarded(CUpti_CallbackId id, const void *parameters, CUcontext context,
                            bool may_wait);
  void share(Block &block);
  void settle(Block &block);
  CUstream own_stream(CUcontext context);
  std::string read(const Block &block, uint64_t offset, uint64_t bytes);

  Observer &observer_;
  std::map<CUdeviceptr, Block> blocks_;
  std::set<CUdeviceptr> shared_;
  std::set<std::string> variables_;
  std::map<CUcontext, CUstream> streams_;
  DeviceWait wait_;
  bool idle_ = true;
  uint64_t shared_bytes_read_ = 0;
};

} // namespace spillway
