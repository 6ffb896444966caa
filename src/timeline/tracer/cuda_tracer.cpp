// Follows a CUDA program through CUPTI: callbacks give the host's side, and activity records the
// device's.
#include "recording/cuda/allocations.h"
#include "recording/cuda/captures.h"
#include "recording/cuda/cupti_library.h"
#include "recording/cuda/driver.h"
#include "recording/cuda/launch_call.h"
#include "timeline/tracer/tracer.h"
#include "verify/observer/cuda_copies.h"

#include <atomic>
#include <unistd.h>

namespace spillway {
namespace {

constexpr std::array timed_kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                 CUPTI_ACTIVITY_KIND_MEMSET};

/// A call that is neither a launch, a copy with the host, nor an allocation.
struct OtherCall {
  Call::Kind kind;
  CUstream stream = nullptr;
  Call::Scope scope = Call::stream_only;
  CUdeviceptr written = 0;
  bool pending = false;
};

#define WAITING(name, ...)                                                                         \
  DRIVER_CALL(name, OtherCall{__VA_ARGS__}), DRIVER_CALL(name##_ptds, OtherCall{__VA_ARGS__})
#define ON_STREAM(name, what, ...)                                                                 \
  DRIVER_CALL(name, OtherCall{.kind = what, .stream = p.hStream, __VA_ARGS__}),                    \
      DRIVER_CALL(name##_ptsz, OtherCall{.kind = what, .stream = p.hStream, __VA_ARGS__})
#define FILLS(shape)                                                                               \
  WAITING(cuMemset##shape##_v2, .kind = Call::fill, .written = p.dstDevice),                       \
      ON_STREAM(cuMemset##shape##Async, Call::fill, .written = p.dstDevice)
#define WAIT(name, how)                                                                            \
  {CUPTI_DRIVER_TRACE_CBID_##name,                                                                 \
   [](const void *) { return OtherCall{.kind = Call::wait, .scope = Call::how}; }}

const std::map<CUpti_CallbackId, OtherCall (*)(const void *)> &other_calls() {
  static const auto *const table = new std::map<CUpti_CallbackId, OtherCall (*)(const void *)>{
      FILLS(D8),
      FILLS(D16),
      FILLS(D32),
      FILLS(D2D8),
      FILLS(D2D16),
      FILLS(D2D32),
      WAITING(cuMemcpyPeer, .kind = Call::device_copy, .written = p.dstDevice),
      ON_STREAM(cuMemcpyPeerAsync, Call::device_copy, .written = p.dstDevice),
      ON_STREAM(cuGraphLaunch, Call::graph, .pending = true),
      ON_STREAM(cuLaunchHostFunc, Call::marker, .pending = true),
      ON_STREAM(cuStreamAddCallback, Call::marker, .pending = true),
      ON_STREAM(cuEventRecord, Call::marker),
      ON_STREAM(cuEventRecordWithFlags, Call::marker),
      ON_STREAM(cuStreamWaitEvent, Call::marker),
      ON_STREAM(cuStreamSynchronize, Call::wait),
      WAIT(cuEventSynchronize, one_event),
      WAIT(cuCtxSynchronize, whole_device),
#if CUDA_VERSION >= 13000
      WAIT(cuCtxSynchronize_v2, whole_device),
#endif
  };
  return *table;
}

constexpr std::array timer_calls{CUPTI_DRIVER_TRACE_CBID_cuEventElapsedTime,
#if CUDA_VERSION >= 12080
                                 CUPTI_DRIVER_TRACE_CBID_cuEventElapsedTime_v2
#endif
};

/// After one of these, others than the driver's copies may read what kernels write.
constexpr std::array sharing_calls{CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged,
                                   CUPTI_DRIVER_TRACE_CBID_cuLibraryGetManaged,
                                   CUPTI_DRIVER_TRACE_CBID_cuMemHostGetDevicePointer_v2,
                                   CUPTI_DRIVER_TRACE_CBID_cuIpcGetMemHandle,
                                   CUPTI_DRIVER_TRACE_CBID_cuIpcOpenMemHandle_v2,
                                   CUPTI_DRIVER_TRACE_CBID_cuMemExportToShareableHandle,
                                   CUPTI_DRIVER_TRACE_CBID_cuExternalMemoryGetMappedBuffer,
                                   CUPTI_DRIVER_TRACE_CBID_cuGraphicsResourceGetMappedPointer_v2};

/// To time graphs slows every launch by a seventh, so it is turned on only once there is one.
constexpr std::array graph_makers{CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate,
                                  CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate_v2,
                                  CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags,
                                  CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams,
                                  CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz};

/// Where Linux puts a process's heap, mappings and stacks.
bool may_be_host_pointer(uint64_t word) { return word >> 40 >= 0x55 && word >> 47 == 0; }

/// The call that this thread is in.
struct OpenCall {
  std::optional<Call> call;
  Transfer transfer;
  bool reads_at_exit = false;
};
thread_local OpenCall open_call;

class CudaTracer {
public:
  explicit CudaTracer(Tracer &the_tracer) : tracer(the_tracer) {}

  void subscribe(CUpti_CallbackFunc callback) {
    CUpti_SubscriberHandle subscriber = nullptr;
    CUPTI_CALL(cuptiSubscribe, &subscriber, callback, nullptr);
    const auto follow = [&](const auto &calls, Handler entry) {
      for (const CUpti_CallbackId id : calls) {
        entries_.at(id) = entry;
        // An older CUPTI lacks the newest.
        CUPTI_TRY(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
      }
    };
    follow(sharing_calls, nullptr);
    follow(timer_calls, nullptr);
    follow(Captures::callbacks(), nullptr);
    follow(graph_makers, &CudaTracer::enter_graph_maker);
    follow(Allocations::callbacks(), &CudaTracer::enter_allocation);
    follow(LaunchCall::callbacks(), &CudaTracer::enter_launch);
    follow(CopyCall::callbacks(), &CudaTracer::enter_copy);
    follow(calls_in(other_calls()), &CudaTracer::enter_other);
    for (const auto id :
         {CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING})
      CUPTI_CALL(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
    uint64_t cupti_now = 0;
    CUPTI_CALL(cuptiGetTimestamp, &cupti_now);
    clock_offset_ = monotonic_ns() - static_cast<int64_t>(cupti_now);
  }

  void enter(CUpti_CallbackId id, const CUpti_CallbackData &data) {
    open_call = {};
    if (const Handler entry = entries_.at(id)) (this->*entry)(id, data);
    if (entries_[id] == nullptr) captures_.note(id, data);
    if (!open_call.call) return;
    Call &call = *open_call.call;
    call.ticket = data.correlationId;
    // A graph has one record, which is not thinned out.
    if (call.is_work() && call.kind != Call::graph)
      set_timing(call.timed = tracer.wants_time(call, open_call.transfer.bytes));
    call.begin = monotonic_ns();
  }

  void leave(CUpti_CallbackId id, const CUpti_CallbackData &data, int64_t now) {
    if (entries_.at(id) == nullptr) captures_.note(id, data);
    if (!succeeded(data)) return note_failure(data);
    if (contains(timer_calls, id)) Tracer::note_timer();
    tracer.log.device.shares_memory |= contains(sharing_calls, id);
    if (entries_[id] == &CudaTracer::enter_allocation) leave_allocation(id, data);
    if (!open_call.call) return;
    if (tracer.log.device_name.empty()) describe_device();
    if (open_call.reads_at_exit) tracer.read_contents(open_call.transfer);
    open_call.call->end = now;
    tracer.add(*open_call.call, open_call.transfer);
  }

  template <typename Record> void add_span(const CUpti_Activity &activity) {
    const auto &record = reinterpret_cast<const Record &>(activity);
    if (record.end > record.start && record.start != 0)
      tracer.add({record.correlationId, static_cast<int64_t>(record.start) + clock_offset_,
                  static_cast<int64_t>(record.end) + clock_offset_});
  }

  Tracer &tracer;
  std::atomic<bool> has_unloaded = false; ///< so a handle may come again for another kernel

private:
  using Handler = void (CudaTracer::*)(CUpti_CallbackId, const CUpti_CallbackData &);

  /// Nothing for work that goes into a graph, and does not run now.
  Call *open(Call::Kind kind, CUstream stream, const CUpti_CallbackData &data) {
    const std::string_view name = data.functionName;
    if (name.ends_with("_ptds") || name.ends_with("_ptsz")) stream = own_stream_for_null(stream);
    if (stream == CU_STREAM_LEGACY) stream = nullptr;
    if (kind != Call::wait && stream != nullptr && captures_.holds(stream)) return nullptr;
    const void *owner = stream == CU_STREAM_PER_THREAD ? static_cast<void *>(&open_call)
                        : stream == nullptr            ? static_cast<void *>(data.context)
                                                       : stream;
    return &open_call.call.emplace(tracer.begin(kind, reinterpret_cast<uint64_t>(owner)));
  }

  void note_failure(const CUpti_CallbackData &data) {
    if (!open_call.call || !tracer.log.first_failure.empty()) return;
    tracer.log.first_failure =
        cuda_error_text(*static_cast<const CUresult *>(data.functionReturnValue));
  }

  void set_timing(bool wanted) {
    if (std::exchange(is_timing_, wanted) == wanted) return;
    for (const CUpti_ActivityKind kind : timed_kinds)
      (wanted ? CUPTI_TRY(cuptiActivityEnable) : CUPTI_TRY(cuptiActivityDisable))(kind);
  }

  std::optional<uint32_t> kernel_of(CUfunction function) try {
    if (has_unloaded.exchange(false)) kernels_.clear();
    if (const auto known = kernels_.find(function); known != kernels_.end()) return known->second;
    const FunctionInfo info(function);
    LoggedKernel &kernel = tracer.log.kernels.emplace_back(LoggedKernel{info.symbol});
    for (const auto &[offset, size] : info.parameters)
      kernel.parameters.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(size)});
    return kernels_[function] = tracer.log.kernels.size() - 1;
  } catch (const RunError &) {
    return std::nullopt; // a bad handle or a dead context: the launch is about to fail too
  }

  /// Gives whether the host can see the memory that it points to.
  bool add_pointers(size_t offset, size_t size) {
    bool is_hosts = false;
    for (size_t at = llvm::alignTo(offset, 8); at + 8 <= offset + size; at += 8) {
      uint64_t word = 0;
      std::memcpy(&word, &launch_.arguments[at], sizeof word);
      const Allocation *home = allocations_.find(word);
      if (home != nullptr) launch_.pointers.push_back({at, word, home->address, home->end()});
      is_hosts |= home != nullptr ? home->kind == Allocation::pinned
                                  : size == 8 && may_be_host_pointer(word);
    }
    return is_hosts;
  }

  void enter_launch(CUpti_CallbackId id, const CUpti_CallbackData &data) {
    const LaunchCall given = *LaunchCall::from(id, data.functionParams);
    const auto kernel = kernel_of(given.function);
    Call *call = kernel ? open(Call::launch, given.stream, data) : nullptr;
    if (call == nullptr) return;
    launch_.kernel = *kernel;
    launch_.geometry = given.launch.geometry;
    launch_.arguments.clear();
    launch_.pointers.clear();
    if (given.arguments != nullptr || given.extra != nullptr)
      for (size_t i = 0; const auto &[offset, size] : tracer.log.kernels[*kernel].parameters) {
        launch_.arguments.resize(offset);
        launch_.arguments += given.argument(i++, offset, size);
        call->pending |= add_pointers(offset, size);
      }
    call->detail = tracer.setup_of(launch_);
  }

  /// From an address to the end of its allocation.
  Transfer rest_of(CUdeviceptr address) const {
    const Allocation *home = allocations_.find(address);
    return home != nullptr ? Transfer{address, 0, home->end() - address} : Transfer{};
  }

  void enter_copy(CUpti_CallbackId id, const CUpti_CallbackData &data) {
    const CopyCall given = *CopyCall::from(id, data.functionParams);
    CUstream stream = given.stream.value_or(nullptr);
    if (given.copies.empty()) return void(open(Call::device_copy, stream, data));
    const HostCopy &copy = given.copies.front();
    Call *call = open(copy.to_host ? Call::download : Call::upload, stream, data);
    if (call == nullptr) return;
    Transfer &transfer = open_call.transfer;
    transfer.host = reinterpret_cast<uint64_t>(copy.host.first);
    for (const HostCopy &one : given.copies) transfer.bytes += one.host.size();
    call->pageable = allocations_.find(transfer.host) == nullptr;
    call->pending = given.stream.has_value();
    if (given.copies.size() > 1 || copy.host.height * copy.host.depth > 1) return;
    transfer.device = copy.device;
    // Only after the call is it known that the host's bytes can be read.
    open_call.reads_at_exit = !copy.to_host || !call->pending || call->pageable;
  }

  void enter_other(CUpti_CallbackId id, const CUpti_CallbackData &data) {
    const OtherCall given = other_calls().at(id)(data.functionParams);
    Call *call = open(given.kind, given.stream, data);
    if (call == nullptr) return;
    call->scope = given.scope;
    call->pending = given.pending;
    call->timed = given.kind == Call::graph;
    open_call.transfer = rest_of(given.written);
  }

  void enter_graph_maker(CUpti_CallbackId, const CUpti_CallbackData &) {
    if (!std::exchange(times_graphs_, true))
      CUPTI_CALL(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  }

  void enter_allocation(CUpti_CallbackId, const CUpti_CallbackData &data) {
    const std::string_view name = data.functionName;
    const auto has = [&](const char *part) { return name.find(part) != name.npos; };
    if (has("Async")) return; // a pool is what the others should be replaced with
    if (has("Alloc") || has("HostRegister")) open(Call::allocation, nullptr, data);
    if (has("Free") || has("HostUnregister")) open(Call::release, nullptr, data);
  }

  void leave_allocation(CUpti_CallbackId id, const CUpti_CallbackData &data) {
    if (const auto effect = Allocations::effect_of(id, data.functionParams))
      open_call.transfer =
          effect->size == 0 ? rest_of(effect->address) : Transfer{effect->address, 0, effect->size};
    allocations_.note(id, data.functionParams, data.context);
  }

  void describe_device() {
    CUdevice device = 0;
    CUDA_TRY(cuCtxGetDevice)(&device); // a call may come with no current context
    tracer.log.device_name = cuda_device_name(device);
    LoggedDevice &logged = tracer.log.device;
    logged.is_cuda = true;
    logged.is_discrete = cuda_attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED) == 0;
    logged.capability = compute_capability(device);
    logged.bytes_per_ns = peak_bytes_a_second(device) / 1e9;
  }

  std::array<Handler, CUPTI_DRIVER_TRACE_CBID_SIZE> entries_{};
  Allocations allocations_;
  Captures captures_;
  std::unordered_map<CUfunction, uint32_t> kernels_;
  LaunchSetup launch_; ///< kept for its memory
  int64_t clock_offset_ = 0;
  bool is_timing_ = false;
  bool times_graphs_ = false;
};

CudaTracer *cuda = nullptr; // never destroyed: callbacks come while the program exits

void callback(void *, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) noexcept {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) flush_activity();
    cuda->has_unloaded = true;
    return;
  }
  const auto &call = *static_cast<const CUpti_CallbackData *>(data);
  if (call.callbackSite == CUPTI_API_ENTER)
    return cuda->tracer.attempt([&] { cuda->enter(id, call); });
  const int64_t now = monotonic_ns();
  cuda->tracer.attempt([&] { cuda->leave(id, call, now); });
}

void take(const CUpti_Activity &record) {
  switch (record.kind) {
  case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return cuda->add_span<KernelRecord>(record);
  case CUPTI_ACTIVITY_KIND_MEMCPY: return cuda->add_span<CopyRecord>(record);
  case CUPTI_ACTIVITY_KIND_MEMSET: return cuda->add_span<CUpti_ActivityMemset4>(record);
  case CUPTI_ACTIVITY_KIND_GRAPH_TRACE: return cuda->add_span<CUpti_ActivityGraphTrace2>(record);
  default: return;
  }
}

} // namespace

bool inject_cuda_tracer() {
  if (cuda != nullptr) return true;
  Tracer *tracer = Tracer::start("cuda");
  if (tracer == nullptr) return false;
  cuda = new CudaTracer(*tracer);
  static const pid_t process = getpid();
  tracer->attempt([] {
    cuda->subscribe(callback);
    collect_activity<take>({});
    std::atexit([] {
      if (getpid() != process) return; // a forked child
      flush_activity();
      cuda->tracer.attempt([] { cuda->tracer.finish(); });
    });
  });
  return true;
}

} // namespace spillway
