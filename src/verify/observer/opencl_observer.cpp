#include "verify/observer/opencl_observer.h"

#include "recording/opencl/opencl_calls.h"

namespace spillway {
namespace {

struct Layer {
  Observer &observer;
  const cl_icd_dispatch &driver;
  cl_icd_dispatch calls{};
  std::function<void()> finish;
};

Layer *layer = nullptr; // never destroyed: calls come while the program exits

void note_failed_build(cl_program program) {
  std::vector<cl_device_id> devices(
      value_of<cl_uint>(layer->driver.clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES));
  layer->driver.clGetProgramInfo(program, CL_PROGRAM_DEVICES, devices.size() * sizeof(void *),
                                 static_cast<void *>(devices.data()), nullptr);
  layer->observer.add({RunFault::failed_build, text_of(layer->driver.clGetProgramBuildInfo, program,
                                                       devices.at(0), CL_PROGRAM_BUILD_LOG)});
}

} // namespace

const cl_icd_dispatch *start_opencl_observer(const cl_icd_dispatch &driver) {
  Observer *observer = layer == nullptr ? Observer::start("opencl") : nullptr;
  if (observer == nullptr) return nullptr;
  layer = new Layer{*observer, driver};
  // A timed run needs no types, but finds its kernels in the driver's cache only with this option.
  layer->calls.clBuildProgram = [](cl_program program, cl_uint count, const cl_device_id *devices,
                                   const char *options, auto... callback) {
    const std::string with_types = std::string(options ? options : "") + " -cl-kernel-arg-info";
    const cl_int status =
        layer->driver.clBuildProgram(program, count, devices, with_types.c_str(), callback...);
    if (status == CL_BUILD_PROGRAM_FAILURE)
      layer->observer.attempt([&] { note_failed_build(program); });
    return status;
  };
  layer->finish = (observer->orders.timed ? time_opencl_work : watch_opencl_data)(*observer, driver,
                                                                                  layer->calls);
  std::atexit(finish_opencl_observer);
  return &layer->calls;
}

void finish_opencl_observer() {
  if (layer == nullptr || !layer->finish) return;
  std::exchange(layer->finish, nullptr)();
  layer->observer.attempt([] { layer->observer.finish(); });
}

} // namespace spillway
