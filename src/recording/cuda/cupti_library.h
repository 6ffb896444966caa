#pragma once

#include "runner/record_program.h"
#include "support/error.h"
#include "support/shared_library.h"

#include <cupti.h>

#define CUPTI_TRY(name) SPILLWAY_IMPORT(::spillway::cupti_library(), name)
#define CUPTI_CALL(name, ...) ::spillway::check_cupti(CUPTI_TRY(name)(__VA_ARGS__), #name)

namespace spillway {

inline const SharedLibrary &cupti_library() {
  static const auto *const library = // never destroyed: it is used while the program exits
      new SharedLibrary(environment(recorder_cupti_variable).value_or("libcupti.so"),
                        "install CUPTI");
  return *library;
}

inline void check_cupti(CUptiResult status, const char *call) {
  if (status == CUPTI_SUCCESS) return;
  const char *meaning = nullptr;
  CUPTI_TRY(cuptiGetResultString)(status, &meaning);
  throw Error("{} failed with {}; CUPTI must suit the driver, and serves one tool at a time", call,
              meaning != nullptr ? meaning : "an unknown error");
}

/// Starts collecting activity records of these kinds. They come to `take` late, and on any thread.
template <void (*take)(const CUpti_Activity &)>
void collect_activity(std::initializer_list<CUpti_ActivityKind> kinds) {
  constexpr size_t buffer_bytes = 4 << 20;
  CUPTI_CALL(
      cuptiActivityRegisterCallbacks,
      [](uint8_t **buffer, size_t *size, size_t *most_records) {
        *buffer = static_cast<uint8_t *>(std::malloc(buffer_bytes));
        *size = buffer_bytes;
        *most_records = 0;
      },
      [](CUcontext, uint32_t, uint8_t *buffer, size_t, size_t bytes) {
        for (CUpti_Activity *record = nullptr;
             CUPTI_TRY(cuptiActivityGetNextRecord)(buffer, bytes, &record) == CUPTI_SUCCESS;)
          take(*record);
        std::free(buffer);
      });
  for (const CUpti_ActivityKind kind : kinds) CUPTI_CALL(cuptiActivityEnable, kind);
}

inline void flush_activity() { CUPTI_TRY(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED); }

// Later versions of these records keep the fields that Spillway reads in place.
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;

inline bool succeeded(const CUpti_CallbackData &call) {
  return *static_cast<const CUresult *>(call.functionReturnValue) == CUDA_SUCCESS;
}

} // namespace spillway
