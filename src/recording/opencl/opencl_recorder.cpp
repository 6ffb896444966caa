#include "recording/opencl/opencl_recorder.h"

#include "machine/symbol.h"
#include "support/error.h"

#include <cstring>
#include <utility>

namespace spillway {
namespace {

void check(cl_int status) {
  if (status != CL_SUCCESS)
    throw RunError("its memory could not be read (OpenCL error {})", status);
}

Shape shape_of(const Launch &launch) {
  Shape shape{launch.geometry};
  for (const Argument &argument : launch.arguments)
    shape.arguments.push_back(argument.local_bytes > 0 ? std::to_string(argument.local_bytes)
                                                       : argument.bytes);
  return shape;
}

} // namespace

OpenClRecorder::OpenClRecorder(const cl_icd_dispatch &driver, const fs::path &file,
                               std::string kernel_pattern)
    : driver_(driver), writer_(file), kernel_pattern_(std::move(kernel_pattern)),
      recording_(start_recording(Api::opencl)) {}

size_t OpenClRecorder::kernel_for(const OpenClCall &call) {
  if (const auto known = kernels_.find(call.kernel); known != kernels_.end()) return known->second;
  auto *const device =
      value_of<cl_device_id>(driver_.clGetCommandQueueInfo, call.queue, CL_QUEUE_DEVICE);
  auto *const program =
      value_of<cl_program>(driver_.clGetKernelInfo, call.kernel, CL_KERNEL_PROGRAM);
  const OpenClModule module{
      text_of(driver_.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS),
      text_of(driver_.clGetProgramInfo, program, CL_PROGRAM_SOURCE)};
  const auto [stored, is_new] = modules_.emplace(module.bytes(), modules_.size());
  if (is_new) recording_.modules.push_back(writer_.add(module.bytes()));
  recording_.device = trim(text_of(driver_.clGetDeviceInfo, device, CL_DEVICE_NAME));

  RecordedKernel kernel{.symbol =
                            text_of(driver_.clGetKernelInfo, call.kernel, CL_KERNEL_FUNCTION_NAME),
                        .module = stored->second};
  if (module.source.empty())
    kernel.refusal = "its program came from a binary, SPIR-V or clLinkProgram, so the driver has "
                     "no source of it";
  if (!kernel_matches(kernel_pattern_, kernel.symbol))
    kernel.refusal = "--kernel left it out of the recording";
  std::vector<RecordedKernel> &all = recording_.kernels;
  const size_t index =
      std::ranges::find_if(all,
                           [&](const RecordedKernel &one) {
                             return one.symbol == kernel.symbol && one.module == kernel.module;
                           }) -
      all.begin();
  if (index == all.size()) all.push_back(kernel);
  samplers_.resize(all.size());
  return kernels_[call.kernel] = index;
}

Launch OpenClRecorder::launch_of(const OpenClCall &call, std::vector<cl_mem> &buffers) const {
  Launch launch{.opencl = {.dimensions = static_cast<int>(call.global.size()),
                           .driver_picks_block = call.local.empty()}};
  for (size_t d = 0; d < call.global.size(); ++d) {
    const size_t block = call.local.empty() ? 1 : call.local[d];
    if (block == 0 || call.global[d] % block != 0 || call.global[d] / block > INT32_MAX)
      throw Refusal(
          "its global size is no multiple of its group size, or has more than 2^31 groups");
    launch.geometry.block.at(d) = block;
    launch.geometry.grid.at(d) = call.global[d] / block;
    launch.opencl.offset.at(d) = call.offset.empty() ? 0 : call.offset[d];
  }
  if (call.local.empty()) launch.block_varies = launch.grid_varies = {true, true, true};
  const auto set = arguments.find(call.kernel);
  for (cl_uint i = 0,
               count = value_of<cl_uint>(driver_.clGetKernelInfo, call.kernel, CL_KERNEL_NUM_ARGS);
       i < count; ++i) {
    if (set == arguments.end() || !set->second.contains(i))
      throw Refusal("one of its arguments was set through an extension, or not at all");
    const KernelArgument &given = set->second.at(i);
    if (given.shared_virtual)
      throw Refusal("it takes shared virtual memory, which is not replayed");
    Argument &argument = launch.arguments.emplace_back(
        Argument{.bytes = given.bytes, .local_bytes = given.local_bytes});
    cl_mem handle = nullptr;
    if (given.bytes.size() == sizeof(void *))
      std::memcpy(static_cast<void *>(&handle), given.bytes.data(), sizeof(void *));
    if (!objects.contains(handle)) continue;
    if (const std::string_view kind = objects.at(handle); !kind.empty())
      throw Refusal("it takes {}, which is not replayed", kind);
    if (!contains(buffers, handle)) buffers.push_back(handle);
    argument = {.bytes = std::string(sizeof(void *), '\0'),
                .region = static_cast<int>(std::ranges::find(buffers, handle) - buffers.begin())};
  }
  return launch;
}

/// Each is replayed as a buffer of its own.
void OpenClRecorder::require_apart(const std::vector<cl_mem> &buffers) const {
  std::vector<std::tuple<cl_mem, size_t, size_t>> parts;
  for (cl_mem buffer : buffers) {
    auto *const parent =
        value_of<cl_mem>(driver_.clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
    auto *const whole = parent != nullptr ? parent : buffer;
    const auto begin = value_of<size_t>(driver_.clGetMemObjectInfo, buffer, CL_MEM_OFFSET);
    const size_t end = begin + value_of<size_t>(driver_.clGetMemObjectInfo, buffer, CL_MEM_SIZE);
    for (const auto &[other, other_begin, other_end] : parts)
      if (other == whole && begin < other_end && other_begin < end)
        throw Refusal("it takes sub-buffers that overlap, which are not replayed");
    parts.emplace_back(whole, begin, end);
  }
}

ReadBytes OpenClRecorder::reader(cl_command_queue queue, cl_mem buffer) const {
  return [=, this](uint64_t offset, std::span<char> out) {
    check(driver_.clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, out.size(), out.data(), 0,
                                      nullptr, nullptr));
  };
}

void OpenClRecorder::take_sample(const OpenClCall &call, Launch launch,
                                 const std::vector<cl_mem> &buffers) {
  require_apart(buffers);
  if (!call.waits_for.empty())
    check(driver_.clWaitForEvents(call.waits_for.size(), call.waits_for.data()));
  check(driver_.clFinish(call.queue));
  for (cl_mem buffer : buffers)
    launch.regions.push_back(
        {.contents = writer_.add(value_of<size_t>(driver_.clGetMemObjectInfo, buffer, CL_MEM_SIZE),
                                 reader(call.queue, buffer))});
  samplers_[current_.kernel].add_sample(shape_of(launch));
  recording_.kernels[current_.kernel].samples.push_back(std::move(launch));
  sampled_ = buffers;
}

void OpenClRecorder::before_launch(const OpenClCall &call) {
  current_ = {.kernel = static_cast<int>(kernel_for(call))};
  RecordedKernel &kernel = recording_.kernels[current_.kernel];
  ++kernel.launches;
  if (!kernel.refusal.empty()) return;
  try {
    std::vector<cl_mem> buffers;
    const Launch launch = launch_of(call, buffers);
    Sampler &sampler = samplers_[current_.kernel];
    const auto shape = shape_of(launch);
    if (open_user_events == 0 && due_callbacks == 0 && sampler.wants(shape) &&
        has_room_for_sample(writer_, kernel))
      take_sample(call, launch, buffers);
    current_.sample = sampler.count(shape, kernel.samples);
  } catch (const InputError &) {
    throw; // the recording itself cannot be written
  } catch (const Error &error) {
    kernel.refusal = error.what();
  }
}

void OpenClRecorder::after_launch(const OpenClCall &call, cl_event event) {
  RecordedKernel &kernel = recording_.kernels[current_.kernel];
  if (event != nullptr) running_.push_back({event, current_.kernel, current_.sample});
  if (const auto buffers = std::exchange(sampled_, std::nullopt)) try {
      if (event == nullptr || driver_.clWaitForEvents(1, &event) != CL_SUCCESS)
        throw RunError("its launch failed in the program itself");
      for (size_t i = 0; Region &region : kernel.samples.back().regions)
        region.hash_after =
            hash_contents(region.contents.size, reader(call.queue, buffers->at(i++)));
    } catch (const RunError &error) {
      kernel.refusal = error.what();
    }
  collect_times(false);
}

void OpenClRecorder::after_copy(cl_event event) {
  ++recording_.copies;
  running_.push_back({event});
  collect_times(false);
}

void OpenClRecorder::collect_times(bool all) {
  for (; !running_.empty(); running_.pop_front()) {
    const auto [event, kernel, sample] = running_.front();
    const auto status =
        value_of<cl_int>(driver_.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (status > CL_COMPLETE && !all) return;
    const int64_t ns =
        status != CL_COMPLETE
            ? 0
            : value_of<cl_ulong>(driver_.clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END) -
                  value_of<cl_ulong>(driver_.clGetEventProfilingInfo, event,
                                     CL_PROFILING_COMMAND_START);
    (kernel < 0 ? recording_.copy_ns : recording_.kernels[kernel].gpu_ns) += ns;
    if (sample >= 0) recording_.kernels[kernel].samples[sample].gpu_ns += ns;
    driver_.clReleaseEvent(event);
  }
}

void OpenClRecorder::finish() {
  collect_times(true);
  finish_recording(writer_, recording_,
                   "it ran only while a user event was open or a callback was due");
}

} // namespace spillway
