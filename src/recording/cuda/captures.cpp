#include "recording/cuda/captures.h"

#include "recording/cuda/driver.h"

namespace spillway {
namespace {

const std::map<CUpti_CallbackId, CUstream (*)(const void *)> &stream_readers() {
  static const auto *const table = new std::map<CUpti_CallbackId, CUstream (*)(const void *)>{
      DRIVER_CALL(cuStreamBeginCapture_v2, p.hStream),
      DRIVER_CALL(cuStreamBeginCapture_v2_ptsz, own_stream_for_null(p.hStream)),
      DRIVER_CALL(cuStreamBeginCaptureToGraph, p.hStream),
      DRIVER_CALL(cuStreamBeginCaptureToGraph_ptsz, own_stream_for_null(p.hStream)),
      DRIVER_CALL(cuStreamEndCapture, p.hStream),
      DRIVER_CALL(cuStreamEndCapture_ptsz, own_stream_for_null(p.hStream)),
  };
  return *table;
}

bool is_being_captured(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_TRY(cuStreamIsCapturing)(stream, &status) == CUDA_SUCCESS &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

} // namespace

std::vector<CUpti_CallbackId> Captures::callbacks() { return calls_in(stream_readers()); }

// Either call may fail, and leave a capture begun, ended or as it was: the driver is asked which.
void Captures::note(CUpti_CallbackId id, const CUpti_CallbackData &call) {
  const auto reader = stream_readers().find(id);
  if (reader == stream_readers().end()) return;
  CUstream stream = reader->second(call.functionParams);
  const std::pair key{stream, stream == CU_STREAM_PER_THREAD ? std::this_thread::get_id()
                                                             : std::thread::id()};
  if (call.callbackSite == CUPTI_API_ENTER)
    streams_.insert(key);
  else if (!is_being_captured(stream))
    streams_.erase(key);
}

bool Captures::holds(CUstream stream) const { return any() && is_being_captured(stream); }

} // namespace spillway
