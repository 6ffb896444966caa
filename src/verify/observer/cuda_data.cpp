// Follows what a CUDA program sends to the device and gets back. A copy to the host is waited for
// at once, so what this sees is what the program would see after its own wait; the timed runs,
// which wait for nothing, show a wait that is missing.
#include "machine/symbol.h"
#include "recording/cuda/captures.h"
#include "recording/cuda/cupti_library.h"
#include "recording/cuda/driver.h"
#include "recording/cuda/graphs.h"
#include "verify/observer/cuda_copies.h"
#include "verify/observer/cuda_memory.h"
#include "verify/observer/cuda_observer.h"

#include <llvm/ADT/ScopeExit.h>

namespace spillway {
namespace {

/// What a call of the driver or the runtime is, by its name, since each has many versions.
struct CallKind {
  bool works = false; ///< it gives the device work
  bool waits = false;
  bool ends_context = false;
  bool hides_results = false;

  explicit CallKind(std::string_view name)
      : works(!match("^cu(da)?(Launch(Kernel|Coop)|GraphLaunch|Memcpy|Memset)", name).empty()),
        waits(!match("^cu(da)?(Ctx|Device|Stream|Event)(Synchronize|Query)|^cuMemFree(_v2|Host)|"
                     "^cuLaunchHostFunc|^cuStreamAddCallback",
                     name)
                   .empty()),
        ends_context(!match("^cu(DevicePrimaryCtx(Release|Reset)|CtxDestroy)", name).empty()),
        hides_results(!match("^cuMemcpy(3D)?Batch", name).empty()) {}
};

Strings parameter_types(const std::string &symbol) {
  const std::string signature = signature_of(symbol);
  Strings types(1);
  int depth = 0;
  for (auto letter = signature.rbegin(); letter != signature.rend(); ++letter) {
    depth += (*letter == ')' || *letter == '>') - (*letter == '(' || *letter == '<');
    if (depth == 0) break;
    if (depth == 1 && *letter == ',')
      types.emplace(types.begin());
    else if (letter != signature.rbegin())
      types.front().insert(0, 1, *letter);
  }
  return types;
}

struct KernelTypes {
  FunctionInfo info;
  std::string name = identifier_of(info.symbol);
  std::vector<Number> numbers; ///< behind each parameter

  explicit KernelTypes(CUfunction handle) : info(handle) {
    for (const std::string &type : parameter_types(info.symbol))
      numbers.push_back(number_behind(type));
    // A pack of no types, or C linkage, leaves the places unknown.
    if (numbers.size() != info.parameters.size())
      numbers.assign(info.parameters.size(), Number::unknown);
  }
};

/// The host memory that a call under way reads, varied for as long as the call takes.
thread_local std::vector<std::pair<HostRows, std::string>> varied_for_call;
thread_local bool in_callback = false;

class CudaWatch {
public:
  explicit CudaWatch(Observer &observer) : observer_(observer), memory_(observer) {}

  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData &data) {
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
      const auto &module = *static_cast<const CUpti_ModuleResourceData *>(data.resourceDescriptor);
      return memory_.module_loaded({module.pCubin, module.cubinSize});
    }
    kernels_.clear();
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) memory_.forget(data.context);
  }

  void note_failure(CUpti_CallbackId id, const CUpti_CallbackData &call, bool of_runtime) {
    const CallKind &kind = kind_of(id, call, of_runtime);
    if (!kind.works && !kind.waits) return;
    const auto status = *static_cast<const CUresult *>(call.functionReturnValue);
    if (status == CUDA_SUCCESS || status == CUDA_ERROR_NOT_READY ||
        status == CUDA_ERROR_DEINITIALIZED)
      return;
    const char *meaning = nullptr; // the runtime shares most of the driver's numbers
    CUDA_TRY(cuGetErrorString)(status, &meaning);
    const bool launches = std::string_view(call.functionName).find("Launch") != std::string::npos;
    observer_.add({.text = fmt::format("{} fails with CUDA error {}{}",
                                       launches ? "a launch" : call.functionName, int{status},
                                       meaning != nullptr ? fmt::format(" ({})", meaning) : ""),
                   .stack = observer_.stack_here()});
  }

  void on_entry(CUpti_CallbackId id, const CUpti_CallbackData &call) {
    const CallKind &kind = kind_of(id, call, false);
    memory_.before_call(id, call.functionParams, !captures.any());
    if (kind.ends_context) memory_.settle();
    if (!kind.works) return;
    const auto launch = LaunchCall::from(id, call.functionParams);
    if (launch) note_kernel(*launch, call.context);
    const auto copy = copy_call(id, call.functionParams);
    if (kind.hides_results && !copy)
      observer_.add({RunFault::blind_spot, call.functionName, -1, observer_.stack_here()});
    if (!captures.any()) memory_.before_device_work();
    if (launch || copy) enter_stream(launch ? launch->stream : copy->stream.value_or(nullptr));
    if (!copy) return;
    for (const HostCopy &one : copy->copies) {
      if (one.to_host) continue;
      if (auto original = observer_.upload_in_place(place_of(one).first, one.host))
        varied_for_call.emplace_back(one.host, std::move(*original));
    }
  }

  void on_exit(CUpti_CallbackId id, const CUpti_CallbackData &call) {
    const llvm::scope_exit restore([] {
      for (const auto &[rows, bytes] : std::exchange(varied_for_call, {})) rows.scatter(bytes);
    });
    if (!succeeded(call)) return;
    const CallKind &kind = kind_of(id, call, false);
    memory_.after_call(id, call.functionParams, call.context, !captures.any());
    if (const auto graph = GraphCall::from(id, call.functionParams))
      note_graph(*graph, call.context);
    const auto copy = kind.works ? copy_call(id, call.functionParams) : std::nullopt;
    if (copy) after_copy(*copy);
    if (!kind.waits && (!copy || copy->stream)) return;
    unawaited_.reset();
    latest_stream_.reset();
    if (!captures.any()) memory_.after_wait();
  }

  void finish() {
    if (unawaited_) observer_.add(*unawaited_);
    try {
      memory_.settle();
    } catch (const RunError &error) {
      if (CUcontext any = nullptr; CUDA_TRY(cuCtxGetCurrent)(&any) == CUDA_SUCCESS)
        note_device_failure(error);
    }
  }

  /// An error of the program's kernels comes out of whichever call is next, the observer's too.
  void note_device_failure(const RunError &error) {
    const std::string text = error.what();
    observer_.add({.text = "the device reports: " + text.substr(0, text.rfind(" ("))});
  }

  Captures captures;

private:
  const CallKind &kind_of(CUpti_CallbackId id, const CUpti_CallbackData &call, bool of_runtime) {
    return kinds_.try_emplace({of_runtime, id}, call.functionName).first->second;
  }

  /// Holding a stream back turns a wait that is missing between streams into a wrong result.
  void enter_stream(CUstream stream) {
    constexpr int most_delays = 500;
    if (captures.holds(stream)) return;
    const auto [known, is_new] =
        streams_.emplace(stream == CU_STREAM_LEGACY ? nullptr : stream, streams_.size());
    const size_t rank = known->second;
    if (is_new && rank == 1) observer_.uses_several_streams();
    const DataVariation::Kind kind = observer_.orders.variation.kind;
    if (std::exchange(latest_stream_, rank) == rank ||
        kind != (rank == 0 ? DataVariation::slow_main_stream : DataVariation::slow_side_streams) ||
        ++delays_ > most_delays)
      return;
    const auto pause = [](void *steps) {
      std::this_thread::sleep_for(reinterpret_cast<uintptr_t>(steps) *
                                  std::chrono::milliseconds(3));
    };
    CUDA_CALL(cuLaunchHostFunc, stream, pause, reinterpret_cast<void *>(1 + (rank % 3)));
  }

  /// The copies that run now: a call's own, or those in the graph that it launches.
  std::optional<CopyCall> copy_call(CUpti_CallbackId id, const void *parameters) const {
    auto call = CopyCall::from(id, parameters);
    if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch) {
      const auto &p = *static_cast<const cuGraphLaunch_params *>(parameters);
      call = copies_in(p.hGraph, p.hStream);
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz) {
      const auto &p = *static_cast<const cuGraphLaunch_ptsz_params *>(parameters);
      call = copies_in(p.hGraphExec, own_stream_for_null(p.hStream));
    }
    if (call && call->stream && captures.holds(*call->stream)) call->copies.clear();
    return call;
  }

  CopyCall copies_in(CUgraphExec graph, CUstream stream) const {
    CopyCall call{.stream = stream};
    if (const auto known = graphs_.find(graph); known != graphs_.end())
      for (const auto &[node, parameters] : known->second)
        if (const auto copy = HostCopy::from(parameters)) call.copies.push_back(*copy);
    return call;
  }

  void note_graph(const GraphCall &call, CUcontext context) {
    if (call.kind == GraphCall::defined || call.kind == GraphCall::destroyed)
      graphs_[call.graph] = call.copies;
    else
      for (auto &[node, parameters] : graphs_[call.graph])
        if (!call.copies.empty() && call.copies[0].first == node)
          parameters = call.copies[0].second;
    for (const auto &[node, launch] : call.nodes) note_kernel(launch, context);
  }

  void note_kernel(const LaunchCall &launch, CUcontext context) try {
    const auto [known, is_new] = kernels_.try_emplace({context, launch.function}, launch.function);
    const KernelTypes &kernel = known->second;
    if (is_new) memory_.add_variables(kernel.info.handle, context);
    observer_.launched(kernel.info.symbol);
    for (size_t i = 0; i < kernel.numbers.size(); ++i) {
      const auto [offset, size] = kernel.info.parameters[i];
      const std::string bytes = launch.argument(i, offset, size);
      for (uint64_t at = 0, word = 0; at + sizeof word <= size; at += sizeof word) {
        std::memcpy(&word, &bytes[at], sizeof word);
        CudaMemory::Block *block = memory_.find(word);
        if (block == nullptr) continue;
        memory_.reached_by_kernel(*block);
        if (size == sizeof word)
          observer_.passed_as({block->buffer, kernel.numbers[i], kernel.name, static_cast<int>(i)});
      }
    }
  } catch (const Error &) {
    return; // a bad handle or a dead context: the launch itself is about to fail
  }

  std::pair<int, uint64_t> place_of(const HostCopy &copy) {
    const CudaMemory::Block *block = memory_.find(copy.device);
    return block == nullptr ? std::pair(-1, uint64_t{0})
                            : std::pair(block->buffer, uint64_t{copy.device - block->address});
  }

  void after_copy(const CopyCall &call) {
    const bool reads = std::ranges::any_of(call.copies, &HostCopy::to_host);
    if (call.stream && (reads || !varied_for_call.empty()))
      CUDA_CALL(cuStreamSynchronize, *call.stream);
    for (const HostCopy &copy : call.copies) {
      if (!copy.to_host) continue;
      // A graph may bring its results back to where its input was.
      std::erase_if(varied_for_call,
                    [&](const auto &varied) { return varied.first.first == copy.host.first; });
      if (!observer_.has_launched()) continue;
      const auto [buffer, offset] = place_of(copy);
      const Readback readback = observer_.readback_here(buffer, offset, copy.host.first);
      std::string bytes = copy.host.gather();
      memory_.make_addresses_relative(bytes);
      observer_.add(readback, bytes);
      // A copy to pageable memory is complete when its call returns.
      if (call.stream && memory_.find(readback.host_address) != nullptr)
        unawaited_ = {RunFault::unawaited_copy, "", buffer, readback.stack};
    }
  }

  Observer &observer_;
  CudaMemory memory_;
  std::map<std::pair<bool, CUpti_CallbackId>, CallKind> kinds_;
  std::map<std::pair<CUcontext, CUfunction>, KernelTypes> kernels_;
  std::map<CUgraphExec, decltype(GraphCall::copies)> graphs_;
  std::optional<RunFault> unawaited_;
  std::map<CUstream, size_t> streams_; ///< in the order of their first use
  std::optional<size_t> latest_stream_;
  int delays_ = 0;
};

Observer *observer = nullptr;
CudaWatch *watch = nullptr; // never destroyed: callbacks come while the program exits

void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData &call) {
  const bool of_runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  if (call.callbackSite == CUPTI_API_EXIT) watch->note_failure(id, call, of_runtime);
  if (of_runtime) return;
  watch->captures.note(id, call);
  try {
    if (call.callbackSite == CUPTI_API_ENTER)
      watch->on_entry(id, call);
    else
      watch->on_exit(id, call);
  } catch (const RunError &error) {
    watch->note_device_failure(error);
  }
}

void callback(void *, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) noexcept {
  // A module may load within a call of the observer's own, which is otherwise passed over.
  if (domain == CUPTI_CB_DOMAIN_RESOURCE)
    return observer->attempt(
        [&] { watch->on_resource(id, *static_cast<const CUpti_ResourceData *>(data)); });
  if (std::exchange(in_callback, true)) return;
  observer->attempt([&] { on_call(domain, id, *static_cast<const CUpti_CallbackData *>(data)); });
  in_callback = false;
}

} // namespace

std::function<void()> watch_cuda_data(Observer &the_observer) {
  observer = &the_observer;
  watch = new CudaWatch(the_observer);
  CUpti_SubscriberHandle subscriber = nullptr;
  CUPTI_CALL(cuptiSubscribe, &subscriber, callback, nullptr);
  // The runtime refuses some launches before the driver sees them.
  for (const auto domain : {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API})
    CUPTI_CALL(cuptiEnableDomain, 1, subscriber, domain);
  for (const auto id :
       {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING})
    CUPTI_CALL(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
  return [] {
    in_callback = true;
    observer->attempt([] { watch->finish(); });
  };
}

} // namespace spillway
