// What forms.cu needs of CUDA's runtime beyond ../programs/cuda_on_fibers.h.
#define cudaSuccess 0
enum { cudaLaunchAttributeProgrammaticStreamSerialization = 6 };
enum { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };
struct cudaFuncAttributes { int ptxVersion; };
struct cudaLaunchAttribute {
  int id;
  struct { int programmaticStreamSerializationAllowed; } val;
};
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute *attrs;
  unsigned numAttrs;
};

inline int cudaFuncGetAttributes(cudaFuncAttributes *found, const void *) { return found->ptxVersion = 90, 0; }
inline int cudaFuncSetAttribute(const void *, int, int) { return 0; }

template <typename... Parameters, typename... Arguments>
int cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...), Arguments &&...arguments) {
  cpu::launch(config->gridDim, config->blockDim)("", kernel, Parameters(arguments)...);
  return 0;
}
