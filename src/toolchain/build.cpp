#include "toolchain/build.h"

#include "machine/r600.h"
#include "support/cache.h"
#include "support/clock.h"
#include "support/error.h"
#include "toolchain/compile_environment.h"
#include "toolchain/cuda_releases.h"
#include "toolchain/driver.h"
#include "toolchain/includes.h"
#include "toolchain/overlay.h"
#include "toolchain/tools.h"

namespace spillway {
namespace {

/// The compiler's message as it would read had the user run the compiler.
std::string message_from(const std::string &log, const fs::path &scratch) {
  Strings lines;
  for (std::string_view line : lines_of(log))
    if (line.starts_with("remark: ") || (line.empty() && (lines.empty() || lines.back().empty())))
      continue;
    else if (line.find(scratch.string()) == std::string_view::npos ||
             line.find("detected in") == line.npos)
      if (!line.starts_with("In file included from " + scratch.string())) lines.emplace_back(line);
  return std::string(trim(join(lines, "\n")));
}

enum Slot { output_slot, log_slot, ir_slot, remarks_slot, seconds_slot, slots };

CacheEntry compile(const Unit &unit, const Target &target, Output output,
                   const BuildOptions &options) {
  const TempDir scratch;
  const Places places{scratch.path()};
  const Overlay overlay(options.edited, unit.source);
  Invocation invocation = invoke(unit, target, output, places);
  Command &command = invocation.command;
  command.low_priority = options.low_priority;
  command.arguments.insert(command.arguments.begin(), unit.launcher.begin(), unit.launcher.end());
  for (const char *variable : flag_variables) command.environment[variable] = "";
  if (options.with_remarks && output == Output::device_binary)
    append(command.arguments, invocation.for_remarks);
  const Stopwatch watch;
  const Exit exit = run_compiler(overlay.around(command), unit, target, places, options.limits);
  overlay.require_read();
  const auto kept = [](const fs::path &file) { return fs::exists(file) ? read_file(file) : ""; };
  CacheEntry entry{.outputs = {read_file(places.output()), exit.output,
                               kept(invocation.kept_ir.value_or("")), kept(places.remarks()),
                               std::to_string(watch.seconds())}};
  for (const fs::path &input :
       read_dependencies(read_file(places.dependencies()), directory_of(unit)))
    if (!input.string().starts_with(scratch.path().string())) entry.inputs.push_back(input);
  return entry;
}

std::string cache_key(const Unit &unit, const Target &target, Output output,
                      const BuildOptions &options) {
  const Flags &flags = unit.flags;
  Strings parts{target.name, unit.source, directory_of(unit),
                fmt::format("{} {} {}", static_cast<int>(output), static_cast<int>(unit.language),
                            options.with_remarks),
                tool_identity("/proc/self/exe")};
  append(parts, toolchain_identity(unit));
  append(parts, heeded_variables());
  append(parts, preprocessor_arguments(flags));
  append(parts, flags.others);
  for (const auto &[real, ptx] : flags.architectures) append(parts, {real, ptx});
  for (const auto &[file, text] : options.edited) append(parts, {file, text});
  return join(parts, std::string_view("\0", 1));
}

bool reads_the_clock(const fs::path &input) {
  if (is_system_path(input)) return false;
  const std::string text = read_file(input);
  return std::ranges::any_of(std::array{"__DATE__", "__TIME__", "__TIMESTAMP__"},
                             [&](const char *macro) { return text.find(macro) != text.npos; });
}

CacheEntry compile_cached(const Unit &given, const Target &target, Output output,
                          const BuildOptions &options) {
  const FileWatch watch;
  if (uses_nvrtc(given)) return compile(given, target, output, options);
  const Unit unit = with_environment_flags(given);
  const std::string key = cache_key(unit, target, output, options);
  if (auto cached = load_cached(key)) return std::move(*cached);
  CacheEntry entry = compile(unit, target, output, options);
  try {
    if (std::ranges::none_of(entry.inputs, reads_the_clock))
      store_cached(key, entry, header_searches(unit, entry.inputs), watch);
  } catch (const InputError &) {
    return entry; // an input is gone already
  }
  return entry;
}

void take_frames(Binary &binary, std::string_view log) {
  constexpr int saved_around_calls = 16; // bytes that any caller stores, under no pressure
  const std::map<std::string, Frame> frames = frames_from_remarks(log);
  for (Kernel &kernel : binary.kernels)
    if (const auto frame = frames.find(kernel.symbol); frame != frames.end()) {
      int spills = frame->second.spill_bytes;
      for (const Callee &callee : kernel.callees)
        if (const auto own = frames.find(callee.symbol);
            own != frames.end() && !callee.recursive &&
            own->second.spill_bytes > saved_around_calls)
          spills += own->second.spill_bytes;
      kernel.resources.spill_bytes = std::min(spills, kernel.resources.stack_bytes);
      kernel.spill_slots = frame->second.spill_slots;
    }
}

/// Runs a tool on one file that is the whole of its input. Returns its output and its log.
Strings translate(Strings arguments, const char *file, const std::string &text,
                  const Target &target, const Limits &limits) {
  const std::string key = join(
      {tool_identity(arguments[0]), join(heeded_variables(), "\n"), join(arguments, "\n"), text},
      std::string_view("\0", 1));
  if (auto cached = load_cached(key)) return std::move(cached->outputs);
  const TempDir scratch;
  const Places places{scratch.path()};
  write_file(scratch / file, text);
  append(arguments, {scratch / file, "-o", places.output()});
  const Exit exit =
      run_compiler({.arguments = arguments}, {.source = file}, target, places, limits);
  const Strings outputs{read_file(places.output()), exit.output};
  store_cached(key, outputs);
  return outputs;
}

/// An R600 listing does not hold the block that a kernel requires.
std::optional<Dim3> required_block(const std::string &ir, const std::string &kernel) {
  for (const std::string_view line : lines_of(ir)) {
    if (!line.starts_with("define ") || line.find("@" + kernel + "(") == line.npos) continue;
    const auto node = match("!reqd_work_group_size (![0-9]+)", line);
    const size_t at = node.empty() ? ir.npos : ir.find(fmt::format("\n{} = ", node[1]));
    const auto sizes = match("i32 ([0-9]+), i32 ([0-9]+), i32 ([0-9]+)",
                             std::string_view(ir).substr(std::min(at, ir.size()), 80));
    if (!sizes.empty())
      return Dim3{*parse_integer(sizes[1]), *parse_integer(sizes[2]), *parse_integer(sizes[3])};
  }
  return std::nullopt;
}

bool is_level(const std::string &option) { return !match("^-O[0-3]$", option).empty(); }

} // namespace

bool uses_nvcc(const Unit &unit) {
  return unit.language == Language::cuda &&
         fs::path(unit.compiler).filename().string().find("clang") == std::string::npos;
}

fs::path code_generator_of(const Unit &unit) {
  return unit.language == Language::amp ? find_amp_clang().require() : compiler_of(unit);
}

fs::path compiler_of(const Unit &unit) {
  if (unit.compiler.empty() && unit.language == Language::amp)
    return installation_root() / "bin/spillway-amp++";
  if (unit.compiler.empty()) return (uses_nvcc(unit) ? find_nvcc() : find_clang()).require();
  if (uses_nvrtc(unit)) return unit.compiler;
  if (auto found = find_on_path(unit.compiler)) return *found;
  throw MissingTool("the compiler {} was not found; name another with --compiler", unit.compiler);
}

Invocation invoke(const Unit &unit, const Target &target, Output output, const Places &places) {
  if (unit.language == Language::amp) return invoke_amp(unit, target, output, places);
  if (uses_nvrtc(unit)) return invoke_nvrtc(unit, target, places);
  return (uses_nvcc(unit) ? invoke_nvcc : invoke_clang)(unit, target, output, places);
}

std::string stage_of(const std::string &program) {
  if (program == "cicc") return "front end and optimiser (cicc)";
  if (program == "ptxas") return "assembler (ptxas)";
  if (program == "cc1plus") return "preprocessor";
  return program.find("clang") != std::string::npos ? "compiler (clang)" : "driver";
}

Exit run_compiler(Command command, const Unit &unit, const Target &target, const Places &places,
                  const Limits &limits) {
  command.directory = directory_of(unit);
  command.environment["TMPDIR"] = places.folder; // nothing is left behind if it is killed
  command.timeout_seconds = limits.seconds;
  command.memory_limit_bytes = limits.memory_bytes;
  command.stop = limits.stop;
  Exit exit = run(command);
  if (exit.ok()) return exit;
  const std::string what =
      fmt::format("{} {} on {} for {}",
                  fs::path(command.arguments.at(unit.launcher.size())).filename().string(),
                  exit.describe(), display_path(unit.source), target.name);
  if (!exit.timed_out && !exit.out_of_memory)
    throw CompileError("{}:\n{}{}", what, message_from(exit.output, places.folder),
                       advice_on_refused_target(exit.output, target));
  throw CompileStopped("{}: it was stopped at {}{}", what,
                       exit.timed_out ? fmt::format("{:.4g} s", limits.seconds)
                                      : fmt::format("{} MiB", limits.memory_bytes >> 20),
                       exit.last_program.empty() ? "" : ", in the " + stage_of(exit.last_program));
}

Build build_from_binary(std::string bytes) {
  Build build{.bytes = std::move(bytes)};
  build.binary = read_binary(build.bytes);
  build.target = find_target(build.binary.target);
  const auto spills = [](const Kernel &kernel) { return kernel.resources.spill_bytes > 0; };
  if (build.target.vendor() == Vendor::amd && std::ranges::any_of(build.binary.kernels, spills))
    build.notes.emplace_back("a code object counts spilled registers and not slots, so the spill "
                             "bytes are an upper bound");
  return build;
}

Build build_from_ptx(std::string ptx, const Target &target, const Strings &options,
                     const Limits &limits) {
  Strings arguments{find_ptxas().require(), "-w", "-arch", target.name};
  if (ptx.find(".loc\t") != std::string::npos || ptx.find(".loc ") != std::string::npos)
    arguments.emplace_back("-lineinfo");
  append(arguments, options);
  Strings made = translate(arguments, "input.ptx", ptx, target, limits);
  Build build = build_from_binary(std::move(made[output_slot]));
  build.advice = advice_of_ptxas(made[log_slot]);
  build.target = target;
  build.ir = std::move(ptx);
  build.notes.emplace_back(
      "this is PTX, assembled here by ptxas; a driver's own assembler may differ");
  return build;
}

std::string llvm_ir_of(const Unit &unit, const Target &target, const BuildOptions &options) {
  return std::move(compile_cached(unit, target, Output::llvm_ir, options).outputs[output_slot]);
}

Build build_from_llvm_ir(const std::string &ir, const Unit &unit, const Build &original,
                         const Limits &limits) {
  Strings made =
      translate(code_generator_arguments(unit, original), "input.ll", ir, original.target, limits);
  Build build = original.target.vendor() == Vendor::nvidia
                    ? build_from_ptx(made[output_slot], original.target,
                                     original.binary.assembler_options, limits)
                    : build_from_binary(std::move(made[output_slot]));
  take_frames(build.binary, made[log_slot]);
  build.target = original.target;
  build.notes = original.notes;
  build.unrolling = original.unrolling;
  return build;
}

Unit with_optimisation(Unit unit, int level) {
  const std::string option =
      fmt::format("{}{}", unit.language == Language::amp ? "--device-opt=" : "-O", level);
  append(unit.flags.others,
         uses_nvcc(unit) ? Strings{"-Xcicc", option, "-Xptxas", option} : Strings{option});
  return unit;
}

bool is_unoptimised(const Unit &unit) {
  bool unoptimised = false;
  for (const std::string &option : unit.flags.others)
    if (is_level(option)) unoptimised = option == "-O0";
  return unoptimised;
}

Strings without_levels(const Unit &unit) {
  Strings options = unit.flags.others;
  std::erase_if(options, is_level);
  return options;
}

const Trace *Build::trace_of(const std::string &symbol) const {
  return listing != nullptr && listing->traces.contains(symbol) ? &listing->traces.at(symbol)
                                                                : nullptr;
}

Build build_for_vliw(const Unit &unit, const Target &target, const BuildOptions &options) try {
  if (is_unoptimised(unit))
    throw InputError("{} cannot be built with -O0: it has no calls, so all must be inlined",
                     target.name);
  CacheEntry compiled = compile_cached(unit, target, Output::device_binary, options);
  R600Program program = read_r600_assembly(compiled.outputs[output_slot]);
  Build result{.target = target,
               .bytes = std::move(compiled.outputs[output_slot]),
               .binary = std::move(program.binary),
               .ir = compile_cached(unit, target, Output::ir, options).outputs[output_slot],
               .inputs = compiled.inputs,
               .notes = {"these are the figures of LLVM's R600 back end with libclc, and not of "
                         "AMD's own compiler; a register holds four 32-bit values"},
               .listing = std::make_shared<OwnListing>(OwnListing{std::move(program.code)})};
  for (Kernel &kernel : result.binary.kernels)
    kernel.required_block = required_block(result.ir, kernel.symbol);
  if (options.with_remarks)
    result.unrolling = unroll_decisions_of_clang(compiled.outputs[remarks_slot]);
  return result;
} catch (const CompileStopped &) {
  throw;
} catch (const CompileError &error) {
  throw CompileError("{}", cause_of_r600_failure(error.what()));
}

Build build_device_binary(const Unit &unit, const Target &target, const BuildOptions &options) {
  CacheEntry compiled = compile_cached(unit, target, Output::device_binary, options);
  Build result{.target = target,
               .bytes = std::move(compiled.outputs[output_slot]),
               .inputs = compiled.inputs,
               .seconds = std::stod(compiled.outputs[seconds_slot])};
  if (!is_gpu_binary(result.bytes))
    throw InputError("with these options the compiler makes no machine code for {}: leave out "
                     "link-time optimisation (-dlto, -fgpu-rdc)",
                     display_path(unit.source));
  result.binary = read_binary(result.bytes);
  result.advice = advice_of_ptxas(compiled.outputs[log_slot]);
  if (!uses_nvcc(unit)) take_frames(result.binary, compiled.outputs[log_slot]);
  if (options.with_remarks && !uses_nvrtc(unit))
    result.unrolling = uses_nvcc(unit) ? unroll_decisions_of_nvcc(compiled.outputs[log_slot])
                                       : unroll_decisions_of_clang(compiled.outputs[remarks_slot]);
  if (!uses_nvcc(unit) && unit.language != Language::amp)
    result.notes = invoke_clang(unit, target, Output::device_binary, {}).notes;
  if (options.with_ir)
    result.ir = uses_nvcc(unit)
                    ? compiled.outputs[ir_slot]
                    : compile_cached(unit, target, Output::ir, options).outputs[output_slot];
  return result;
}

void check_host_build(const Unit &unit, const Target &target, const BuildOptions &options) {
  compile(with_environment_flags(unit), target, Output::object, options);
}

} // namespace spillway
