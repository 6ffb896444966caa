#pragma once

#include "replay/record_program.h"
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

} // namespace spillway
