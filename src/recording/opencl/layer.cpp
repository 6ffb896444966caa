// Passes each call on to the driver, and tells the recorder. Its own failure stops the recording
// and never the program.
#include "recording/opencl/opencl_recorder.h"
#include "recording/recorder_failure.h"
#include "runner/record_program.h"

#include <mutex>
#include <thread>
#include <unistd.h>

namespace spillway {
namespace {

struct Layer {
  const cl_icd_dispatch &driver;
  fs::path stem;
  pid_t process = getpid();
  std::recursive_mutex mutex; // a driver may run a callback of the program's inside any call
  std::optional<OpenClRecorder> recorder;
  bool stopped = false;
  cl_icd_dispatch calls{};
};

Layer *layer = nullptr; // never destroyed: calls come while the program exits

template <typename Action> void tell(Action action) noexcept {
  const std::scoped_lock lock(layer->mutex);
  if (layer->stopped || getpid() != layer->process) return;
  try {
    if (!layer->recorder)
      layer->recorder.emplace(layer->driver, layer->stem.string() + ".rec",
                              environment(recorder_kernel_variable).value_or(""));
    action(*layer->recorder);
  } catch (const std::exception &error) {
    layer->stopped = true;
    leave_recorder_failure(layer->stem.parent_path(), error.what());
  }
}

/// The recorder must be able to read every buffer.
cl_mem_flags readable(cl_mem_flags flags) {
  return flags & ~cl_mem_flags{CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY};
}

template <typename Handle> Handle noted(Handle handle, std::string_view kind) {
  if (handle != nullptr) tell([&](OpenClRecorder &recorder) { recorder.objects[handle] = kind; });
  return handle;
}

/// Gives the program the event if it asked for one. Returns the recorder's reference, or null.
cl_event shared(cl_int status, cl_event own, cl_event *wanted) {
  if (status != CL_SUCCESS) return nullptr;
  if (wanted != nullptr) layer->driver.clRetainEvent(*wanted = own);
  return own;
}

template <auto call, typename... Arguments> cl_int copy(cl_event *wanted, Arguments... arguments) {
  cl_event own = nullptr;
  const cl_int status = (layer->driver.*call)(arguments..., &own);
  if (shared(status, own, wanted) != nullptr)
    tell([&](OpenClRecorder &recorder) { recorder.after_copy(own); });
  return status;
}

thread_local bool in_callback = false;

struct Callback {
  void (*function)(cl_event, cl_int, void *);
  void *data;

  static void run(cl_event event, cl_int status, void *self) {
    const std::unique_ptr<Callback> callback(static_cast<Callback *>(self));
    const bool was_in_callback = std::exchange(in_callback, true);
    callback->function(event, status, callback->data);
    in_callback = was_in_callback;
    tell([](OpenClRecorder &recorder) { --recorder.due_callbacks; });
  }
};

cl_int set_callback(cl_event event, cl_int when, decltype(Callback::function) function,
                    void *data) {
  if (function == nullptr) return layer->driver.clSetEventCallback(event, when, function, data);
  tell([](OpenClRecorder &recorder) { ++recorder.due_callbacks; });
  auto *const callback = new Callback{function, data};
  const cl_int status = layer->driver.clSetEventCallback(event, when, Callback::run, callback);
  if (status == CL_SUCCESS) return status;
  delete callback;
  tell([](OpenClRecorder &recorder) { --recorder.due_callbacks; });
  return status;
}

/// Without the lock, and not for long: a callback may itself be waiting for this launch.
void let_callbacks_run(const OpenClCall &call) {
  constexpr int most_polls = 1000;
  bool waits = false;
  tell([&](OpenClRecorder &recorder) {
    waits = !in_callback && recorder.takes_first_look(call) && recorder.due_callbacks > 0;
  });
  if (waits) layer->driver.clFlush(call.queue);
  for (int poll = 0; std::exchange(waits, false) && poll < most_polls; ++poll) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    tell([&](OpenClRecorder &recorder) { waits = recorder.due_callbacks > 0; });
  }
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
              const size_t *global, const size_t *local, cl_uint waits, const cl_event *waits_for,
              cl_event *wanted) {
  const auto enqueue = [&](cl_event *event) {
    return layer->driver.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, waits,
                                                waits_for, event);
  };
  if (queue == nullptr || kernel == nullptr || global == nullptr || rank < 1 || rank > 3 ||
      contains(std::span(global, rank), size_t{0}))
    return enqueue(wanted);
  const auto sizes = [&](const size_t *first) {
    return std::span(first, first != nullptr ? rank : 0);
  };
  const OpenClCall call{queue,         kernel,       sizes(offset),
                        sizes(global), sizes(local), {waits_for, waits_for != nullptr ? waits : 0}};
  let_callbacks_run(call);
  const std::scoped_lock lock(layer->mutex);
  tell([&](OpenClRecorder &recorder) { recorder.before_launch(call); });
  cl_event own = nullptr;
  const cl_int status = enqueue(&own);
  own = shared(status, own, wanted);
  tell([&](OpenClRecorder &recorder) { recorder.after_launch(call, own); });
  return status;
}

void follow_objects(cl_icd_dispatch &calls) {
  calls.clCreateBuffer = [](cl_context context, cl_mem_flags flags, auto... rest) {
    return noted(layer->driver.clCreateBuffer(context, readable(flags), rest...), "");
  };
  calls.clCreateSubBuffer = [](cl_mem whole, cl_mem_flags flags, auto... rest) {
    return noted(layer->driver.clCreateSubBuffer(whole, readable(flags), rest...), "");
  };
  calls.clCreateBufferWithProperties = [](cl_context context, const cl_mem_properties *properties,
                                          cl_mem_flags flags, auto... rest) {
    return noted(
        layer->driver.clCreateBufferWithProperties(context, properties, readable(flags), rest...),
        "");
  };
  calls.clCreateImage = [](auto... all) {
    return noted(layer->driver.clCreateImage(all...), "an image");
  };
  calls.clCreateImage2D = [](auto... all) {
    return noted(layer->driver.clCreateImage2D(all...), "an image");
  };
  calls.clCreateImage3D = [](auto... all) {
    return noted(layer->driver.clCreateImage3D(all...), "an image");
  };
  calls.clCreateImageWithProperties = [](auto... all) {
    return noted(layer->driver.clCreateImageWithProperties(all...), "an image");
  };
  calls.clCreateSampler = [](auto... all) {
    return noted(layer->driver.clCreateSampler(all...), "a sampler");
  };
  calls.clCreateSamplerWithProperties = [](auto... all) {
    return noted(layer->driver.clCreateSamplerWithProperties(all...), "a sampler");
  };
  calls.clCreatePipe = [](auto... all) {
    return noted(layer->driver.clCreatePipe(all...), "a pipe");
  };
  calls.clCreateUserEvent = [](auto... all) {
    tell([](OpenClRecorder &recorder) { ++recorder.open_user_events; });
    return layer->driver.clCreateUserEvent(all...);
  };
  calls.clSetEventCallback = set_callback;
  calls.clSetUserEventStatus = [](auto... all) {
    const cl_int status = layer->driver.clSetUserEventStatus(all...);
    if (status == CL_SUCCESS) tell([](OpenClRecorder &recorder) { --recorder.open_user_events; });
    return status;
  };
}

void follow_kernels(cl_icd_dispatch &calls) {
  calls.clSetKernelArg = [](cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    const cl_int status = layer->driver.clSetKernelArg(kernel, index, size, value);
    if (status == CL_SUCCESS)
      tell([&](OpenClRecorder &recorder) {
        recorder.arguments[kernel][index] = {
            value != nullptr ? std::string(static_cast<const char *>(value), size) : "",
            value != nullptr ? 0 : size};
      });
    return status;
  };
  calls.clSetKernelArgSVMPointer = [](cl_kernel kernel, cl_uint index, const void *pointer) {
    tell([&](OpenClRecorder &recorder) {
      recorder.arguments[kernel][index] = {.shared_virtual = true};
    });
    return layer->driver.clSetKernelArgSVMPointer(kernel, index, pointer);
  };
  calls.clCloneKernel = [](cl_kernel kernel, cl_int *status) {
    cl_kernel clone = layer->driver.clCloneKernel(kernel, status);
    tell([&](OpenClRecorder &recorder) { recorder.arguments[clone] = recorder.arguments[kernel]; });
    return clone;
  };
  calls.clReleaseKernel = [](cl_kernel kernel) {
    tell([&](OpenClRecorder &recorder) { recorder.forget(kernel); }); // the handle may come again
    return layer->driver.clReleaseKernel(kernel);
  };
  calls.clEnqueueNDRangeKernel = launch;
  calls.clEnqueueTask = [](cl_command_queue queue, cl_kernel kernel, auto... events) {
    const size_t one = 1;
    return launch(queue, kernel, 1, nullptr, &one, &one, events...);
  };
}

void follow_times(cl_icd_dispatch &calls) {
  profile_every_queue(layer->driver, calls);
  const auto transfer = []<auto call>(auto &slot) {
    slot = [](auto queue, auto buffer, auto a, auto b, auto c, auto d, auto waits, auto waits_for,
              cl_event *wanted) {
      return copy<call>(wanted, queue, buffer, a, b, c, d, waits, waits_for);
    };
  };
  transfer.operator()<&cl_icd_dispatch::clEnqueueReadBuffer>(calls.clEnqueueReadBuffer);
  transfer.operator()<&cl_icd_dispatch::clEnqueueWriteBuffer>(calls.clEnqueueWriteBuffer);
  transfer.operator()<&cl_icd_dispatch::clEnqueueCopyBuffer>(calls.clEnqueueCopyBuffer);
}

} // namespace

void finish_opencl_layer() {
  if (layer == nullptr) return;
  tell([](OpenClRecorder &recorder) {
    recorder.finish();
    layer->stopped = true;
  });
}

const cl_icd_dispatch *start_opencl_layer(const cl_icd_dispatch &driver) {
  const auto folder = environment(recorder_folder_variable);
  if (!folder || layer != nullptr) return nullptr;
  layer = new Layer{driver, fs::path(*folder) / (std::to_string(getpid()) + "-opencl")};
  follow_objects(layer->calls);
  follow_kernels(layer->calls);
  follow_times(layer->calls);
  std::atexit(finish_opencl_layer);
  return &layer->calls;
}

} // namespace spillway
