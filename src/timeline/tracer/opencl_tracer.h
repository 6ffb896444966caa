// The tracer as a layer between a program and the OpenCL loader.
#pragma once

#include "recording/opencl/opencl_calls.h"

namespace spillway {

/// The calls that the layer takes over; null unless `timeline` runs this process.
const cl_icd_dispatch *start_opencl_tracer(const cl_icd_dispatch &driver);
/// Completes the log. The program's exit does so too.
void finish_opencl_tracer();

} // namespace spillway
