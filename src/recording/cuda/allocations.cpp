#include "recording/cuda/allocations.h"

#include "support/text.h"

namespace spillway {
namespace {

/// What a call did: made this allocation or, with size 0, freed the one at this address.
using Effect = Allocation (*)(const void *parameters);

uint64_t address_of(const void *pointer) { return reinterpret_cast<uint64_t>(pointer); }

#define CALL(name, ...) DRIVER_CALL(name, Allocation{__VA_ARGS__})

const std::map<CUpti_CallbackId, Effect> &effects() {
  static const auto *const table = new std::map<CUpti_CallbackId, Effect>{
      CALL(cuMemAlloc_v2, *p.dptr, p.bytesize),
      CALL(cuMemAllocPitch_v2, *p.dptr, *p.pPitch * p.Height),
      CALL(cuMemAllocManaged, *p.dptr, p.bytesize),
      CALL(cuMemAllocAsync, *p.dptr, p.bytesize),
      CALL(cuMemAllocAsync_ptsz, *p.dptr, p.bytesize),
      CALL(cuMemAllocFromPoolAsync, *p.dptr, p.bytesize),
      CALL(cuMemAllocFromPoolAsync_ptsz, *p.dptr, p.bytesize),
      CALL(cuMemMap, p.ptr, p.size),
      CALL(cuMemAllocHost_v2, address_of(*p.pp), p.bytesize, true),
      CALL(cuMemHostAlloc, address_of(*p.pp), p.bytesize, true),
      CALL(cuMemHostRegister_v2, address_of(p.p), p.bytesize, true),
      CALL(cuMemFree_v2, p.dptr),
      CALL(cuMemFreeAsync, p.dptr),
      CALL(cuMemFreeAsync_ptsz, p.dptr),
      CALL(cuMemUnmap, p.ptr),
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
  return ids;
}

void Allocations::note(CUpti_CallbackId id, const void *parameters) {
  if (const auto row = handle_effects().find(id); row != handle_effects().end()) {
    const auto [handle, made] = row->second(parameters);
    handles.erase(handle);
    if (made) handles.emplace(handle, *made);
  }
  const auto effect = effects().find(id);
  if (effect == effects().end()) return;
  const Allocation allocation = effect->second(parameters);
  if (allocation.size == 0)
    by_address_.erase(allocation.address);
  else
    by_address_[allocation.address] = allocation;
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
  return {by_address_.begin()->first, last.address + last.size};
}

} // namespace spillway
