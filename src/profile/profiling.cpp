#include "profile/profiling.h"

#include "machine/symbol.h"
#include "profile/launch_limits.h"
#include "profile/machine_weights.h"
#include "project/launch_source.h"
#include "project/opencl_source.h"
#include "runner/float_regions.h"
#include "source/kernel_lambda.h"
#include "support/error.h"
#include "support/progress.h"

#include <numeric>

namespace spillway {
namespace {

/// A launch, with the code to count it in.
struct Counted {
  const RecordingFile &file;
  int kernel;
  int sample;
  std::string symbol;
  const Build &build;
  const SourceModel &model;

  const Launch &launch() const { return file.recording().kernels.at(kernel).samples.at(sample); }
};

Target usual_target(Api api) { return find_target(api == Api::cuda ? "sm_90" : "gfx1100"); }

/// A language is compiled for its own vendor, whatever target's rules then count it.
Target compiled_for(Api api, const Target &target) {
  const Target usual = usual_target(api);
  return target.vendor() == usual.vendor() ? target : usual;
}

/// As the driver was given it, but for an AMD GPU.
std::pair<Build, SourceModel> compile_opencl(const Baseline &baseline, const Target &target) {
  const TempDir scratch;
  const Target amd = compiled_for(Api::opencl, target);
  return {build(baseline.with_text_before(scratch), amd, baseline.masked({.with_ir = true})),
          *program_of(baseline, amd).parse()};
}

std::string unsupported_text(const NotSimulated &stop) {
  const Location place = innermost_line(SourceFiles().users(stop.locations));
  return fmt::format(
      "the CPU cannot run {}{}", stop.what,
      place.line == 0 ? "" : fmt::format(", at {}:{}", display_path(place.file), place.line));
}

Simulation count_on_cpu(const Counted &what, const SimulationLimits &limits, Profile &profile) try {
  Launch launch = what.launch();
  if (Geometry &sizes = launch.geometry; launch.opencl.driver_picks_block) {
    sizes.grid[0] /= sizes.block[0] = std::gcd(sizes.grid[0], 256);
    profile.geometry = sizes;
    profile.notes.push_back(fmt::format(
        "the program lets the driver pick the block; this is for {}", describe(sizes.block)));
  }
  Strings names;
  for (const Parameter &parameter : what.model.kernel(what.symbol).parameters)
    names.push_back(parameter.name);
  AddressMap memory(what.file, launch, names);
  Simulation counted =
      simulate(what.build.ir, what.build.target.vendor(), what.symbol, launch, memory,
               profile.rules, limits, machine_code_of(what.build, what.symbol));
  if (counted.groups < volume(launch.geometry.grid))
    profile.notes.push_back(fmt::format("the counts are those of {} of its {} blocks",
                                        counted.groups, volume(launch.geometry.grid)));
  else if (!memory.matches_recording())
    profile.notes.emplace_back("its results here are not bit for bit the recorded ones, as happens "
                               "with floats; counts that depend on them may differ");
  return counted;
} catch (const NotSimulated &stop) {
  throw Refusal("{}", unsupported_text(stop));
}

Profile empty_profile(const Counted &what, const Target &target) {
  return {.symbol = what.symbol,
          .name = display_name(what.model, what.symbol),
          .target = target,
          .geometry = what.launch().geometry,
          .rules = MemoryRules::of(target),
          .launch = what.launch().number,
          .program_us = what.file.recording().kernels.at(what.kernel).gpu_ns / 1e3};
}

class Profiler {
public:
  Profiler(Api api, const ProfileOptions &options) : options_(options) {
    if (!options.target.empty()) named_ = find_target(options.target);
    if (named_ && named_->vendor() != Vendor::nvidia && named_->vendor() != Vendor::amd)
      throw InputError("profile counts for NVIDIA's targets and AMD's gfx ones, and not for {}",
                       named_->name);
    if (api == Api::cuda && !options.simulate) try {
        device_ = choose_device(api, options.device_pattern);
        if (named_ && !named_->name.starts_with(device_->target)) device_.reset();
      } catch (const MissingTool &) {
        if (options.timed || !options.device_pattern.empty()) throw;
      }
    if (options.timed && !device_)
      throw InputError("--time reads the clock of an NVIDIA GPU, and this run would be simulated");
    target = named_ ? *named_ : device_ ? find_target(device_->target) : usual_target(api);
    result_.device = device_ ? device_->name : "";
    if (device_) code_.emplace(target);
  }

  void require_room_for(const LaunchFile &launch) const {
    device_ ? require_room_on(*device_, launch) : require_room_to_simulate(launch);
  }

  void add(const Counted &what) {
    Profile profile = empty_profile(what, target);
    if (!named_ && !device_)
      profile.notes.push_back(
          fmt::format("no target was named, so this is for {}; pass --target", target.name));
    interpret(profile,
              device_ ? count_on_gpu(what, profile) : count_on_cpu(what, options_.limits, profile),
              what.model);
    result_.kernels.push_back(std::move(profile));
  }

  void skip(const std::string &symbol, const std::string &reason) {
    result_.kernels.push_back(
        {.symbol = symbol, .name = name_of(symbol), .target = target, .skipped = reason});
  }

  ProfileResult finish() {
    const std::vector<Profile> &all = result_.kernels;
    if (std::ranges::none_of(all, &std::string::empty, &Profile::skipped))
      throw InputError("{}: {}", name_of(all.at(0).symbol), all[0].skipped);
    if (options_.timed && std::ranges::none_of(all, [](const Profile &one) {
          return one.measured && one.measured->region;
        }))
      throw InputError(
          "--time: no kernel has code from lines {} to {} of {}; the compiler may have "
          "removed it",
          options_.timed->first.line, options_.timed->last, options_.timed->first.file);
    std::ranges::stable_sort(result_.kernels, std::greater(), [](const Profile &one) {
      return one.measured ? one.time_in_program_us() * one.floor().winnable_share() : -1;
    });
    return std::move(result_);
  }

  Target target;

private:
  Simulation count_on_gpu(const Counted &what, Profile &profile) {
    GpuProfiler gpu(
        what.build, *code_,
        {.kind = Request::open,
         .device = *device_,
         .recording = fs::absolute(what.file.path()),
         .kernel = what.kernel,
         .sample = what.sample},
        {.baseline = {.symbol = what.symbol, .geometry = profile.geometry},
         .float_bytes = float_regions(what.launch(), what.model.kernel(what.symbol).parameters)});
    profile.measured = gpu.measure(ceilings_);
    ceilings_ = profile.measured->ceilings;
    if (options_.timed) profile.measured->region = gpu.time(*options_.timed);
    return gpu.count(profile);
  }

  const ProfileOptions &options_;
  std::optional<Target> named_;
  std::optional<DeviceInfo> device_;
  std::optional<ProfilingCode> code_;
  std::optional<DeviceCeilings> ceilings_;
  ProfileResult result_;
};

void add_recorded(Profiler &profiler, const RecordingFile &file, int index, SourceFinder &finder,
                  Project &here, const ProfileOptions &options) {
  const Recording &recording = file.recording();
  const RecordedKernel &kernel = recording.kernels[index];
  if (kernel.samples.empty() || kernel.module < 0) throw Refusal("{}", kernel.refusal);
  if (options.kernel_pattern.empty() && index > 0 &&
      kernel.gpu_ns < smallest_share * recording.kernel_ns())
    throw Refusal("it takes under 1% of the kernels' time; --kernel profiles it anyway");
  announce(fmt::format("{}: finding its source", name_of(kernel.symbol)));
  const int sample =
      std::ranges::max_element(kernel.samples, {}, &Launch::gpu_ns) - kernel.samples.begin();
  const std::string module = file.read(recording.modules.at(kernel.module));
  if (recording.api == Api::cuda) {
    const Baseline &baseline = finder.find(file, kernel);
    if (!kernel_matches(*finder.program_for(baseline).parse(), options.kernel_pattern,
                        kernel.symbol))
      return;
    return profiler.add({file, index, sample, baseline.build.binary.find(kernel.symbol)->symbol,
                         baseline.build, *finder.program_for(baseline).parse()});
  }
  here.add_folder(fs::current_path());
  const auto [built, model] =
      compile_opencl(find_opencl_source(OpenClModule::from(module), kernel.symbol, recording,
                                        options.source, options.compiler, here),
                     profiler.target);
  profiler.add({file, index, sample, kernel.symbol, built, model});
}

} // namespace

ProfileResult profile_launch_file(const fs::path &file, const ProfileOptions &options) {
  const LaunchFile launch = read_launch_file(file);
  const Unit unit = unit_of(launch, options.source, options.compiler);
  const Api api = api_of(unit);
  Profiler profiler(api, options);
  profiler.require_room_for(launch);
  const Build built = build(unit, compiled_for(api, profiler.target), {.with_ir = true});
  const SourceModel model = read_source_model(unit, built.target, Detail::outline);
  const Kernel &kernel = kernel_of(launch, built.binary);
  require_kernel_match(options.kernel_pattern, {kernel.symbol});
  require_launchable(launch, model, kernel, api);
  const TempDir scratch;
  write_as_recording(launch, kernel.symbol, api, scratch / "launch");
  try {
    profiler.add({RecordingFile(scratch / "launch"), 0, 0, kernel.symbol, built, model});
  } catch (const Refusal &refusal) {
    profiler.skip(kernel.symbol, refusal.what());
  }
  return profiler.finish();
}

ProfileResult profile_recording(const fs::path &path, const ProfileOptions &options) {
  const RecordingFile file(path);
  const std::vector<RecordedKernel> &kernels = file.recording().kernels;
  if (kernels.empty()) throw InputError("the recording {} has no kernel", path.string());
  const bool by_line = names_a_line(options.kernel_pattern);
  if (!by_line) require_kernel_match(options.kernel_pattern, file.recording().symbols());
  Profiler profiler(file.recording().api, options);
  SourceFinder finder(options.source, options.compiler);
  Project here; // where the text of an OpenCL program is looked for
  for (size_t i = 0; i < kernels.size(); ++i) try {
      if (kernel_matches(options.kernel_pattern, kernels[i].symbol) ||
          (by_line && !kernels[i].samples.empty()))
        add_recorded(profiler, file, i, finder, here, options);
    } catch (const MissingTool &) {
      throw;
    } catch (const Error &error) {
      profiler.skip(kernels[i].symbol, error.what());
    }
  return profiler.finish();
}

std::optional<Profile> quick_profile(const Baseline &baseline, const SourceModel &model,
                                     const std::optional<Target> &target, const RecordingFile &file,
                                     int kernel, int sample, const std::string &symbol) try {
  const Target rules = target.value_or(usual_target(Api::opencl));
  const auto [built, source] = file.recording().api == Api::cuda ? std::pair(baseline.build, model)
                                                                 : compile_opencl(baseline, rules);
  const Counted what{file, kernel, sample, symbol, built, source};
  Profile profile = empty_profile(what, rules);
  interpret(profile, count_on_cpu(what, {.seconds = 1, .groups = 8}, profile), source);
  return profile;
} catch (const std::exception &) { // whatever went wrong, a search can do without the hint
  return std::nullopt;
}

} // namespace spillway
