// Takes the place of cuda_device.cpp in a build without the CUDA toolkit.
#include "runner/device.h"

namespace spillway {
namespace {

[[noreturn]] void refuse() {
  throw MissingTool("this Spillway was built without CUDA: install the CUDA toolkit with CUPTI, "
                    "remove the build folder and build again");
}

} // namespace

std::vector<DeviceInfo> list_cuda_devices() { refuse(); }
std::unique_ptr<Device> open_cuda_device(int, std::span<const Region>) { refuse(); }

} // namespace spillway
