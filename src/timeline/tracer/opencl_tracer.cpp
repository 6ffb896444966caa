#include "timeline/tracer/opencl_tracer.h"

#include "timeline/tracer/tracer.h"

namespace spillway {
namespace {

using D = cl_icd_dispatch;

/// Buffers have no addresses, so each is given one, with this many bits of room.
constexpr int buffer_bits = 40;

struct Buffer {
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_hosts = false; ///< it uses the program's own memory
};

struct KernelState {
  std::optional<uint32_t> number;
  Strings arguments;
};

struct RunningWork {
  cl_event event = nullptr;
  uint32_t ticket = 0;
  int64_t enqueued = 0;
};

struct Layer {
  Tracer &tracer;
  const D &driver;
  D calls{};
  std::unordered_map<cl_mem, Buffer> buffers;
  std::map<uint64_t, uint64_t> mapped; ///< the ends of mapped ranges, which are pinned
  std::unordered_map<cl_kernel, KernelState> kernels;
  std::unordered_map<cl_command_queue, bool> is_out_of_order;
  std::deque<RunningWork> running;
  uint32_t tickets = 0;
  uint64_t buffers_made = 0;
};

Layer *layer = nullptr; // never destroyed: calls come while the program exits

/// The device's clock is tied to the host's at the moment when the command was queued.
void collect(bool all) {
  const D &driver = layer->driver;
  for (; !layer->running.empty(); layer->running.pop_front()) {
    const RunningWork &work = layer->running.front();
    const auto status =
        value_of<cl_int>(driver.clGetEventInfo, work.event, CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (status > CL_COMPLETE && !all) return;
    const auto time = [&](cl_profiling_info name) {
      return value_of<int64_t>(driver.clGetEventProfilingInfo, work.event, name);
    };
    const int64_t offset = work.enqueued - time(CL_PROFILING_COMMAND_QUEUED);
    if (status == CL_COMPLETE && time(CL_PROFILING_COMMAND_START) != 0)
      layer->tracer.add({work.ticket, offset + time(CL_PROFILING_COMMAND_START),
                         offset + time(CL_PROFILING_COMMAND_END)});
    driver.clReleaseEvent(work.event);
  }
}

/// Commands of a queue that keeps no order count as being on two streams in turn.
uint64_t stream_of(cl_command_queue queue) {
  const D &driver = layer->driver;
  const auto [known, is_new] = layer->is_out_of_order.try_emplace(queue);
  if (is_new) {
    known->second = (value_of<cl_ulong>(driver.clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES) &
                     CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
    auto *device = value_of<cl_device_id>(driver.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
    layer->tracer.log.device_name = text_of(driver.clGetDeviceInfo, device, CL_DEVICE_NAME);
    layer->tracer.log.device.is_discrete =
        value_of<cl_bool>(driver.clGetDeviceInfo, device, CL_DEVICE_HOST_UNIFIED_MEMORY) == 0;
  }
  return reinterpret_cast<uint64_t>(queue) + (known->second ? layer->tickets % 2 : 0);
}

/// One call, from its entry to its exit.
class TracedCall {
public:
  TracedCall(Call::Kind kind, cl_command_queue queue) {
    layer->tracer.attempt([&] {
      call = layer->tracer.begin(kind, queue != nullptr ? stream_of(queue) : 0);
      call.ticket = ++layer->tickets;
      is_unordered_ = queue != nullptr && layer->is_out_of_order[queue];
    });
  }

  /// `ask` makes the call with the event that it is given, and gives the status.
  cl_int run(cl_event *wanted, const auto &ask) {
    Tracer &tracer = layer->tracer;
    if (call.is_work())
      tracer.attempt([&] { call.timed = tracer.wants_time(call, transfer.bytes); });
    cl_event own = nullptr;
    call.begin = monotonic_ns();
    const cl_int status = ask(call.timed ? &own : wanted);
    call.end = monotonic_ns();
    if (own != nullptr && wanted != nullptr) layer->driver.clRetainEvent(*wanted = own);
    if (status == CL_SUCCESS)
      tracer.attempt([&] {
        if (reads_at_exit) tracer.read_contents(transfer);
        call.pending |= is_unordered_ && call.is_kernel(); // so no wait for it is needless
        if (own != nullptr) layer->running.push_back({own, call.ticket, call.begin});
        if (call.ticket % 64 == 0) collect(false);
        tracer.add(call, transfer);
      });
    else
      tracer.attempt([&] {
        if (tracer.log.first_failure.empty())
          tracer.log.first_failure = fmt::format("OpenCL error {}", status);
      });
    return status;
  }

  void set_buffer(cl_mem buffer, size_t offset, size_t bytes) {
    layer->tracer.attempt([&] {
      const auto known = layer->buffers.find(buffer);
      transfer = {known != layer->buffers.end() ? known->second.address + offset : 0, 0, bytes};
    });
  }

  void set_host(const void *host) {
    transfer.host = reinterpret_cast<uint64_t>(host);
    layer->tracer.attempt([&] {
      const auto after = layer->mapped.upper_bound(transfer.host);
      call.pageable = after == layer->mapped.begin() || std::prev(after)->second <= transfer.host;
    });
  }

  Call call;
  Transfer transfer;
  bool reads_at_exit = false;

private:
  bool is_unordered_ = false;
};

uint32_t number_of(cl_kernel kernel, KernelState &state) {
  if (state.number) return *state.number;
  const D &driver = layer->driver;
  auto *program = value_of<cl_program>(driver.clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
  std::vector<cl_device_id> devices(
      std::max(1U, value_of<cl_uint>(driver.clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES)));
  driver.clGetProgramInfo(program, CL_PROGRAM_DEVICES, devices.size() * sizeof(void *),
                          static_cast<void *>(devices.data()), nullptr);
  LoggedKernel logged{.symbol = text_of(driver.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME),
                      .source = text_of(driver.clGetProgramInfo, program, CL_PROGRAM_SOURCE),
                      .options = text_of(driver.clGetProgramBuildInfo, program, devices[0],
                                         CL_PROGRAM_BUILD_OPTIONS)};
  for (uint32_t offset = 0; const std::string &argument : state.arguments) {
    logged.parameters.push_back({offset, static_cast<uint32_t>(argument.size())});
    offset += argument.size();
  }
  std::vector<LoggedKernel> &all = layer->tracer.log.kernels;
  state.number = std::ranges::find(all, logged) - all.begin();
  if (*state.number == all.size()) all.push_back(std::move(logged));
  return *state.number;
}

void describe_launch(Call &call, cl_kernel kernel, const Geometry &geometry) {
  KernelState &state = layer->kernels[kernel];
  LaunchSetup launch{number_of(kernel, state), geometry};
  for (std::string argument : state.arguments) {
    cl_mem handle = nullptr;
    if (argument.size() == sizeof(void *)) argument.copy(reinterpret_cast<char *>(&handle), 8);
    if (const auto known = layer->buffers.find(handle); known != layer->buffers.end()) {
      const auto &[address, size, is_hosts] = known->second;
      launch.pointers.push_back({launch.arguments.size(), address,
                                 address >> buffer_bits << buffer_bits, address + size});
      argument.assign(reinterpret_cast<const char *>(&address), sizeof address);
      call.pending |= is_hosts;
    }
    launch.arguments += argument;
  }
  call.detail = layer->tracer.setup_of(launch);
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
              const size_t *global, const size_t *local, cl_uint waits, const cl_event *waits_for,
              cl_event *wanted) {
  TracedCall traced(Call::launch, queue);
  Geometry geometry;
  bool is_shifted = false;
  for (size_t i = 0; global != nullptr && i < std::min(rank, 3U); ++i) {
    geometry.block[i] = local != nullptr ? std::max<size_t>(local[i], 1) : 1;
    geometry.grid[i] = llvm::divideCeil(global[i], geometry.block[i]);
    is_shifted |= offset != nullptr && offset[i] != 0;
  }
  if (kernel != nullptr)
    layer->tracer.attempt([&] {
      describe_launch(traced.call, kernel, geometry);
      // Its threads' indices are not those that its sizes tell.
      if (is_shifted) layer->tracer.log.setups[traced.call.detail].arguments.clear();
    });
  return traced.run(wanted, [&](cl_event *event) {
    return layer->driver.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, waits,
                                                waits_for, event);
  });
}

void follow_kernels(D &calls) {
  calls.clSetKernelArg = [](cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    const cl_int status = layer->driver.clSetKernelArg(kernel, index, size, value);
    if (status == CL_SUCCESS)
      layer->tracer.attempt([&] {
        Strings &arguments = layer->kernels[kernel].arguments;
        arguments.resize(std::max<size_t>(arguments.size(), index + 1));
        arguments[index] = value != nullptr ? std::string(static_cast<const char *>(value), size)
                                            : std::string(sizeof(void *), '\0');
      });
    return status;
  };
  calls.clCloneKernel = [](cl_kernel kernel, cl_int *status) {
    cl_kernel clone = layer->driver.clCloneKernel(kernel, status);
    layer->tracer.attempt([&] { layer->kernels[clone] = layer->kernels[kernel]; });
    return clone;
  };
  calls.clReleaseKernel = [](cl_kernel kernel) {
    if (value_of<cl_uint>(layer->driver.clGetKernelInfo, kernel, CL_KERNEL_REFERENCE_COUNT) > 0)
      layer->tracer.attempt([&] { layer->kernels[kernel].number.reset(); }); // it may come again
    return layer->driver.clReleaseKernel(kernel);
  };
  calls.clEnqueueNDRangeKernel = launch;
  calls.clEnqueueTask = [](cl_command_queue queue, cl_kernel kernel, auto... events) {
    const size_t one = 1;
    return launch(queue, kernel, 1, nullptr, &one, &one, events...);
  };
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                     cl_int *status) {
  TracedCall traced(Call::allocation, nullptr);
  cl_mem made = nullptr;
  traced.run(nullptr, [&](cl_event *) {
    made = layer->driver.clCreateBuffer(context, flags, size, host, status);
    if (made == nullptr) return CL_INVALID_VALUE;
    layer->tracer.attempt([&] {
      layer->buffers[made] = {++layer->buffers_made << buffer_bits, size,
                              (flags & CL_MEM_USE_HOST_PTR) != 0};
    });
    traced.set_buffer(made, 0, size);
    return CL_SUCCESS;
  });
  return made;
}

void follow_buffers(D &calls) {
  calls.clCreateBuffer = create_buffer;
  calls.clCreateSubBuffer = [](cl_mem whole, cl_mem_flags flags, cl_buffer_create_type type,
                               const void *region, cl_int *status) {
    cl_mem made = layer->driver.clCreateSubBuffer(whole, flags, type, region, status);
    layer->tracer.attempt([&] {
      if (made == nullptr || !layer->buffers.contains(whole)) return;
      const auto [origin, size] = *static_cast<const cl_buffer_region *>(region);
      const Buffer parent = layer->buffers[whole];
      layer->buffers[made] = {parent.address + origin, size, parent.is_hosts};
    });
    return made;
  };
  calls.clReleaseMemObject = [](cl_mem buffer) {
    TracedCall traced(Call::release, nullptr);
    traced.set_buffer(buffer, 0,
                      value_of<size_t>(layer->driver.clGetMemObjectInfo, buffer, CL_MEM_SIZE));
    return traced.run(nullptr,
                      [&](cl_event *) { return layer->driver.clReleaseMemObject(buffer); });
  };
  calls.clSVMAlloc = [](auto... all) {
    layer->tracer.attempt([] { layer->tracer.log.device.shares_memory = true; });
    return layer->driver.clSVMAlloc(all...);
  };
}

template <auto member, Call::Kind kind> void follow_transfer(D &calls) {
  calls.*member = [](cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                     size_t size, auto host, cl_uint waits, const cl_event *waits_for,
                     cl_event *wanted) {
    TracedCall traced(kind, queue);
    traced.set_buffer(buffer, offset, size);
    traced.set_host(host);
    traced.call.pending = blocks == CL_FALSE;
    traced.reads_at_exit = blocks != CL_FALSE || (kind == Call::upload && waits == 0);
    return traced.run(wanted, [&](cl_event *event) {
      return (layer->driver.*member)(queue, buffer, blocks, offset, size, host, waits, waits_for,
                                     event);
    });
  };
}

/// Of such a call only the time is followed. One that may touch the host's memory counts as
/// pending.
template <auto member, Call::Kind kind> void follow_command(D &calls) {
  calls.*member = []<typename... Rest>(cl_command_queue queue, Rest... rest) {
    std::tuple all{queue, rest...};
    cl_event *&last = std::get<sizeof...(Rest)>(all);
    TracedCall traced(kind, queue);
    traced.call.pending = traced.call.is_transfer();
    return traced.run(last, [&](cl_event *event) {
      last = event;
      return std::apply(layer->driver.*member, all);
    });
  };
}

void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                 size_t offset, size_t size, cl_uint waits, const cl_event *waits_for,
                 cl_event *wanted, cl_int *status) {
  TracedCall traced(Call::download, queue);
  traced.transfer.bytes = size;
  traced.call.pending = blocks == CL_FALSE;
  void *host = nullptr;
  traced.run(wanted, [&](cl_event *event) {
    host = layer->driver.clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size, waits,
                                            waits_for, event, status);
    return host != nullptr ? CL_SUCCESS : CL_MAP_FAILURE;
  });
  const auto first = reinterpret_cast<uint64_t>(host);
  if (host != nullptr) layer->tracer.attempt([&] { layer->mapped[first] = first + size; });
  return host;
}

void follow_commands(D &calls) {
  follow_transfer<&D::clEnqueueWriteBuffer, Call::upload>(calls);
  follow_transfer<&D::clEnqueueReadBuffer, Call::download>(calls);
  follow_command<&D::clEnqueueWriteBufferRect, Call::upload>(calls);
  follow_command<&D::clEnqueueWriteImage, Call::upload>(calls);
  follow_command<&D::clEnqueueUnmapMemObject, Call::upload>(calls);
  follow_command<&D::clEnqueueReadBufferRect, Call::download>(calls);
  follow_command<&D::clEnqueueReadImage, Call::download>(calls);
  follow_command<&D::clEnqueueCopyBuffer, Call::device_copy>(calls);
  follow_command<&D::clEnqueueCopyBufferRect, Call::device_copy>(calls);
  follow_command<&D::clEnqueueCopyImage, Call::device_copy>(calls);
  follow_command<&D::clEnqueueCopyImageToBuffer, Call::device_copy>(calls);
  follow_command<&D::clEnqueueCopyBufferToImage, Call::device_copy>(calls);
  follow_command<&D::clEnqueueFillBuffer, Call::fill>(calls);
  follow_command<&D::clEnqueueFillImage, Call::fill>(calls);
  calls.clEnqueueMapBuffer = map_buffer;
  calls.clEnqueueMapImage = [](auto... all) {
    layer->tracer.attempt([] { layer->tracer.log.device.shares_memory = true; });
    return layer->driver.clEnqueueMapImage(all...);
  };
}

void follow_waits(D &calls) {
  calls.clFinish = [](cl_command_queue queue) {
    return TracedCall(Call::wait, queue).run(nullptr, [&](cl_event *) {
      return layer->driver.clFinish(queue);
    });
  };
  calls.clWaitForEvents = [](cl_uint count, const cl_event *events) {
    TracedCall traced(Call::wait, nullptr);
    traced.call.scope = Call::one_event;
    return traced.run(nullptr,
                      [&](cl_event *) { return layer->driver.clWaitForEvents(count, events); });
  };
  calls.clGetEventProfilingInfo = [](auto... all) {
    Tracer::note_timer();
    return layer->driver.clGetEventProfilingInfo(all...);
  };
}

} // namespace

const cl_icd_dispatch *start_opencl_tracer(const cl_icd_dispatch &driver) {
  Tracer *tracer = layer == nullptr ? Tracer::start("opencl") : nullptr;
  if (tracer == nullptr) return nullptr;
  layer = new Layer{*tracer, driver};
  profile_every_queue(driver, layer->calls);
  follow_buffers(layer->calls);
  follow_kernels(layer->calls);
  follow_commands(layer->calls);
  follow_waits(layer->calls);
  std::atexit(finish_opencl_tracer);
  return &layer->calls;
}

void finish_opencl_tracer() {
  if (layer != nullptr)
    layer->tracer.attempt([] {
      collect(true);
      layer->tracer.finish();
    });
}

} // namespace spillway
