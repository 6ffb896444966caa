#include "recording/cuda/launch_call.h"

#include "recording/cuda/driver.h"

namespace spillway {
namespace {

template <typename Sizes>
LaunchCall sized(CUfunction function, const Sizes &p, void **arguments, bool own_stream) {
  return {.function = function,
          .launch = LaunchCall::sizes_in(p),
          .stream = own_stream ? own_stream_for_null(p.hStream) : p.hStream,
          .arguments = arguments};
}

template <typename P> LaunchCall plain(const void *parameters, bool own_stream) {
  const auto &p = *static_cast<const P *>(parameters);
  LaunchCall call = sized(p.f, p, p.kernelParams, own_stream);
  call.extra = p.extra;
  return call;
}

template <typename P> LaunchCall extended(const void *parameters, bool own_stream) {
  const auto &p = *static_cast<const P *>(parameters);
  LaunchCall call = sized(p.f, *p.config, p.kernelParams, own_stream);
  call.extra = p.extra;
  for (const CUlaunchAttribute &attribute : std::span(p.config->attrs, p.config->numAttrs))
    call.take(attribute);
  return call;
}

template <typename P> LaunchCall cooperative(const void *parameters, bool own_stream) {
  const auto &p = *static_cast<const P *>(parameters);
  LaunchCall call = sized(p.f, p, p.kernelParams, own_stream);
  call.launch.cooperative = true;
  return call;
}

struct Reader {
  CUpti_CallbackId id;
  LaunchCall (*read)(const void *, bool);
  bool own_stream;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `reader` names a template
#define BOTH_STREAMS(name, reader)                                                                 \
  Reader{CUPTI_DRIVER_TRACE_CBID_##name, reader<name##_params>, false}, Reader {                   \
    CUPTI_DRIVER_TRACE_CBID_##name##_ptsz, reader<name##_ptsz_params>, true                        \
  }

// NOLINTEND(bugprone-macro-parentheses)

constexpr std::array readers{BOTH_STREAMS(cuLaunchKernel, plain),
                             BOTH_STREAMS(cuLaunchKernelEx, extended),
                             BOTH_STREAMS(cuLaunchCooperativeKernel, cooperative)};

} // namespace

FunctionInfo::FunctionInfo(CUfunction given) : handle(given) {
  const char *name = nullptr;
  if (CUDA_TRY(cuFuncGetName)(&name, handle) != CUDA_SUCCESS) {
    CUDA_CALL(cuKernelGetFunction, &handle, reinterpret_cast<CUkernel>(given));
    CUDA_CALL(cuFuncGetName, &name, handle);
  }
  symbol = name;
  for (size_t offset = 0, size = 0;
       CUDA_TRY(cuFuncGetParamInfo)(handle, parameters.size(), &offset, &size) == CUDA_SUCCESS;)
    parameters.emplace_back(offset, size);
}

std::vector<CUpti_CallbackId> LaunchCall::callbacks() {
  std::vector<CUpti_CallbackId> ids;
  ids.reserve(readers.size());
  for (const Reader &reader : readers) ids.push_back(reader.id);
  return ids;
}

std::optional<LaunchCall> LaunchCall::from(CUpti_CallbackId id, const void *parameters) {
  for (const Reader &reader : readers)
    if (reader.id == id) return reader.read(parameters, reader.own_stream);
  return std::nullopt;
}

void LaunchCall::take(const CUlaunchAttribute &attribute) {
  const CUlaunchAttributeValue &value = attribute.value;
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) launch.cooperative = value.cooperative != 0;
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
    launch.carveout = static_cast<int>(value.sharedMemCarveout);
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
    if (const Dim3 size{value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
        volume(size) > 1)
      launch.cluster = size;
}

std::string LaunchCall::argument(size_t position, size_t offset, size_t size) const {
  if (arguments != nullptr) return {static_cast<const char *>(arguments[position]), size};
  for (void **entry = extra; entry != nullptr && *entry != CU_LAUNCH_PARAM_END; entry += 2)
    if (*entry == CU_LAUNCH_PARAM_BUFFER_POINTER)
      return {static_cast<const char *>(entry[1]) + offset, size};
  throw Refusal("it is launched with no arguments, though it takes some");
}

} // namespace spillway
