#include "replay/recorder/recorder.h"

/// The CUDA driver calls this in the library that CUDA_INJECTION64_PATH names.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  spillway::inject_recorder();
  return 1;
}
