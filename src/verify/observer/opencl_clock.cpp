// Times every command of every queue by its event, and changes nothing else.
#include "recording/opencl/opencl_calls.h"
#include "verify/observer/opencl_observer.h"

#include <deque>

namespace spillway {
namespace {

struct Work {
  cl_event event = nullptr;
  std::string kernel; ///< empty for a copy
};

Observer *observer = nullptr;
const cl_icd_dispatch *driver = nullptr;
std::deque<Work> *running = nullptr; // never destroyed: calls come while the program exits

void collect(bool all) {
  for (; !running->empty(); running->pop_front()) {
    const auto &[event, kernel] = running->front();
    const auto status =
        value_of<cl_int>(driver->clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (status > CL_COMPLETE && !all) return;
    if (status == CL_COMPLETE)
      observer->add_work(
          kernel.empty() ? nullptr : kernel.c_str(),
          value_of<cl_ulong>(driver->clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START),
          value_of<cl_ulong>(driver->clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END));
    driver->clReleaseEvent(event);
  }
}

/// Puts the layer's own event in place of the one that the program asked for, or did not.
template <auto call, size_t place_of_event, typename... Arguments>
auto timed(Arguments... arguments) {
  std::tuple all{arguments...};
  Work work;
  cl_event *wanted = std::exchange(std::get<place_of_event>(all), &work.event);
  const auto result = std::apply(driver->*call, all);
  if (work.event == nullptr) return result;
  if (wanted != nullptr) driver->clRetainEvent(*wanted = work.event);
  if constexpr (std::is_same_v<std::tuple_element_t<1, decltype(all)>, cl_kernel>)
    work.kernel = text_of(driver->clGetKernelInfo, std::get<1>(all), CL_KERNEL_FUNCTION_NAME);
  observer->attempt([&] {
    running->push_back(work);
    collect(false);
  });
  return result;
}

/// The event is the last argument, or the one before a status.
template <auto call> void time_call(cl_icd_dispatch &calls) {
  calls.*call = []<typename... Arguments>(Arguments... arguments) {
    constexpr size_t last = sizeof...(Arguments) - 1;
    using Last = std::tuple_element_t<last, std::tuple<Arguments...>>;
    return timed<call, std::is_same_v<Last, cl_event *> ? last : last - 1>(arguments...);
  };
}

template <auto... call> void time_calls(cl_icd_dispatch &calls) { (time_call<call>(calls), ...); }

template <auto call> void count_as_start(cl_icd_dispatch &calls) {
  calls.*call = [](auto... arguments) {
    observer->attempt([] { observer->driver_starts(); });
    const auto result = (driver->*call)(arguments...);
    observer->attempt([] { observer->driver_started(); });
    return result;
  };
}

} // namespace

std::function<void()> time_opencl_work(Observer &the_observer, const cl_icd_dispatch &the_driver,
                                       cl_icd_dispatch &calls) {
  using D = cl_icd_dispatch;
  observer = &the_observer;
  driver = &the_driver;
  running = new std::deque<Work>;
  profile_every_queue(the_driver, calls);
  time_calls<&D::clEnqueueNDRangeKernel, &D::clEnqueueTask, &D::clEnqueueReadBuffer,
             &D::clEnqueueWriteBuffer, &D::clEnqueueCopyBuffer, &D::clEnqueueFillBuffer,
             &D::clEnqueueReadBufferRect, &D::clEnqueueWriteBufferRect, &D::clEnqueueCopyBufferRect,
             &D::clEnqueueMapBuffer, &D::clEnqueueUnmapMemObject, &D::clEnqueueReadImage,
             &D::clEnqueueWriteImage, &D::clEnqueueCopyImage, &D::clEnqueueFillImage,
             &D::clEnqueueMapImage, &D::clEnqueueCopyImageToBuffer, &D::clEnqueueCopyBufferToImage,
             &D::clEnqueueMigrateMemObjects>(calls);
  count_as_start<&D::clGetPlatformIDs>(calls);
  count_as_start<&D::clGetDeviceIDs>(calls);
  count_as_start<&D::clCreateContext>(calls);
  count_as_start<&D::clCreateContextFromType>(calls);
  return [] { observer->attempt([] { collect(true); }); };
}

} // namespace spillway
