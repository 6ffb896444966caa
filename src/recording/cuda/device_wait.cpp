#include "recording/cuda/device_wait.h"

#include "recording/cuda/driver.h"
#include "support/clock.h"

#include <thread>

namespace spillway {
namespace {

constexpr double patience_seconds = 10;

} // namespace

bool DeviceWait::until_idle() try {
  if (given_up_on_ != nullptr) {
    if (CUDA_TRY(cuEventQuery)(given_up_on_) == CUDA_ERROR_NOT_READY) return false;
    CUDA_TRY(cuEventDestroy)(std::exchange(given_up_on_, nullptr));
  }
  CUcontext context = nullptr;
  CUevent all_work = nullptr;
  CUDA_CALL(cuCtxGetCurrent, &context);
  CUDA_CALL(cuEventCreate, &all_work, CU_EVENT_DISABLE_TIMING);
  CUDA_CALL(cuCtxRecordEvent, context, all_work);
  for (const Stopwatch watch; CUDA_TRY(cuEventQuery)(all_work) == CUDA_ERROR_NOT_READY;) {
    if (watch.seconds() > patience_seconds) {
      given_up_on_ = all_work;
      return false;
    }
    std::this_thread::yield();
  }
  CUDA_TRY(cuEventDestroy)(all_work);
  CUDA_CALL(cuCtxSynchronize);
  return true;
} catch (const MissingTool &) { // before CUDA 12.5, a wait for a whole context has no limit
  CUDA_CALL(cuCtxSynchronize);
  return true;
}

} // namespace spillway
