// Tables from the driver's calls to what they mean.
#pragma once

#include <cupti.h>

#include <map>
#include <vector>

/// A row whose function evaluates an expression of the call's parameters, `p`.
#define DRIVER_CALL(name, ...)                                                                     \
  {CUPTI_DRIVER_TRACE_CBID_##name, [](const void *parameters) {                                    \
     const auto &p = *static_cast<const name##_params *>(parameters);                              \
     return __VA_ARGS__;                                                                           \
   }}

namespace spillway {

/// In the per-thread variants of a call, stream 0 means the thread's own.
inline CUstream own_stream_for_null(CUstream stream) {
  return stream != nullptr ? stream : CU_STREAM_PER_THREAD;
}

template <typename Reader>
std::vector<CUpti_CallbackId> calls_in(const std::map<CUpti_CallbackId, Reader> &table) {
  std::vector<CUpti_CallbackId> ids;
  ids.reserve(table.size());
  for (const auto &[id, reader] : table) ids.push_back(id);
  return ids;
}

} // namespace spillway
