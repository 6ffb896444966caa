// Connects the Recorder to CUPTI. Nothing that goes wrong here may reach the user's program.
#include "recording/cuda/cupti_library.h"
#include "recording/cuda/recorder.h"
#include "recording/recorder_failure.h"

#include <llvm/Support/SaveAndRestore.h>

#include <unistd.h>
#include <utility>

namespace spillway {
namespace {

struct Injection {
  fs::path stem; ///< of this process's files
  pid_t process = getpid();
  /// Recursive, since the recorder's own driver calls can load a module and so call back.
  std::recursive_mutex mutex;
  std::optional<Recorder> recorder;
  bool stopped = false;

  void fail(const std::exception &error) noexcept {
    stopped = true;
    leave_recorder_failure(stem.parent_path(), error.what());
  }
};

Injection *injection = nullptr; // never destroyed: callbacks come while the program exits
thread_local bool holds_snapshot = false;
thread_local bool in_callback = false;

void on_resource(Recorder &recorder, CUpti_CallbackId id, const CUpti_ResourceData &data) {
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    const auto &module = *static_cast<const CUpti_ModuleResourceData *>(data.resourceDescriptor);
    recorder.module_loaded({module.pCubin, module.cubinSize});
    return;
  }
  recorder.forget_handles();
  if (id != CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) return;
  recorder.forget(data.context);
  flush_activity();
}

void on_entry(Recorder &recorder, CUpti_CallbackId id, const CUpti_CallbackData &call) {
  const auto launch = LaunchCall::from(id, call.functionParams);
  if (!launch) return;
  try {
    holds_snapshot = recorder.before_launch(*launch, call.context, call.correlationId);
  } catch (const RunError &) {
    return; // a bad handle or a dead context: the launch itself is about to fail too
  }
  if (holds_snapshot) injection->mutex.lock(); // no other thread launches until this one is done
}

void on_exit(Recorder &recorder, CUpti_CallbackId id, const CUpti_CallbackData &call) {
  if (!succeeded(call)) return;
  recorder.allocations.note(id, call.functionParams, call.context);
  try {
    if (const auto graph = GraphCall::from(id, call.functionParams))
      recorder.after_graph_call(*graph, call.context, call.correlationId);
  } catch (const InputError &) {
    throw; // the recording itself cannot be written
  } catch (const Error &) {
    return; // the graph's kernels are still timed, and are refused by name
  }
}

void callback(void *, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) noexcept {
  if (in_callback && domain == CUPTI_CB_DOMAIN_DRIVER_API) return; // the recorder's own
  const llvm::SaveAndRestore inside(in_callback, true);
  const std::scoped_lock lock(injection->mutex);
  const auto *call = static_cast<const CUpti_CallbackData *>(data);
  const bool ends_snapshot = domain == CUPTI_CB_DOMAIN_DRIVER_API && holds_snapshot &&
                             call->callbackSite == CUPTI_API_EXIT &&
                             LaunchCall::from(id, call->functionParams);
  if (ends_snapshot) {
    holds_snapshot = false;
    injection->mutex.unlock();
  }
  if (injection->stopped) return;
  try {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) injection->recorder->captures.note(id, *call);
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
      on_resource(*injection->recorder, id, *static_cast<const CUpti_ResourceData *>(data));
    else if (ends_snapshot)
      injection->recorder->after_launch(succeeded(*call));
    else
      (call->callbackSite == CUPTI_API_ENTER ? on_entry : on_exit)(*injection->recorder, id, *call);
  } catch (const std::exception &error) {
    injection->fail(error);
  }
}

void finish() noexcept {
  if (getpid() != injection->process) return; // a forked child
  const std::scoped_lock lock(injection->mutex);
  if (std::exchange(injection->stopped, true)) return;
  try {
    injection->recorder->finish();
  } catch (const std::exception &error) {
    injection->fail(error);
  }
}

void subscribe() {
  CUpti_SubscriberHandle subscriber = nullptr;
  CUPTI_CALL(cuptiSubscribe, &subscriber, callback, nullptr);
  injection->recorder.emplace(injection->stem.string() + ".rec",
                              KernelChoice(environment(recorder_kernel_variable).value_or(""),
                                           injection->stem.parent_path()));
  std::vector<CUpti_CallbackId> calls = LaunchCall::callbacks();
  append(calls, Allocations::callbacks());
  append(calls, GraphCall::callbacks());
  append(calls, Captures::callbacks());
  for (const CUpti_CallbackId id : calls)
    CUPTI_CALL(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  for (const auto id :
       {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING})
    CUPTI_CALL(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
}

} // namespace

void inject_recorder() {
  const auto folder = environment(recorder_folder_variable);
  if (!folder || injection != nullptr) return;
  injection = new Injection{.stem = fs::path(*folder) / std::to_string(getpid())};
  try {
    subscribe();
    std::atexit(finish);
  } catch (const std::exception &error) {
    injection->fail(error);
  }
}

} // namespace spillway
