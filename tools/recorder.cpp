#include "recording/cuda/recorder.h"
#include "timeline/tracer/tracer.h"
#include "verify/observer/cuda_observer.h"

/// The CUDA driver calls this in the library that CUDA_INJECTION64_PATH names.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  if (!spillway::inject_observer() && !spillway::inject_cuda_tracer()) spillway::inject_recorder();
  return 1;
}
