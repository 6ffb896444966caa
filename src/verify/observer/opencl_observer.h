// The observer as a layer between a program and the OpenCL loader.
#pragma once

#include "verify/observer/observer.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

namespace spillway {

/// The calls that the layer takes over; null unless `verify` runs this process.
const cl_icd_dispatch *start_opencl_observer(const cl_icd_dispatch &driver);
/// Completes the trace. The program's exit does so too.
void finish_opencl_observer();

/// The two kinds of run. Each fills in `calls`, and gives what is left to do at the end.
std::function<void()> watch_opencl_data(Observer &observer, const cl_icd_dispatch &driver,
                                        cl_icd_dispatch &calls);
std::function<void()> time_opencl_work(Observer &observer, const cl_icd_dispatch &driver,
                                       cl_icd_dispatch &calls);

} // namespace spillway
