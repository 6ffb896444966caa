#include "project/opencl_source.h"

#include "runner/runner.h"
#include "support/clock.h"
#include "support/error.h"
#include "support/escapes.h"
#include "support/hash.h"

namespace spillway {
namespace {

std::optional<Target> target_of(const DeviceInfo &device) {
  const auto known = std::ranges::find(known_targets(), device.target, &Target::name);
  return known == known_targets().end() ? std::nullopt : std::optional(*known);
}

} // namespace

std::string opencl_options(const Unit &unit) {
  Strings words{"-I", "."}; // the runner works in the source's folder
  append(words, preprocessor_arguments(unit.flags));
  append(words, unit.flags.others);
  for (std::string &word : words)
    if (word.find(' ') != std::string::npos) word = fmt::format("\"{}\"", word);
  return join(words, " ");
}

Kernel build_on_device(const Baseline &baseline, const DeviceInfo &device,
                       const Executable &executable, std::string_view file_text,
                       double timeout_seconds) {
  const Unit &unit = baseline.unit;
  const std::string text = replaced(baseline.embedding.program_from(file_text), "\xEF\xBB\xBF", "");
  write_file(executable.file,
             fmt::format("#line 1 {}\n{}", c_string_literal(display_path(unit.source)), text));
  try {
    const Reply reply =
        Runner({.kind = Request::open, .device = device}, unit.source.parent_path(), true)
            .ask({.kind = Request::load, .replay = {.candidate = executable}}, timeout_seconds);
    return {.symbol = executable.symbol,
            .name = executable.symbol,
            .max_threads = reply.max_threads,
            .code_hash = hash_of(executable.options + text)};
  } catch (const CompileError &error) {
    throw CompileError("the OpenCL compiler of {} failed on {}:\n{}", device.name,
                       display_path(unit.source), error.what());
  }
}

KernelSource build_opencl_source(Baseline baseline, const DeviceInfo &device,
                                 const std::string &kernel) {
  const std::string text = read_file(baseline.unit.source);
  KernelSource source{.program = program_of(baseline, target_of(device)),
                      .target = target_of(device)};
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
                            const Recording &recording, const fs::path &source,
                            const CompilerOptions &options, const Project &project) {
  std::vector<Baseline> found;
  Strings names;
  for (const fs::path &file : source.empty() ? project.files() : std::set{fs::canonical(source)}) {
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
                     source.empty() ? "no file under this folder holds"
                                    : display_path(source) + " does not hold");
  Unit &unit = found[0].unit;
  const fs::path directory =
      fs::is_directory(recording.directory) ? fs::path(recording.directory) : fs::current_path();
  add_flags(unit.flags, split_arguments(module.options), directory);
  unit.flags.include_folders.push_back(directory); // where drivers look unasked
  unit = with_options(unit, options);
  return found[0];
}

} // namespace spillway
