#include "verify/observer/cuda_copies.h"

#include "recording/cuda/driver.h"

namespace spillway {
namespace {

/// The driver does not know pageable memory. Managed memory counts as the device's.
bool is_on_host(CUmemorytype type, CUdeviceptr address) {
  if (type == CU_MEMORYTYPE_UNIFIED &&
      CUDA_TRY(cuPointerGetAttribute)(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) !=
          CUDA_SUCCESS)
    return true;
  return type == CU_MEMORYTYPE_HOST;
}

using Copies = std::vector<HostCopy>;

HostRows row(const void *host, size_t bytes) {
  return {const_cast<char *>(static_cast<const char *>(host)), bytes};
}

Copies up(const void *host, CUdeviceptr device, size_t bytes) {
  return {{false, row(host, bytes), device}};
}

Copies down(void *host, CUdeviceptr device, size_t bytes) {
  return {{true, row(host, bytes), device}};
}

Copies either(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  const bool to_host = is_on_host(CU_MEMORYTYPE_UNIFIED, to);
  if (to_host == is_on_host(CU_MEMORYTYPE_UNIFIED, from)) return {};
  return to_host ? down(reinterpret_cast<void *>(to), from, bytes)
                 : up(reinterpret_cast<void *>(from), to, bytes);
}

Copies batch(const auto &p) {
  Copies copies;
  for (size_t i = 0; i < p.count; ++i) append(copies, either(p.dsts[i], p.srcs[i], p.sizes[i]));
  return copies;
}

Copies boxed(const CUDA_MEMCPY3D &copy) {
  const auto one = HostCopy::from(copy);
  return one ? Copies{*one} : Copies{};
}

Copies boxed(const CUDA_MEMCPY2D &copy) {
  return boxed(CUDA_MEMCPY3D{.srcXInBytes = copy.srcXInBytes,
                             .srcY = copy.srcY,
                             .srcMemoryType = copy.srcMemoryType,
                             .srcHost = copy.srcHost,
                             .srcDevice = copy.srcDevice,
                             .srcPitch = copy.srcPitch,
                             .dstXInBytes = copy.dstXInBytes,
                             .dstY = copy.dstY,
                             .dstMemoryType = copy.dstMemoryType,
                             .dstHost = copy.dstHost,
                             .dstDevice = copy.dstDevice,
                             .dstPitch = copy.dstPitch,
                             .WidthInBytes = copy.WidthInBytes,
                             .Height = copy.Height,
                             .Depth = 1});
}

#define WAITING(name, ...)                                                                         \
  DRIVER_CALL(name, CopyCall{__VA_ARGS__}), DRIVER_CALL(name##_ptds, CopyCall{__VA_ARGS__})
#define ON_STREAM(name, ...)                                                                       \
  DRIVER_CALL(name, CopyCall{__VA_ARGS__, p.hStream}),                                             \
      DRIVER_CALL(name##_ptsz, CopyCall{__VA_ARGS__, own_stream_for_null(p.hStream)})

const std::map<CUpti_CallbackId, CopyCall (*)(const void *)> &readers() {
  static const auto *const table = new std::map<CUpti_CallbackId, CopyCall (*)(const void *)>{
      WAITING(cuMemcpyHtoD_v2, up(p.srcHost, p.dstDevice, p.ByteCount)),
      WAITING(cuMemcpyHtoA_v2, up(p.srcHost, 0, p.ByteCount)),
      WAITING(cuMemcpyDtoH_v2, down(p.dstHost, p.srcDevice, p.ByteCount)),
      WAITING(cuMemcpyAtoH_v2, down(p.dstHost, 0, p.ByteCount)),
      WAITING(cuMemcpyDtoD_v2, either(p.dstDevice, p.srcDevice, p.ByteCount)),
      WAITING(cuMemcpy2D_v2, boxed(*p.pCopy)),
      WAITING(cuMemcpy2DUnaligned_v2, boxed(*p.pCopy)),
      WAITING(cuMemcpy3D_v2, boxed(*p.pCopy)),
      WAITING(cuMemcpy, either(p.dst, p.src, p.ByteCount)),
      ON_STREAM(cuMemcpyAsync, either(p.dst, p.src, p.ByteCount)),
      ON_STREAM(cuMemcpyHtoDAsync_v2, up(p.srcHost, p.dstDevice, p.ByteCount)),
      ON_STREAM(cuMemcpyHtoAAsync_v2, up(p.srcHost, 0, p.ByteCount)),
      ON_STREAM(cuMemcpyDtoHAsync_v2, down(p.dstHost, p.srcDevice, p.ByteCount)),
      ON_STREAM(cuMemcpyAtoHAsync_v2, down(p.dstHost, 0, p.ByteCount)),
      ON_STREAM(cuMemcpyDtoDAsync_v2, either(p.dstDevice, p.srcDevice, p.ByteCount)),
      ON_STREAM(cuMemcpy2DAsync_v2, boxed(*p.pCopy)),
      ON_STREAM(cuMemcpy3DAsync_v2, boxed(*p.pCopy)),
#if CUDA_VERSION >= 13000
      ON_STREAM(cuMemcpyBatchAsync_v2, batch(p)),
#endif
  };
  return *table;
}

} // namespace

std::optional<HostCopy> HostCopy::from(const CUDA_MEMCPY3D &copy) {
  struct Side {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    size_t x, y, z, pitch, height;

    CUdeviceptr address() const {
      if (type == CU_MEMORYTYPE_ARRAY) return 0;
      return (type == CU_MEMORYTYPE_HOST ? reinterpret_cast<CUdeviceptr>(host) : device) + x +
             (pitch * (y + (height * z)));
    }
  };
  const Side from{copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcXInBytes,
                  copy.srcY,          copy.srcZ,    copy.srcPitch,  copy.srcHeight};
  const Side to{copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstXInBytes,
                copy.dstY,          copy.dstZ,    copy.dstPitch,  copy.dstHeight};
  const bool to_host = is_on_host(to.type, to.device);
  if (to_host == is_on_host(from.type, from.device)) return std::nullopt;
  const Side &host = to_host ? to : from;
  return HostCopy{to_host,
                  {reinterpret_cast<char *>(host.address()), copy.WidthInBytes, copy.Height,
                   copy.Depth, host.pitch, host.pitch * host.height},
                  (to_host ? from : to).address()};
}

std::vector<CUpti_CallbackId> CopyCall::callbacks() { return calls_in(readers()); }

std::optional<CopyCall> CopyCall::from(CUpti_CallbackId id, const void *parameters) {
  const auto reader = readers().find(id);
  return reader == readers().end() ? std::nullopt : std::optional(reader->second(parameters));
}

} // namespace spillway
