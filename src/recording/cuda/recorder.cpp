#include "recording/cuda/recorder.h"

#include "machine/symbol.h"
#include "recording/cuda/driver.h"
#include "recording/cuda/origin.h"
#include "recording/nvrtc_program.h"

#include <cstring>
#include <utility>

namespace spillway {
namespace {

/// After this much time in snapshots, a kernel that has a sample seldom gets another.
constexpr double hurry_after_seconds = 2;

} // namespace

Recorder::Recorder(const fs::path &file, KernelChoice choice)
    : writer_(file), chunks_(writer_), folder_(file.parent_path()), choice_(std::move(choice)),
      timeline_(Timeline::start()), recording_(start_recording(Api::cuda)) {}

void Recorder::module_loaded(std::string_view cubin) { modules_.push_back({std::string(cubin)}); }

void Recorder::forget_handles() {
  wait_ = {};
  functions_.clear();
  modules_by_handle_.clear();
}

void Recorder::forget(CUcontext context) {
  allocations.forget(context);
  chunks_.forget(context);
}

// CUPTI shows a module's code and not its handle. Modules load on first use, so it is the latest
// one that has the kernel and is not yet known under another handle.
Recorder::Module *Recorder::module_with(CUmodule handle, const std::string &symbol) {
  Module *&known = modules_by_handle_[handle];
  for (const bool claimed : {false, true})
    for (auto module = modules_.rbegin(); known == nullptr && module != modules_.rend(); ++module) {
      if (module->claimed != claimed || module->cubin.find(symbol) == std::string::npos) continue;
      try {
        if (!module->binary) module->binary = read_binary(module->cubin);
      } catch (const InputError &) {
        continue;
      }
      if (std::ranges::count(module->binary->kernels, symbol, &Kernel::symbol) > 0)
        known = &*module;
    }
  if (known != nullptr) known->claimed = true;
  return known;
}

size_t Recorder::kernel_for(Module *module, const std::string &symbol) {
  for (size_t i = 0; i < states_.size(); ++i) {
    const Module *other = states_[i].module;
    if (recording_.kernels[i].symbol == symbol &&
        (other == module ||
         (other != nullptr && module != nullptr && other->cubin == module->cubin)))
      return i;
  }
  RecordedKernel kernel{.symbol = symbol, .origin = launching_file()};
  kernel.library = choice_.library_of(kernel.origin, symbol);
  kernel.refusal = !kernel_matches(choice_.pattern, symbol)
                       ? "--kernel left it out of the recording"
                   : !kernel.library.empty() ? why_not_tuned(kernel.library, kernel.origin)
                   : module == nullptr       ? "the driver did not show its machine code"
                                             : "";
  if (kernel.refusal.empty()) kernel.nvrtc_programs = nvrtc_programs_for(symbol);
  states_.push_back({.module = module,
                     .refused = !kernel.refusal.empty(),
                     .keeps_whole_arenas = !choice_.pattern.empty()});
  recording_.kernels.push_back(std::move(kernel));
  return states_.size() - 1;
}

std::vector<Blob> Recorder::nvrtc_programs_for(const std::string &symbol) {
  std::vector<Blob> programs;
  for (const std::string &bytes : nvrtc_programs_naming(identifier_of(symbol), folder_))
    programs.push_back(writer_.add(bytes));
  return programs;
}

const Recorder::Function &Recorder::function_for(CUfunction handle, CUcontext context) {
  if (const auto known = functions_.find({context, handle}); known != functions_.end())
    return known->second;
  const FunctionInfo info(handle);
  Function function{.handle = info.handle, .parameters = info.parameters};
  CUDA_CALL(cuFuncGetModule, &function.module, function.handle);
  function.kernel = kernel_for(module_with(function.module, info.symbol), info.symbol);
  CUdevice device = 0;
  CUDA_CALL(cuCtxGetDevice, &device);
  recording_.device = cuda_device_name(device);
  return functions_[{context, handle}] = function;
}

Shape Recorder::shape_of(const Launch &launch) {
  Shape shape{launch.geometry, launch.shared_bytes};
  for (const Argument &argument : launch.arguments) {
    std::string &bytes = shape.arguments.emplace_back(argument.bytes);
    for (uint64_t at = 0, word = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
      std::memcpy(&word, &bytes[at], sizeof word);
      if (allocations.note_pointer(word)) std::memset(&bytes[at], 0, sizeof word);
    }
  }
  return shape;
}

void Recorder::take_sample(const Function &function, Launch launch, const Shape &shape,
                           bool has_run) {
  KernelState &state = states_[function.kernel];
  RecordedKernel &kernel = recording_.kernels[function.kernel];
  if (launch.carveout < 0)
    CUDA_CALL(cuFuncGetAttribute, &launch.carveout,
              CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, function.handle);
  const Stopwatch watch;
  launch.limits = allocations.limits_here();
  MemorySnapshot snapshot(launch, function.module, *state.module->binary, allocations, chunks_,
                          {.whole_arenas = state.keeps_whole_arenas, .sees_launch = !has_run});
  if (state.module->stored < 0) {
    recording_.modules.push_back(writer_.add(state.module->cubin));
    state.module->stored = recording_.modules.size() - 1;
  }
  kernel.module = state.module->stored;
  kernel.samples.push_back(std::move(launch));
  state.sampler.add_sample(shape);
  sampling_seconds_ += watch.seconds();
  pending_.emplace(function.kernel, std::move(snapshot));
}

Launch Recorder::launch_of(const LaunchCall &call, const Function &function) {
  Launch launch = call.launch;
  for (const auto &[offset, size] : function.parameters)
    launch.arguments.push_back({call.argument(launch.arguments.size(), offset, size)});
  return launch;
}

int Recorder::count_launch(const Function &function, const std::function<Launch()> &read,
                           uint32_t correlation, bool has_run) {
  KernelState &state = states_[function.kernel];
  RecordedKernel &kernel = recording_.kernels[function.kernel];
  try {
    Launch launch = read();
    const Shape shape = shape_of(launch);
    // Waiting for the GPU while any stream is captured would spoil that capture.
    if (!state.refused && !captures.any() &&
        state.sampler.wants(shape, sampling_seconds_ > hurry_after_seconds) &&
        has_room_for_sample(writer_, kernel) && wait_.until_idle()) {
      timeline_.ignore_copies(correlation);
      take_sample(function, std::move(launch), shape, has_run);
    }
    return state.sampler.count(shape, kernel.samples);
  } catch (const InputError &) {
    throw; // the recording itself cannot be written
  } catch (const Error &error) {
    if (!std::exchange(state.refused, true)) kernel.refusal = error.what();
    return -1;
  }
}

bool Recorder::before_launch(const LaunchCall &call, CUcontext context, uint32_t correlation) {
  if (captures.holds(call.stream)) return false; // it runs later, in a graph
  const Function function = function_for(call.function, context);
  ++recording_.kernels[function.kernel].launches;
  const int sample =
      count_launch(function, [&] { return launch_of(call, function); }, correlation, false);
  timeline_.expect_kernel(correlation, function.kernel, sample);
  return pending_.has_value();
}

void Recorder::after_graph_call(const GraphCall &call, CUcontext context, uint32_t correlation) {
  if (call.kind == GraphCall::defined || call.kind == GraphCall::destroyed)
    graphs_.erase(call.graph);
  for (const auto &[node, launch] : call.nodes) {
    const Function function = function_for(launch.function, context);
    graphs_[call.graph][node] = {function, launch_of(launch, function)};
  }
  if (call.kind != GraphCall::launched || !graphs_.contains(call.graph)) return;
  for (const auto &[node, planned] : graphs_.at(call.graph)) {
    count_launch(planned.first, [&] { return planned.second; }, correlation, true);
    pending_.reset();
  }
}

void Recorder::after_launch(bool launched) {
  PendingSample sample = *std::exchange(pending_, std::nullopt);
  RecordedKernel &kernel = recording_.kernels[sample.kernel];
  try {
    if (!launched) throw RunError("the driver refused it");
    if (!sample.snapshot.sees_launch()) return;
    if (!wait_.until_idle()) return sample.snapshot.give_up();
    const Stopwatch watch;
    sample.snapshot.finish(kernel.samples.back(), sample.since_launch.seconds());
    sampling_seconds_ += watch.seconds();
  } catch (const RunError &error) {
    states_[sample.kernel].refused = true;
    kernel.refusal = fmt::format("its launch failed in the program itself: {}", error.what());
  } catch (const Refusal &refusal) {
    states_[sample.kernel].refused = true;
    kernel.refusal = refusal.what();
  }
}

void Recorder::finish() {
  timeline_.add_to(recording_);
  std::erase_if(recording_.kernels,
                [](const RecordedKernel &kernel) { return kernel.launches == 0; });
  finish_recording(
      writer_, recording_,
      "it ran only while a CUDA graph was being captured, or beside a kernel that did not end");
}

} // namespace spillway
