// CUDA's driver API and HIP's module API, which differ in little but their names. Both are loaded
// at run time, and declared here so that neither's headers are needed.
#pragma once

#include "spillway/amp/abi.h"

#include <dlfcn.h>

namespace spillway::amp {

class GpuDriver {
  Vendor vendor_;
  void *library_ = open();

  void *open() const {
    if (vendor_ == Vendor::nvidia) return dlopen("libcuda.so.1", RTLD_NOW);
    for (const char *name :
         {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"})
      if (void *library = dlopen(name, RTLD_NOW)) return library;
    return nullptr;
  }

  template <class Signature> Signature *find(const char *cuda, const char *hip) const {
    const char *name = vendor_ == Vendor::nvidia ? cuda : hip;
    if (library_ == nullptr || name == nullptr) return nullptr;
    return reinterpret_cast<Signature *>(dlsym(library_, name));
  }

public:
  explicit GpuDriver(Vendor vendor) : vendor_(vendor) {}

  // The values of CUresult, CUfunction_attribute and CUdevice_attribute. HIP shares the first
  // three.
  static constexpr int out_of_memory = 2;
  static constexpr int function_threads = 0;
  static constexpr int function_static_shared = 1;
  static constexpr int function_dynamic_shared = 8;
  static constexpr int device_major = 75;
  static constexpr int device_minor = 76;
  static constexpr int device_shared_opt_in = 97;
  /// From an illegal address to a failed launch: the context is lost.
  static bool is_fault(int result) {
    return result == 700 || result == 702 || (result >= 710 && result <= 719);
  }

#define SPILLWAY_CALL(name, cuda, hip, ...)                                                        \
  int (*const name)(__VA_ARGS__) = find<int(__VA_ARGS__)>(cuda, hip)
  SPILLWAY_CALL(init, "cuInit", "hipInit", unsigned);
  SPILLWAY_CALL(device_count, "cuDeviceGetCount", "hipGetDeviceCount", int *);
  SPILLWAY_CALL(device, "cuDeviceGet", "hipDeviceGet", int *, int);
  SPILLWAY_CALL(device_name, "cuDeviceGetName", "hipDeviceGetName", char *, int, int);
  SPILLWAY_CALL(device_bytes, "cuDeviceTotalMem_v2", "hipDeviceTotalMem", size_t *, int);
  SPILLWAY_CALL(device_attribute, "cuDeviceGetAttribute", nullptr, int *, int, int);
  SPILLWAY_CALL(retain_context, "cuDevicePrimaryCtxRetain", nullptr, void **, int);
  SPILLWAY_CALL(set_context, "cuCtxSetCurrent", nullptr, void *);
  SPILLWAY_CALL(set_device, nullptr, "hipSetDevice", int);
  SPILLWAY_CALL(synchronize, "cuCtxSynchronize", "hipDeviceSynchronize", );
  SPILLWAY_CALL(allocate, "cuMemAlloc_v2", "hipMalloc", char **, size_t);
  SPILLWAY_CALL(free, "cuMemFree_v2", "hipFree", char *);
  SPILLWAY_CALL(fill, "cuMemsetD8_v2", "hipMemsetD8", char *, unsigned char, size_t);
  SPILLWAY_CALL(upload, "cuMemcpyHtoD_v2", "hipMemcpyHtoD", char *, const char *, size_t);
  SPILLWAY_CALL(download, "cuMemcpyDtoH_v2", "hipMemcpyDtoH", char *, const char *, size_t);
  SPILLWAY_CALL(move, "cuMemcpyDtoD_v2", "hipMemcpyDtoD", char *, const char *, size_t);
  SPILLWAY_CALL(load, "cuModuleLoadData", "hipModuleLoadData", void **, const void *);
  SPILLWAY_CALL(function, "cuModuleGetFunction", "hipModuleGetFunction", void **, void *,
                const char *);
  SPILLWAY_CALL(function_attribute, "cuFuncGetAttribute", "hipFuncGetAttribute", int *, int,
                void *);
  SPILLWAY_CALL(set_function_attribute, "cuFuncSetAttribute", nullptr, void *, int, int);
  SPILLWAY_CALL(launch, "cuLaunchKernel", "hipModuleLaunchKernel", void *, unsigned, unsigned,
                unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **);
#undef SPILLWAY_CALL

  Vendor vendor() const { return vendor_; }

  const char *describe(int result) const {
    if (vendor_ == Vendor::amd)
      return find<const char *(int)>(nullptr, "hipGetErrorString")(result);
    const char *text = nullptr;
    find<int(int, const char **)>("cuGetErrorString", nullptr)(result, &text);
    return text != nullptr ? text : "unknown error";
  }
};

} // namespace spillway::amp
