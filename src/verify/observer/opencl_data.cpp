// Follows what an OpenCL program sends to the device and gets back. A read of the program's is
// preceded by one of the layer's own, so nothing here waits where the program would not.
#include "recording/opencl/opencl_calls.h"
#include "verify/observer/opencl_observer.h"

#include <fmt/format.h>

#include <list>
#include <thread>

namespace spillway {
namespace {

constexpr cl_mem_flags host_access =
    CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY;

struct Object {
  int buffer = -1;
  uint64_t origin = 0; ///< of a sub-buffer
  uint64_t bytes = 0;
  uint64_t guard_bytes = 0;
  int references = 1;
  cl_command_queue queue = nullptr; ///< of the latest kernel that took it; the layer holds on to it
  /// For `CL_MEM_USE_HOST_PTR`, until the program shows that it reads results as the standard says.
  std::optional<SharedRange> in_place;
  std::map<void *, size_t> mapped_for_writing;
};

/// A read of the layer's own that is under way.
struct Pending {
  std::variant<Readback, int> purpose; ///< or the buffer whose guard this is
  std::string bytes;
  cl_event event = nullptr;
};

struct Layer {
  Observer &observer;
  const cl_icd_dispatch &driver;
  std::map<cl_mem, Object> objects;
  std::map<cl_kernel, std::map<cl_uint, cl_mem>> arguments;
  std::list<Pending> pending;
  std::list<std::string> varied; ///< a write that does not block may read these at any time
  bool idle = true;
  std::optional<RunFault> unawaited; ///< the latest read, until the program waits for anything
};

Layer *layer = nullptr; // never destroyed: calls come while the program exits

void tell(const std::function<void()> &work) { layer->observer.attempt(work); }

Object *object_of(cl_mem memory) {
  const auto found = layer->objects.find(memory);
  return found == layer->objects.end() ? nullptr : &found->second;
}

int buffer_of(cl_mem memory) {
  return object_of(memory) != nullptr ? object_of(memory)->buffer : -1;
}

cl_int checked(cl_int status, const char *call) {
  if (status != CL_SUCCESS)
    tell([&] {
      layer->observer.add({.text = fmt::format("{} fails with OpenCL error {}", call, status),
                           .stack = layer->observer.stack_here()});
    });
  return status;
}

/// In the order of the calls, so that the trace does not depend on timing.
void collect() {
  for (; !layer->pending.empty(); layer->pending.pop_front()) {
    const auto &[purpose, bytes, event] = layer->pending.front();
    const auto status =
        value_of<cl_int>(layer->driver.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (status > CL_COMPLETE) return;
    if (status == CL_COMPLETE && std::holds_alternative<int>(purpose))
      layer->observer.check_guard(std::get<int>(purpose), bytes);
    else if (status == CL_COMPLETE)
      layer->observer.add(std::get<Readback>(purpose), bytes);
    layer->driver.clReleaseEvent(event);
  }
}

/// Null if the driver refuses it, as it will the program's own.
cl_event start_read(std::variant<Readback, int> purpose, size_t size,
                    const std::function<cl_int(void *, cl_event *)> &enqueue) {
  Pending &read = layer->pending.emplace_back(std::move(purpose), std::string(size, '\0'));
  if (enqueue(read.bytes.data(), &read.event) == CL_SUCCESS) return read.event;
  layer->pending.pop_back();
  return nullptr;
}

void note_wait() {
  tell([] { layer->unawaited.reset(); });
}

/// The events that a command waits for.
class WaitList {
public:
  WaitList(cl_uint count, const cl_event *events, cl_bool blocks)
      : events_(events, events + (events != nullptr ? count : 0)), blocks_(blocks != CL_FALSE) {}
  WaitList(const WaitList &) = delete;
  WaitList &operator=(const WaitList &) = delete;

  ~WaitList() {
    if (own_ != nullptr) layer->driver.clReleaseEvent(own_);
    tell(collect);
    if (blocks_) note_wait();
  }

  /// Reads what the command is about to, and has it wait for that, since queues may reorder.
  void read_first(cl_mem memory, uint64_t offset, size_t size, const void *host,
                  const std::function<cl_int(void *, cl_event *)> &enqueue) {
    tell([&] {
      Object *object = object_of(memory);
      if (object != nullptr) object->in_place.reset();
      if (!layer->observer.has_launched()) return;
      const Readback readback = layer->observer.readback_here(
          buffer_of(memory), offset + (object ? object->origin : 0), host);
      layer->unawaited = {RunFault::unawaited_copy, "", readback.buffer, readback.stack};
      own_ = start_read(readback, size, enqueue);
      if (own_ != nullptr) layer->driver.clRetainEvent(events_.emplace_back(own_));
    });
  }

  cl_uint count() const { return events_.size(); }
  const cl_event *data() const { return events_.empty() ? nullptr : events_.data(); }

private:
  std::vector<cl_event> events_;
  bool blocks_;
  cl_event own_ = nullptr;
};

void read_guard(cl_mem memory, Object &object) {
  if (object.queue == nullptr) return;
  if (object.guard_bytes > 0) {
    layer->driver.clEnqueueBarrierWithWaitList(object.queue, 0, nullptr, nullptr);
    start_read(object.buffer, object.guard_bytes, [&](void *to, cl_event *event) {
      return layer->driver.clEnqueueReadBuffer(object.queue, memory, CL_FALSE, object.bytes,
                                               object.guard_bytes, to, 0, nullptr, event);
    });
    layer->driver.clFlush(object.queue);
  }
  layer->driver.clReleaseCommandQueue(std::exchange(object.queue, nullptr));
}

void let_go(cl_mem memory, Object &object) {
  if (object.in_place) layer->observer.take_results(*object.in_place);
  read_guard(memory, object);
}

/// The driver would refuse it, but for the guard.
bool reaches_guard(cl_mem memory, size_t offset, size_t size) {
  bool reaches = false;
  tell([&] {
    const Object *object = object_of(memory);
    reaches = object != nullptr && object->guard_bytes > 0 && offset + size > object->bytes;
  });
  return reaches;
}

using Create = std::function<cl_mem(cl_mem_flags, size_t, void *)>;

cl_mem create_buffer(cl_mem_flags flags, size_t size, void *host, const Create &create) {
  const bool copies = (flags & CL_MEM_COPY_HOST_PTR) != 0;
  const bool borrows = (flags & CL_MEM_USE_HOST_PTR) != 0;
  if (size == 0 || (host != nullptr) != (copies || borrows)) return create(flags, size, host);
  flags &= ~host_access;
  Object object{.bytes = size};
  std::string contents;
  tell([&] {
    object.buffer = layer->observer.add_buffer(size);
    if (borrows) {
      object.in_place = {object.buffer, {static_cast<char *>(host), size}};
      layer->observer.before_launch(*object.in_place, object.in_place->host.gather());
      return;
    }
    contents = copies ? std::string(static_cast<char *>(host), size)
                      : std::string(size, layer->observer.orders.variation.fill_of_new_memory());
    if (copies) contents = layer->observer.upload(object.buffer, contents).value_or(contents);
    contents.append(guard_bytes_for(size), guard_fill(object.buffer));
  });
  cl_mem memory = contents.empty()
                      ? nullptr
                      : create(flags | CL_MEM_COPY_HOST_PTR, contents.size(), contents.data());
  if (memory != nullptr)
    object.guard_bytes = contents.size() - size;
  else
    memory = create(flags, size, host);
  if (memory != nullptr) tell([&] { layer->objects[memory] = object; });
  return memory;
}

void follow_objects(cl_icd_dispatch &calls) {
  calls.clCreateBuffer = [](cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *status) {
    return create_buffer(flags, size, host, [&](auto... given) {
      return layer->driver.clCreateBuffer(context, given..., status);
    });
  };
  calls.clCreateBufferWithProperties = [](cl_context context, const cl_mem_properties *properties,
                                          cl_mem_flags flags, size_t size, void *host,
                                          cl_int *status) {
    return create_buffer(flags, size, host, [&](auto... given) {
      return layer->driver.clCreateBufferWithProperties(context, properties, given..., status);
    });
  };
  calls.clCreateSubBuffer = [](cl_mem whole, cl_mem_flags flags, cl_buffer_create_type type,
                               const void *place, cl_int *status) {
    cl_mem part = layer->driver.clCreateSubBuffer(whole, flags & ~host_access, type, place, status);
    if (const auto *region = static_cast<const cl_buffer_region *>(place); part != nullptr)
      tell([&] { layer->objects[part] = {buffer_of(whole), region->origin, region->size}; });
    return part;
  };
  calls.clGetMemObjectInfo = [](cl_mem memory, cl_mem_info name, size_t size, void *value,
                                size_t *used) {
    const cl_int status = layer->driver.clGetMemObjectInfo(memory, name, size, value, used);
    if (status == CL_SUCCESS && name == CL_MEM_SIZE && value != nullptr)
      tell([&] {
        if (const Object *object = object_of(memory)) *static_cast<size_t *>(value) = object->bytes;
      });
    return status;
  };
  calls.clRetainMemObject = [](cl_mem memory) {
    tell([&] {
      if (Object *object = object_of(memory)) ++object->references;
    });
    return layer->driver.clRetainMemObject(memory);
  };
  calls.clReleaseMemObject = [](cl_mem memory) {
    tell([&] {
      Object *object = object_of(memory);
      if (object == nullptr || --object->references > 0) return;
      let_go(memory, *object);
      layer->objects.erase(memory);
    });
    return layer->driver.clReleaseMemObject(memory);
  };
}

/// What the driver is to read in place of the program's rows.
const void *to_send(cl_mem memory, const void *host, HostRows rows) {
  if (host == nullptr) return host;
  tell([&] {
    const auto varied = layer->observer.upload(buffer_of(memory), rows.gather());
    if (!varied) return;
    const size_t lead = rows.first - static_cast<const char *>(host);
    char *copy = layer->varied.emplace_back(lead + rows.extent(), '\0').data();
    rows.first = copy + lead;
    rows.scatter(*varied);
    host = copy;
  });
  return host;
}

HostRows rows_at(const void *host, size_t width, size_t height = 1, size_t depth = 1,
                 size_t row_pitch = 0, size_t slice_pitch = 0) {
  if (row_pitch == 0) row_pitch = width;
  return {const_cast<char *>(static_cast<const char *>(host)), width, height, depth, row_pitch,
          slice_pitch != 0 ? slice_pitch : height * row_pitch};
}

void follow_writes(cl_icd_dispatch &calls) {
  calls.clEnqueueWriteBuffer = [](cl_command_queue queue, cl_mem memory, cl_bool blocks,
                                  size_t offset, size_t size, const void *host, auto... events) {
    if (blocks != CL_FALSE) note_wait();
    return checked(reaches_guard(memory, offset, size)
                       ? CL_INVALID_VALUE
                       : layer->driver.clEnqueueWriteBuffer(
                             queue, memory, blocks, offset, size,
                             to_send(memory, host, rows_at(host, size)), events...),
                   "clEnqueueWriteBuffer");
  };
  calls.clEnqueueWriteBufferRect =
      [](cl_command_queue queue, cl_mem memory, cl_bool blocks, const size_t *origin,
         const size_t *host_origin, const size_t *region, size_t row, size_t slice, size_t host_row,
         size_t host_slice, const void *host, auto... events) {
        HostRows rows = rows_at(host, region[0], region[1], region[2], host_row, host_slice);
        rows.first += host_origin[0] + (host_origin[1] * rows.row_pitch) +
                      (host_origin[2] * rows.slice_pitch);
        return checked(layer->driver.clEnqueueWriteBufferRect(
                           queue, memory, blocks, origin, host_origin, region, row, slice, host_row,
                           host_slice, to_send(memory, host, rows), events...),
                       "clEnqueueWriteBufferRect");
      };
  calls.clEnqueueUnmapMemObject = [](cl_command_queue queue, cl_mem memory, void *host,
                                     auto... events) {
    tell([&] {
      if (Object *object = object_of(memory))
        if (const auto mapping = object->mapped_for_writing.extract(host))
          layer->observer.upload_in_place(object->buffer, rows_at(host, mapping.mapped()));
    });
    return layer->driver.clEnqueueUnmapMemObject(queue, memory, host, events...);
  };
  calls.clEnqueueCopyBuffer = [](auto... all) {
    return checked(layer->driver.clEnqueueCopyBuffer(all...), "clEnqueueCopyBuffer");
  };
  calls.clEnqueueFillBuffer = [](auto... all) {
    return checked(layer->driver.clEnqueueFillBuffer(all...), "clEnqueueFillBuffer");
  };
}

void read_buffer_first(WaitList &waits, cl_command_queue queue, cl_mem memory, size_t offset,
                       size_t size, const void *host) {
  waits.read_first(memory, offset, size, host, [&](void *to, cl_event *event) {
    return layer->driver.clEnqueueReadBuffer(queue, memory, CL_FALSE, offset, size, to,
                                             waits.count(), waits.data(), event);
  });
}

void read_image_first(WaitList &waits, cl_command_queue queue, cl_mem image, const size_t *origin,
                      const size_t *region, const void *host) {
  const auto pixel = value_of<size_t>(layer->driver.clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
  waits.read_first(
      image, 0, pixel * region[0] * region[1] * region[2], host, [&](void *to, cl_event *event) {
        return layer->driver.clEnqueueReadImage(queue, image, CL_FALSE, origin, region, 0, 0, to,
                                                waits.count(), waits.data(), event);
      });
}

void follow_reads(cl_icd_dispatch &calls) {
  calls.clEnqueueReadBuffer = [](cl_command_queue queue, cl_mem memory, cl_bool blocks,
                                 size_t offset, size_t size, void *host, cl_uint count,
                                 const cl_event *events, cl_event *wanted) {
    if (reaches_guard(memory, offset, size))
      return checked(CL_INVALID_VALUE, "clEnqueueReadBuffer");
    WaitList waits(count, events, blocks);
    read_buffer_first(waits, queue, memory, offset, size, host);
    return checked(layer->driver.clEnqueueReadBuffer(queue, memory, blocks, offset, size, host,
                                                     waits.count(), waits.data(), wanted),
                   "clEnqueueReadBuffer");
  };
  calls.clEnqueueReadBufferRect = [](cl_command_queue queue, cl_mem memory, cl_bool blocks,
                                     const size_t *origin, const size_t *host_origin,
                                     const size_t *region, size_t row, size_t slice,
                                     size_t host_row, size_t host_slice, void *host, cl_uint count,
                                     const cl_event *events, cl_event *wanted) {
    WaitList waits(count, events, blocks);
    waits.read_first(memory, origin[0] + (origin[1] * row) + (origin[2] * slice),
                     region[0] * region[1] * region[2], host, [&](void *to, cl_event *event) {
                       constexpr std::array<size_t, 3> start{};
                       return layer->driver.clEnqueueReadBufferRect(
                           queue, memory, CL_FALSE, origin, start.data(), region, row, slice, 0, 0,
                           to, waits.count(), waits.data(), event);
                     });
    return checked(layer->driver.clEnqueueReadBufferRect(queue, memory, blocks, origin, host_origin,
                                                         region, row, slice, host_row, host_slice,
                                                         host, waits.count(), waits.data(), wanted),
                   "clEnqueueReadBufferRect");
  };
  calls.clEnqueueMapBuffer = [](cl_command_queue queue, cl_mem memory, cl_bool blocks,
                                cl_map_flags flags, size_t offset, size_t size, cl_uint count,
                                const cl_event *events, cl_event *wanted, cl_int *status) {
    WaitList waits(count, events, blocks);
    if ((flags & CL_MAP_READ) != 0) read_buffer_first(waits, queue, memory, offset, size, nullptr);
    void *host = layer->driver.clEnqueueMapBuffer(queue, memory, blocks, flags, offset, size,
                                                  waits.count(), waits.data(), wanted, status);
    if (host != nullptr && flags != CL_MAP_READ)
      tell([&] {
        if (Object *object = object_of(memory)) {
          object->mapped_for_writing[host] = size;
          object->in_place.reset();
        }
      });
    return host;
  };
  calls.clEnqueueReadImage = [](cl_command_queue queue, cl_mem image, cl_bool blocks,
                                const size_t *origin, const size_t *region, size_t row,
                                size_t slice, void *host, cl_uint count, const cl_event *events,
                                cl_event *wanted) {
    WaitList waits(count, events, blocks);
    read_image_first(waits, queue, image, origin, region, host);
    return checked(layer->driver.clEnqueueReadImage(queue, image, blocks, origin, region, row,
                                                    slice, host, waits.count(), waits.data(),
                                                    wanted),
                   "clEnqueueReadImage");
  };
  calls.clEnqueueMapImage = [](cl_command_queue queue, cl_mem image, cl_bool blocks,
                               cl_map_flags flags, const size_t *origin, const size_t *region,
                               size_t *row, size_t *slice, cl_uint count, const cl_event *events,
                               cl_event *wanted, cl_int *status) {
    WaitList waits(count, events, blocks);
    if ((flags & CL_MAP_READ) != 0) read_image_first(waits, queue, image, origin, region, nullptr);
    return layer->driver.clEnqueueMapImage(queue, image, blocks, flags, origin, region, row, slice,
                                           waits.count(), waits.data(), wanted, status);
  };
  calls.clSVMAlloc = [](auto... all) {
    tell([] {
      layer->observer.add(
          {RunFault::blind_spot, "shared virtual memory", -1, layer->observer.stack_here()});
    });
    return layer->driver.clSVMAlloc(all...);
  };
}

void before_launch(cl_command_queue queue, cl_kernel kernel) {
  const std::string name = text_of(layer->driver.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  layer->observer.launched(name);
  for (const auto &[index, memory] : layer->arguments[kernel]) {
    Object *object = object_of(memory);
    if (object == nullptr) continue;
    const std::string type =
        text_of(layer->driver.clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_NAME);
    layer->observer.passed_as({object->buffer, number_behind(type), name, static_cast<int>(index)});
    if (object->in_place && layer->idle)
      layer->observer.before_launch(*object->in_place, object->in_place->host.gather());
    if (object->queue == queue) continue;
    read_guard(memory, *object);
    layer->driver.clRetainCommandQueue(object->queue = queue);
  }
  layer->idle = false;
}

void after_wait() {
  note_wait();
  if (!std::exchange(layer->idle, true))
    for (auto &[memory, object] : layer->objects)
      if (object.in_place && object.queue != nullptr)
        layer->observer.after_wait(*object.in_place, object.in_place->host.gather());
  collect();
}

void follow_kernels(cl_icd_dispatch &calls) {
  calls.clSetKernelArg = [](cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    if (value != nullptr && size == sizeof(void *))
      tell([&] { layer->arguments[kernel][index] = *static_cast<const cl_mem *>(value); });
    return checked(layer->driver.clSetKernelArg(kernel, index, size, value), "clSetKernelArg");
  };
  calls.clCreateKernel = [](auto... all) {
    cl_kernel kernel = layer->driver.clCreateKernel(all...);
    tell([&] { layer->arguments.erase(kernel); }); // a handle may come again
    return kernel;
  };
  calls.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, auto... rest) {
    if (queue != nullptr && kernel != nullptr) tell([&] { before_launch(queue, kernel); });
    return checked(layer->driver.clEnqueueNDRangeKernel(queue, kernel, rest...), "a launch");
  };
  calls.clEnqueueTask = [](cl_command_queue queue, cl_kernel kernel, auto... rest) {
    if (queue != nullptr && kernel != nullptr) tell([&] { before_launch(queue, kernel); });
    return checked(layer->driver.clEnqueueTask(queue, kernel, rest...), "a launch");
  };
  calls.clFinish = [](cl_command_queue queue) {
    const cl_int status = checked(layer->driver.clFinish(queue), "clFinish");
    tell(after_wait);
    return status;
  };
  calls.clGetEventInfo = [](auto... all) {
    return note_wait(), layer->driver.clGetEventInfo(all...);
  };
  calls.clSetEventCallback = [](auto... all) {
    return note_wait(), layer->driver.clSetEventCallback(all...);
  };
  calls.clWaitForEvents = [](auto... all) {
    const cl_int status = checked(layer->driver.clWaitForEvents(all...), "clWaitForEvents");
    tell(after_wait);
    return status;
  };
}

/// Waits without the lock, since a callback of the program's may need it before the reads can run.
void finish() {
  constexpr int most_polls = 10'000;
  tell([] {
    collect();
    if (layer->unawaited) layer->observer.add(*layer->unawaited);
    for (auto &[memory, object] : layer->objects) let_go(memory, object);
  });
  for (int poll = 0, left = 1; left > 0 && poll < most_polls; ++poll) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    left = 0;
    tell([&] {
      collect();
      left = layer->pending.size();
    });
  }
}

} // namespace

std::function<void()> watch_opencl_data(Observer &observer, const cl_icd_dispatch &driver,
                                        cl_icd_dispatch &calls) {
  layer = new Layer{observer, driver};
  follow_objects(calls);
  follow_writes(calls);
  follow_reads(calls);
  follow_kernels(calls);
  return finish;
}

} // namespace spillway
