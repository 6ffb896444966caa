#include "search/opencl_source.h"

#include "search/candidate.h"
#include "support/clock.h"
#include "support/error.h"

namespace spillway {
namespace {

std::optional<Target> target_of(const DeviceInfo &device) {
  const auto known = std::ranges::find(known_targets(), device.target, &Target::name);
  return known == known_targets().end() ? std::nullopt : std::optional(*known);
}

} // namespace

OpenClSource build_opencl_source(Baseline baseline, const DeviceInfo &device,
                                 const std::string &kernel) {
  const std::string text = read_file(baseline.unit.source);
  OpenClSource source{.model = read_model(baseline, target_of(device))};
  const TempDir scratch;
  const Stopwatch watch;
  source.kernel = build_on_device(baseline, device,
                                  {scratch / "baseline.cl", opencl_options(baseline.unit), kernel},
                                  text, std::numeric_limits<double>::infinity());
  baseline.build_seconds = watch.seconds();
  source.baseline = std::move(baseline);
  return source;
}

Baseline find_opencl_source(const OpenClModule &module, const std::string &kernel,
                            const Recording &recording, const TuneOptions &options,
                            const Project &project) {
  std::vector<Baseline> found;
  Strings names;
  for (const fs::path &file :
       options.source.empty() ? project.files() : std::set{fs::canonical(options.source)}) {
    const std::string text = read_file(file);
    const bool may_define =
        text.find(kernel) != std::string::npos && (text.find("kernel") != std::string::npos);
    if (const auto embedding = may_define ? find_embedding(module.source, text) : std::nullopt) {
      found.push_back(
          {.unit = {.source = file, .language = Language::opencl}, .embedding = *embedding});
      names.push_back(display_path(file));
    }
  }
  if (found.size() > 1)
    throw InputError("its source is in each of {}; name the one to patch with --source",
                     join(names, ", "));
  if (found.empty())
    throw InputError("{} the text that the program compiled, word for word. If the program puts "
                     "that text together, or has it in "
                     "quoted lines, move the kernel to a file of its own",
                     options.source.empty() ? "no file under this folder holds"
                                            : display_path(options.source) + " does not hold");
  Unit &unit = found[0].unit;
  const fs::path directory =
      fs::is_directory(recording.directory) ? fs::path(recording.directory) : fs::current_path();
  add_flags(unit.flags, split_arguments(module.options), directory);
  unit.flags.include_folders.push_back(directory); // where drivers look unasked
  unit = with_options(unit, options.compiler);
  return found[0];
}

Job start_opencl_job(const OpenClSource &source, const DeviceInfo &device, const Project &project) {
  Job job = start_job(source.baseline, source.model, source.kernel.symbol, project);
  job.subject.baseline = source.kernel;
  job.subject.target = target_of(device);
  return job;
}

} // namespace spillway
