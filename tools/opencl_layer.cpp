// The OpenCL loader calls these in the libraries that OPENCL_LAYERS names.
#include "recording/opencl/opencl_recorder.h"
#include "timeline/tracer/opencl_tracer.h"
#include "verify/observer/opencl_observer.h"

#pragma GCC visibility push(default)
#include <CL/cl_layer.h>
#pragma GCC visibility pop

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_used) {
  if (name != CL_LAYER_API_VERSION || (value != nullptr && size < sizeof(cl_layer_api_version)))
    return CL_INVALID_VALUE;
  if (value != nullptr) *static_cast<cl_layer_api_version *>(value) = CL_LAYER_API_VERSION_100;
  if (size_used != nullptr) *size_used = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *driver, cl_uint *own_entries,
                   const cl_icd_dispatch **own) {
  *own_entries = sizeof(cl_icd_dispatch) / sizeof(void *);
  if (entries < *own_entries) return CL_INVALID_VALUE;
  *own = spillway::start_opencl_observer(*driver);
  if (*own == nullptr) *own = spillway::start_opencl_tracer(*driver);
  if (*own == nullptr) *own = spillway::start_opencl_layer(*driver);
  return *own != nullptr ? CL_SUCCESS : CL_INVALID_VALUE;
}

// Newer loaders take only a layer that has these as well.
extern "C" __attribute__((visibility("default"))) cl_int
clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch *driver, cl_uint *own_entries,
                          const cl_icd_dispatch **own, const cl_ulong * /*properties*/) {
  return clInitLayer(entries, driver, own_entries, own);
}

extern "C" __attribute__((visibility("default"))) cl_int clDeinitLayer() {
  spillway::finish_opencl_observer();
  spillway::finish_opencl_tracer();
  spillway::finish_opencl_layer();
  return CL_SUCCESS;
}
