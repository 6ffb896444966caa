// Times the kernels, copies and fills of every stream and graph, and changes nothing else.
#include "recording/cuda/cupti_library.h"
#include "verify/observer/cuda_observer.h"

namespace spillway {
namespace {

constexpr std::array context_calls{CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain,
                                   CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease,
                                   CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease_v2,
                                   CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset,
                                   CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2,
                                   CUPTI_DRIVER_TRACE_CBID_cuCtxCreate_v2,
                                   CUPTI_DRIVER_TRACE_CBID_cuCtxCreate_v3,
                                   CUPTI_DRIVER_TRACE_CBID_cuCtxCreate_v4,
                                   CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2};

Observer *observer = nullptr;
CUpti_SubscriberHandle subscriber = nullptr;
bool initialising = true;

template <typename Record> void add(const CUpti_Activity &activity, const char *symbol = nullptr) {
  const auto &record = reinterpret_cast<const Record &>(activity);
  observer->attempt([&] { observer->add_work(symbol, record.start, record.end); });
}

void take(const CUpti_Activity &record) {
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) add<CopyRecord>(record);
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) add<CUpti_ActivityMemcpyPtoP4>(record);
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) add<CUpti_ActivityMemset4>(record);
  if (record.kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return;
  const char *symbol = reinterpret_cast<const KernelRecord &>(record).name;
  add<KernelRecord>(record, symbol != nullptr ? symbol : "unnamed");
}

/// The first call of any kind shows that `cuInit`, which loaded the observer, has ended.
void end_initialising() {
  observer->driver_started();
  CUPTI_CALL(cuptiEnableDomain, 0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
  for (const CUpti_CallbackId id : context_calls) // an older CUPTI lacks the newest
    CUPTI_TRY(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
}

void callback(void *, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) noexcept {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) return flush_activity();
  observer->attempt([&] {
    if (std::exchange(initialising, false)) end_initialising();
    if (!contains(context_calls, id)) return;
    if (static_cast<const CUpti_CallbackData *>(data)->callbackSite == CUPTI_API_ENTER)
      observer->driver_starts();
    else
      observer->driver_started();
  });
}

} // namespace

std::function<void()> time_cuda_work(Observer &the_observer) {
  observer = &the_observer;
  observer->driver_starts();
  CUPTI_CALL(cuptiSubscribe, &subscriber, callback, nullptr);
  CUPTI_CALL(cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
  CUPTI_CALL(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
             CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
  collect_activity<take>({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                          CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET});
  return [] {
    observer->attempt([] { observer->driver_starts(); });
    flush_activity();
  };
}

} // namespace spillway
