#include "toolchain/build.h"

#include "support/cache.h"
#include "support/error.h"
#include "toolchain/driver.h"
#include "toolchain/mirror.h"
#include "toolchain/tools.h"

namespace spillway {
namespace {

/// The words of a Make rule after its target.
std::vector<fs::path> read_dependencies(std::string_view rule, const fs::path &directory) {
  Strings words{""};
  rule.remove_prefix(std::min(rule.find(": "), rule.size() - 1) + 1);
  for (size_t i = 0; i < rule.size(); ++i) {
    const std::string_view pair = rule.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$")
      words.back() += rule[++i];
    else if (pair == "\\\n" || rule[i] == ' ' || rule[i] == '\n')
      words.emplace_back();
    else
      words.back() += rule[i];
  }
  std::vector<fs::path> files;
  for (const std::string &word : words)
    if (!word.empty()) files.push_back(directory / word);
  return files;
}

/// The compiler's message as it would read had the user run the compiler.
std::string message_from(std::string log, const fs::path &scratch) {
  const std::string mirror = scratch / "mirror";
  for (size_t at = 0; (at = log.find(mirror, at)) != std::string::npos;)
    log.erase(at, mirror.size());
  Strings lines;
  for (std::string_view line : lines_of(log))
    if (line.find(scratch.string()) == std::string_view::npos ||
        line.find("detected in") == line.npos)
      if (!line.starts_with("In file included from " + scratch.string())) lines.emplace_back(line);
  return std::string(trim(join(lines, "\n")));
}

Invocation invoke(const Unit &unit, const Target &target, Output output, const Places &places) {
  return (uses_nvcc(unit) ? invoke_nvcc : invoke_clang)(unit, target, output, places);
}

enum Slot { output_slot, log_slot, ir_slot };

CacheEntry compile(const Unit &unit, const Target &target, Output output,
                   const BuildOptions &options) {
  const TempDir scratch;
  const Places places{scratch.path()};
  const Unit compiled =
      options.edited.empty() ? unit : mirror_unit(unit, options, scratch / "mirror");
  Invocation invocation = invoke(compiled, target, output, places);
  Command &command = invocation.command;
  command.directory = fs::is_directory(unit.directory) ? unit.directory : fs::current_path();
  command.environment["TMPDIR"] = scratch.path(); // nothing is left behind if it is killed
  command.timeout_seconds = options.timeout_seconds;
  command.low_priority = options.low_priority;

  const Exit exit = run(command);
  if (!exit.ok())
    throw CompileError("{} {} on {} for {}:\n{}",
                       fs::path(command.arguments[0]).filename().string(), exit.describe(),
                       display_path(unit.source), target.name,
                       message_from(exit.output, scratch.path()));
  const bool has_ir = invocation.kept_ir && fs::exists(*invocation.kept_ir);
  CacheEntry entry{.outputs = {read_file(places.output()), exit.output,
                               has_ir ? read_file(*invocation.kept_ir) : ""}};
  for (const fs::path &input :
       read_dependencies(read_file(places.dependencies()), command.directory)) {
    if (input.string().starts_with(scratch.path().string())) continue;
    if (options.edited.contains(fs::weakly_canonical(input)))
      throw CompileError("{} is included by its absolute path, so an edit of it cannot be tried",
                         display_path(input));
    entry.inputs.push_back(input);
  }
  if (!options.edited.empty()) entry.inputs = options.original_inputs;
  return entry;
}

std::string cache_key(const Unit &unit, const Target &target, Output output,
                      const BuildOptions &options) {
  const Flags &flags = unit.flags;
  Strings parts{tool_identity(compiler_of(unit)),
                target.name,
                unit.source,
                unit.directory,
                fmt::format("{} {}", static_cast<int>(output), static_cast<int>(unit.language)),
                tool_identity("/proc/self/exe"),
                find_amd_device_libraries().path.value_or("")};
  append(parts, preprocessor_arguments(flags));
  append(parts, flags.others);
  for (const auto &[real, ptx] : flags.architectures) append(parts, {real, ptx});
  for (const char *name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH",
                           "CPLUS_INCLUDE_PATH", "ROCM_PATH", "PATH"})
    parts.push_back(environment(name).value_or(""));
  for (const auto &[file, text] : options.edited) append(parts, {file, text});
  return join(parts, std::string_view("\0", 1));
}

CacheEntry compile_cached(const Unit &unit, const Target &target, Output output,
                          const BuildOptions &options) {
  const std::string key = cache_key(unit, target, output, options);
  if (auto cached = load_cached(key); cached && cached->outputs.size() == 3)
    return std::move(*cached);
  CacheEntry entry = compile(unit, target, output, options);
  store_cached(key, entry);
  return entry;
}

void require_pairing(const Unit &unit, const Target &target) {
  const bool nvidia = target.vendor() == Vendor::nvidia;
  if (nvidia == (unit.language == Language::cuda)) return;
  throw InputError("{} cannot be compiled for {}: {}", display_path(unit.source), target.name,
                   nvidia ? "HIP and OpenCL C are compiled for AMD targets, such as gfx1100"
                          : "CUDA is compiled for NVIDIA targets, such as sm_90");
}

} // namespace

bool uses_nvcc(const Unit &unit) {
  return unit.language == Language::cuda &&
         fs::path(unit.compiler).filename().string().find("clang") == std::string::npos;
}

fs::path compiler_of(const Unit &unit) {
  if (unit.compiler.empty()) return (uses_nvcc(unit) ? find_nvcc() : find_clang()).require();
  if (auto found = find_on_path(unit.compiler)) return *found;
  throw MissingTool("the compiler {} was not found; name another with --compiler", unit.compiler);
}

Build build(const Unit &unit, const Target &target, const BuildOptions &options) {
  require_pairing(unit, target);
  CacheEntry compiled = compile_cached(unit, target, Output::device_binary, options);
  Build result{.target = target,
               .bytes = std::move(compiled.outputs[output_slot]),
               .inputs = compiled.inputs};
  if (!is_gpu_binary(result.bytes))
    throw InputError("with these options the compiler makes no machine code for {}: leave out "
                     "link-time optimisation (-dlto, -fgpu-rdc)",
                     display_path(unit.source));
  result.binary = read_binary(result.bytes);
  const std::map<std::string, int> spills = spill_bytes_from_remarks(compiled.outputs[log_slot]);
  for (Kernel &kernel : result.binary.kernels)
    if (const auto found = spills.find(kernel.symbol); found != spills.end())
      kernel.resources.spill_bytes = std::min(found->second, kernel.resources.stack_bytes);
  if (!uses_nvcc(unit)) result.notes = invoke_clang(unit, target, Output::device_binary, {}).notes;
  if (options.with_ir)
    result.ir = uses_nvcc(unit)
                    ? compiled.outputs[ir_slot]
                    : compile_cached(unit, target, Output::ir, options).outputs[output_slot];
  return result;
}

void check_host_build(const Unit &unit, const Target &target, const BuildOptions &options) {
  compile(unit, target, Output::object, options);
}

} // namespace spillway
