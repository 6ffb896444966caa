#include "verify/observer/cuda_memory.h"

#include "machine/binary.h"
#include "recording/cuda/driver.h"

#include <llvm/ADT/ScopeExit.h>

namespace spillway {
namespace {

/// Past this, memory that the host reads in place is looked at only when it is freed.
constexpr uint64_t most_shared_bytes_read = uint64_t{16} << 30;

/// A call that made device memory, and how to make the same again in another size.
struct Made {
  CUdeviceptr *result = nullptr;
  uint64_t bytes = 0;
  std::function<CUresult(CUdeviceptr *, size_t)> allocate;
  std::optional<CUstream> stream;
  bool managed = false;
};

Made plain(CUdeviceptr *result, uint64_t bytes) { return {result, bytes, CUDA_TRY(cuMemAlloc)}; }

Made managed(const cuMemAllocManaged_params &p) {
  return {p.dptr,
          p.bytesize,
          [&](auto... all) { return CUDA_TRY(cuMemAllocManaged)(all..., p.flags); },
          {},
          true};
}

Made pooled(const auto &p, CUstream stream) {
  const auto allocate = [&, stream](auto... all) {
    if constexpr (requires { p.pool; })
      return CUDA_TRY(cuMemAllocFromPoolAsync)(all..., p.pool, stream);
    else
      return CUDA_TRY(cuMemAllocAsync)(all..., stream);
  };
  return {p.dptr, p.bytesize, allocate, stream};
}

/// Memory that is taken as the program gets it.
struct Found {
  CUdeviceptr address = 0;
  uint64_t bytes = 0;
  bool is_pinned = true;
};

CUdeviceptr address_of(const void *pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

template <typename Result> using Table = std::map<CUpti_CallbackId, Result (*)(const void *)>;

template <typename Result>
std::optional<Result> look_up(const Table<Result> *table, CUpti_CallbackId id,
                              const void *parameters) {
  const auto row = table->find(id);
  return row == table->end() ? std::nullopt : std::optional(row->second(parameters));
}

std::optional<Made> made_by(CUpti_CallbackId id, const void *call) {
  static const auto *const table = new Table<Made>{
      DRIVER_CALL(cuMemAlloc_v2, plain(p.dptr, p.bytesize)),
      DRIVER_CALL(cuMemAllocPitch_v2, plain(p.dptr, *p.pPitch * p.Height)),
      DRIVER_CALL(cuMemAllocManaged, managed(p)),
      DRIVER_CALL(cuMemAllocAsync, pooled(p, p.hStream)),
      DRIVER_CALL(cuMemAllocAsync_ptsz, pooled(p, own_stream_for_null(p.hStream))),
      DRIVER_CALL(cuMemAllocFromPoolAsync, pooled(p, p.hStream)),
      DRIVER_CALL(cuMemAllocFromPoolAsync_ptsz, pooled(p, own_stream_for_null(p.hStream))),
  };
  return look_up(table, id, call);
}

std::optional<Found> found_by(CUpti_CallbackId id, const void *call) {
  static const auto *const table = new Table<Found>{
      DRIVER_CALL(cuMemAllocHost_v2, Found{address_of(*p.pp), p.bytesize}),
      DRIVER_CALL(cuMemHostAlloc, Found{address_of(*p.pp), p.bytesize}),
      DRIVER_CALL(cuMemHostRegister_v2, Found{address_of(p.p), p.bytesize}),
      DRIVER_CALL(cuMemMap, Found{p.ptr, p.size, false}),
  };
  return look_up(table, id, call);
}

std::optional<CUdeviceptr> freed_by(CUpti_CallbackId id, const void *call) {
  static const auto *const table = new Table<CUdeviceptr>{
      DRIVER_CALL(cuMemFree_v2, p.dptr),
      DRIVER_CALL(cuMemFreeAsync, p.dptr),
      DRIVER_CALL(cuMemFreeAsync_ptsz, p.dptr),
      DRIVER_CALL(cuMemUnmap, p.ptr),
      DRIVER_CALL(cuMemFreeHost, address_of(p.p)),
      DRIVER_CALL(cuMemHostUnregister, address_of(p.p)),
  };
  return look_up(table, id, call);
}

bool is_managed(CUdeviceptr address) {
  unsigned managed = 0;
  CUDA_TRY(cuPointerGetAttribute)(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
  return managed != 0;
}

} // namespace

CudaMemory::Block *CudaMemory::find(uint64_t pointer) {
  const auto after = blocks_.upper_bound(pointer);
  if (after == blocks_.begin()) return nullptr;
  Block &block = std::prev(after)->second;
  return pointer - block.address <= block.bytes ? &block : nullptr;
}

CudaMemory::Block &CudaMemory::add(CUdeviceptr address, uint64_t bytes, CUcontext context) {
  shared_.erase(address);
  return blocks_[address] = {address, bytes, observer_.add_buffer(bytes), context};
}

CUstream CudaMemory::own_stream(CUcontext context) {
  CUstream &stream = streams_[context];
  if (stream == nullptr) CUDA_CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  return stream;
}

void CudaMemory::replace_with_guarded(CUpti_CallbackId id, const void *parameters,
                                      CUcontext context, bool may_wait) {
  const auto made = made_by(id, parameters);
  if (!made || made->bytes == 0) return;
  CUdeviceptr &address = *made->result;
  uint64_t guard_bytes = 0;
  if (CUdeviceptr larger = 0;
      may_wait &&
      made->allocate(&larger, made->bytes + guard_bytes_for(made->bytes)) == CUDA_SUCCESS) {
    guard_bytes = guard_bytes_for(made->bytes);
    const CUdeviceptr given = std::exchange(address, larger);
    if (made->stream)
      CUDA_CALL(cuMemFreeAsync, given, *made->stream);
    else if (wait_.until_idle()) // as freeing would, but with a limit
      CUDA_CALL(cuMemFree, given);
  }
  Block &block = add(address, made->bytes, context);
  if (made->managed) share(block);
  if (!may_wait) return;
  CUstream stream = made->stream ? *made->stream : own_stream(context);
  CUDA_CALL(cuMemsetD8Async, address, observer_.orders.variation.fill_of_new_memory(), block.bytes,
            stream);
  if (guard_bytes > 0)
    CUDA_CALL(cuMemsetD8Async, address + block.bytes, guard_fill(block.buffer), guard_bytes,
              stream);
  if (!made->stream) CUDA_CALL(cuStreamSynchronize, stream);
  block.guard_bytes = guard_bytes;
}

void CudaMemory::after_call(CUpti_CallbackId id, const void *parameters, CUcontext context,
                            bool may_wait) {
  replace_with_guarded(id, parameters, context, may_wait);
  if (id == CUPTI_DRIVER_TRACE_CBID_cuMemHostGetDevicePointer_v2)
    if (Block *block = find(
            address_of(static_cast<const cuMemHostGetDevicePointer_v2_params *>(parameters)->p)))
      reached_by_kernel(*block);
  const auto found = found_by(id, parameters);
  if (!found || found->bytes == 0) return;
  Block &block = add(found->address, found->bytes, context);
  if (found->is_pinned) block.pinned = reinterpret_cast<char *>(block.address);
}

void CudaMemory::module_loaded(std::string_view cubin) try {
  for (const Variable &variable : read_binary(cubin).variables) variables_.insert(variable.symbol);
} catch (const InputError &) {
  return; // code of a kind that is not read has its variables copied, and those copies are seen
}

void CudaMemory::add_variables(CUfunction function, CUcontext context) {
  CUmodule module = nullptr;
  CUDA_CALL(cuFuncGetModule, &module, function);
  for (const std::string &symbol : variables_) {
    CUdeviceptr address = 0;
    size_t bytes = 0;
    if (CUDA_TRY(cuModuleGetGlobal)(&address, &bytes, module, symbol.c_str()) != CUDA_SUCCESS ||
        blocks_.contains(address) || bytes == 0)
      continue;
    Block &block = add(address, bytes, context);
    if (is_managed(address)) share(block);
  }
}

void CudaMemory::share(Block &block) {
  block.shared = {block.buffer, {reinterpret_cast<char *>(block.address), block.bytes}};
  shared_.insert(block.address);
}

void CudaMemory::before_call(CUpti_CallbackId id, const void *parameters, bool may_wait) {
  const auto address = freed_by(id, parameters);
  auto freed = address ? blocks_.extract(*address) : decltype(blocks_)::node_type();
  if (!freed) return;
  shared_.erase(*address);
  if (may_wait) settle(freed.mapped());
}

void CudaMemory::reached_by_kernel(Block &block) {
  if (block.pinned != nullptr && !block.shared) share(block);
}

void CudaMemory::make_addresses_relative(std::string &bytes) {
  if (blocks_.empty()) return;
  const uint64_t lowest = blocks_.begin()->first;
  const uint64_t highest = blocks_.rbegin()->first + blocks_.rbegin()->second.bytes;
  for (uint64_t at = 0, word = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
    std::memcpy(&word, &bytes[at], sizeof word);
    const Block *block = word >= lowest && word <= highest ? find(word) : nullptr;
    if (block == nullptr || (word >> 40) == 0) continue; // a low one may be any integer
    word = (word - block->address) | (uint64_t{0x7f} << 40);
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

std::string CudaMemory::read(const Block &block, uint64_t offset, uint64_t bytes) {
  if (block.pinned != nullptr) return {block.pinned + offset, bytes};
  std::string contents(bytes, '\0');
  CUcontext context = block.context;
  if (context == nullptr) CUDA_CALL(cuCtxGetCurrent, &context);
  CUDA_CALL(cuCtxPushCurrent, context);
  const llvm::scope_exit pop([] { CUDA_TRY(cuCtxPopCurrent)(nullptr); });
  CUDA_CALL(cuMemcpyDtoHAsync, contents.data(), block.address + offset, bytes, own_stream(context));
  CUDA_CALL(cuStreamSynchronize, own_stream(context));
  return contents;
}

void CudaMemory::before_device_work() {
  for (const CUdeviceptr address : shared_) {
    Block &block = blocks_.at(address);
    if (block.shared->seen && (!idle_ || shared_bytes_read_ > most_shared_bytes_read)) continue;
    shared_bytes_read_ += block.bytes;
    observer_.before_launch(*block.shared, read(block, 0, block.bytes));
  }
  idle_ = false;
}

// One stream may have been waited for while another still writes.
void CudaMemory::after_wait() {
  if (idle_ || shared_.empty() || shared_bytes_read_ > most_shared_bytes_read ||
      !wait_.until_idle())
    return;
  idle_ = true;
  for (const CUdeviceptr address : shared_) {
    Block &block = blocks_.at(address);
    shared_bytes_read_ += block.bytes;
    observer_.after_wait(*block.shared, read(block, 0, block.bytes));
  }
}

void CudaMemory::settle(Block &block) {
  if (block.guard_bytes == 0 && !block.shared) return;
  if (block.context != nullptr) CUDA_CALL(cuCtxPushCurrent, block.context);
  const llvm::scope_exit pop([&] {
    if (block.context != nullptr) CUDA_TRY(cuCtxPopCurrent)(nullptr);
  });
  if (!wait_.until_idle()) return;
  if (block.guard_bytes > 0)
    observer_.check_guard(block.buffer, read(block, block.bytes, block.guard_bytes));
  if (!block.shared) return;
  if (!idle_) observer_.after_wait(*block.shared, read(block, 0, block.bytes));
  observer_.take_results(*block.shared);
}

void CudaMemory::settle() {
  std::map<int, Block *> by_age;
  for (auto &[address, block] : blocks_) by_age[block.buffer] = &block;
  const llvm::scope_exit take_what_was_seen([&] {
    for (const auto &[buffer, block] : by_age)
      if (block->shared) observer_.take_results(*block->shared);
  });
  for (const auto &[buffer, block] : by_age) settle(*block);
}

void CudaMemory::forget(CUcontext context) {
  std::erase_if(blocks_, [&](const auto &entry) { return entry.second.context == context; });
  std::erase_if(shared_, [&](CUdeviceptr address) { return !blocks_.contains(address); });
  streams_.erase(context);
  wait_ = {};
}

} // namespace spillway
