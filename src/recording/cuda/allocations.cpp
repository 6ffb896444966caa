#include "recording/cuda/allocations.h"

#include "recording/cuda/driver.h"
#include "support/text.h"

namespace spillway {
namespace {

/// What a call did: made this allocation or, with size 0, freed the one at this address.
using Effect = Allocation (*)(const void *parameters);

uint64_t address_of(const void *pointer) { return reinterpret_cast<uint64_t>(pointer); }

/// The call that imports memory does not say how much.
Allocation imported(CUdeviceptr address) {
  size_t size = 0;
  CUDA_TRY(cuMemGetAddressRange)(&address, &size, address);
  return {address, size, Allocation::borrowed};
}

#define CALL(name, ...) DRIVER_CALL(name, Allocation{__VA_ARGS__})

const std::map<CUpti_CallbackId, Effect> &effects() {
  using enum Allocation::Kind;
  static const auto *const table = new std::map<CUpti_CallbackId, Effect>{
      CALL(cuMemAlloc_v2, *p.dptr, p.bytesize),
      CALL(cuMemAllocPitch_v2, *p.dptr, *p.pPitch * p.Height),
      CALL(cuMemAllocManaged, *p.dptr, p.bytesize, managed),
      CALL(cuMemAllocAsync, *p.dptr, p.bytesize, borrowed),
      CALL(cuMemAllocAsync_ptsz, *p.dptr, p.bytesize, borrowed),
      CALL(cuMemAllocFromPoolAsync, *p.dptr, p.bytesize, borrowed),
      CALL(cuMemAllocFromPoolAsync_ptsz, *p.dptr, p.bytesize, borrowed),
      CALL(cuMemSetAccess, p.ptr, p.size, mapped), // until then, a mapping cannot be read
      CALL(cuMemAllocHost_v2, address_of(*p.pp), p.bytesize, pinned),
      CALL(cuMemHostAlloc, address_of(*p.pp), p.bytesize, pinned),
      CALL(cuMemHostRegister_v2, address_of(p.p), p.bytesize, pinned),
      CALL(cuExternalMemoryGetMappedBuffer, *p.devPtr, p.bufferDesc->size, borrowed),
      DRIVER_CALL(cuGraphicsResourceGetMappedPointer_v2,
                  p.pDevPtr != nullptr ? imported(*p.pDevPtr) : Allocation{}),
      DRIVER_CALL(cuIpcOpenMemHandle, imported(*p.pdptr)),
      DRIVER_CALL(cuIpcOpenMemHandle_v2, imported(*p.pdptr)),
      DRIVER_CALL(cuMemPoolImportPointer, imported(*p.ptr_out)),
      CALL(cuIpcCloseMemHandle, p.dptr),
      CALL(cuMemFree_v2, p.dptr),
      CALL(cuMemFreeAsync, p.dptr),
      CALL(cuMemFreeAsync_ptsz, p.dptr),
      CALL(cuMemFreeHost, address_of(p.p)),
      CALL(cuMemHostUnregister, address_of(p.p)),
  };
  return *table;
}

struct HandleEffect {
  uint64_t handle = 0;
  std::optional<Allocations::Handle> made;
};

const std::map<CUpti_CallbackId, HandleEffect (*)(const void *)> &handle_effects() {
  using enum Allocations::Handle;
  static const auto *const table = new std::map<CUpti_CallbackId, HandleEffect (*)(const void *)>{
      DRIVER_CALL(cuTexObjectCreate,
                  HandleEffect{*p.pTexObject, p.pResViewDesc != nullptr ? texture_view : texture}),
      DRIVER_CALL(cuSurfObjectCreate, HandleEffect{*p.pSurfObject, surface}),
      DRIVER_CALL(cuTexObjectDestroy, HandleEffect{p.texObject}),
      DRIVER_CALL(cuSurfObjectDestroy, HandleEffect{p.surfObject}),
  };
  return *table;
}

} // namespace

std::vector<CUpti_CallbackId> Allocations::callbacks() {
  std::vector<CUpti_CallbackId> ids = calls_in(effects());
  append(ids, calls_in(handle_effects()));
  append(ids, {CUPTI_DRIVER_TRACE_CBID_cuMemUnmap, CUPTI_DRIVER_TRACE_CBID_cuCtxSetLimit});
  return ids;
}

void Allocations::note(CUpti_CallbackId id, const void *parameters, CUcontext context) {
  if (const auto row = handle_effects().find(id); row != handle_effects().end()) {
    const auto [handle, made] = row->second(parameters);
    handles.erase(handle);
    if (made) handles.emplace(handle, *made);
    handle_contexts_[handle] = context;
  } else if (id == CUPTI_DRIVER_TRACE_CBID_cuCtxSetLimit) {
    const auto &p = *static_cast<const cuCtxSetLimit_params *>(parameters);
    limits_[context][p.limit] = p.value;
  } else if (id == CUPTI_DRIVER_TRACE_CBID_cuMemUnmap) {
    const auto &p = *static_cast<const cuMemUnmap_params *>(parameters);
    erase(p.ptr, p.ptr + p.size);
  } else if (auto allocation = effect_of(id, parameters)) {
    if (allocation->kind != Allocation::mapped) allocation->context = context;
    if (allocation->size == 0)
      by_address_.erase(allocation->address);
    else
      add(*allocation);
  }
}

std::optional<Allocation> Allocations::effect_of(CUpti_CallbackId id, const void *parameters) {
  const auto effect = effects().find(id);
  return effect == effects().end() ? std::nullopt : std::optional(effect->second(parameters));
}

void Allocations::add(Allocation allocation) {
  for (const uint64_t beside : {allocation.address - 1, allocation.end()})
    if (const Allocation *other = find(beside); allocation.kind == Allocation::mapped &&
                                                other != nullptr &&
                                                other->kind == Allocation::mapped) {
      const uint64_t begin = std::min(allocation.address, other->address);
      allocation = {begin, std::max(allocation.end(), other->end()) - begin, Allocation::mapped,
                    nullptr, allocation.is_arena || other->is_arena};
    }
  erase(allocation.address, allocation.end());
  by_address_[allocation.address] = allocation;
}

// Of mapped memory, what lies around the range stays.
void Allocations::erase(uint64_t begin, uint64_t end) {
  auto entry = by_address_.upper_bound(begin);
  if (entry != by_address_.begin() && std::prev(entry)->second.end() > begin) --entry;
  while (entry != by_address_.end() && entry->first < end) {
    const Allocation whole = entry->second;
    entry = by_address_.erase(entry);
    for (const auto &[from, to] : {std::pair(whole.address, begin), std::pair(end, whole.end())})
      if (from < to && whole.kind == Allocation::mapped)
        by_address_[from] = {from, to - from, whole.kind, nullptr, whole.is_arena};
  }
}

bool Allocations::note_pointer(uint64_t word) {
  const Allocation *found = find(word);
  if (found != nullptr && word != found->address && word != found->end())
    by_address_.at(found->address).is_arena = true;
  return found != nullptr;
}

void Allocations::forget(CUcontext context) {
  std::erase_if(by_address_, [&](const auto &entry) { return entry.second.context == context; });
  std::erase_if(handles,
                [&](const auto &entry) { return handle_contexts_[entry.first] == context; });
  limits_.erase(context);
}

std::map<int, uint64_t> Allocations::limits_here() const {
  CUcontext context = nullptr;
  CUDA_CALL(cuCtxGetCurrent, &context);
  return limits_.contains(context) ? limits_.at(context) : std::map<int, uint64_t>{};
}

const Allocation *Allocations::find(uint64_t pointer) const {
  const auto after = by_address_.upper_bound(pointer);
  if (after == by_address_.begin()) return nullptr;
  const Allocation &candidate = std::prev(after)->second;
  return pointer - candidate.address <= candidate.size ? &candidate : nullptr;
}

std::pair<uint64_t, uint64_t> Allocations::bounds() const {
  if (by_address_.empty()) return {};
  const Allocation &last = by_address_.rbegin()->second;
  return {by_address_.begin()->first, last.end()};
}

} // namespace spillway
