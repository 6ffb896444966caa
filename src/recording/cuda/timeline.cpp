#include "recording/cuda/timeline.h"

#include "recording/cuda/chunk_store.h"

namespace spillway {
namespace {

/// The kernels of a graph are timed by name alone, so their time is shared out by threads.
void share_out(int64_t ns, std::vector<Launch> &samples) {
  const auto work = [](const Launch &sample) {
    return sample.count * sample.geometry.all_threads();
  };
  double all = 0;
  for (const Launch &sample : samples) all += work(sample);
  for (Launch &sample : samples)
    sample.gpu_ns += static_cast<int64_t>(ns * work(sample) / std::max(all, 1.0));
}

} // namespace

Timeline &Timeline::start() {
  static auto *const timeline = new Timeline;
  collect_activity<[](const CUpti_Activity &record) { timeline->take(record); }>(
      {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY});
  return *timeline;
}

void Timeline::expect_kernel(uint32_t correlation, size_t kernel, int sample) {
  const std::scoped_lock lock(mutex_);
  expected_[correlation] = {kernel, sample};
}

void Timeline::ignore_copies(uint32_t correlation) {
  const std::scoped_lock lock(mutex_);
  ignored_.insert(correlation);
}

void Timeline::take(const CUpti_Activity &record) {
  const std::scoped_lock lock(mutex_);
  const auto add = [](Total &total, int64_t ns) { total = {total.count + 1, total.ns + ns}; };
  const auto duration = [](const auto *done) {
    return done->end > done->start ? done->end - done->start : 0;
  };
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    const auto *copy = reinterpret_cast<const CopyRecord *>(&record);
    if (!ignored_.contains(copy->correlationId)) add(copies_, duration(copy));
  } else if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto *kernel = reinterpret_cast<const KernelRecord *>(&record);
    if (kernel->name != nullptr && kernel->name == survey_kernel) return;
    if (const auto slot = expected_.extract(kernel->correlationId))
      kernel_ns_[slot.mapped()] += duration(kernel);
    else
      add(unannounced_[kernel->name != nullptr ? kernel->name : "unnamed"], duration(kernel));
  }
}

void Timeline::add_to(Recording &recording) {
  flush_activity();
  const std::scoped_lock lock(mutex_);
  recording.copies = copies_.count;
  recording.copy_ns = copies_.ns;
  for (const auto &[slot, ns] : kernel_ns_) {
    RecordedKernel &kernel = recording.kernels.at(slot.first);
    kernel.gpu_ns += ns;
    if (slot.second >= 0) kernel.samples.at(slot.second).gpu_ns += ns;
  }
  for (const auto &[symbol, total] : unannounced_) {
    auto kernel = std::ranges::find(recording.kernels, symbol, &RecordedKernel::symbol);
    if (kernel == recording.kernels.end())
      kernel = recording.kernels.insert(kernel, {.symbol = symbol});
    kernel->launches += total.count;
    kernel->gpu_ns += total.ns;
    if (kernel->samples.empty() && kernel->refusal.empty())
      kernel->refusal = "it is launched from the device, or by a part of a CUDA graph that cannot "
                        "be read, such as a conditional node";
    share_out(total.ns, kernel->samples);
  }
}

} // namespace spillway
