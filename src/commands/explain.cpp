#include "commands/commands.h"
#include "machine/symbol.h"
#include "support/error.h"
#include "support/parallel.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

constexpr const char *default_nvidia_target = "sm_90";
constexpr const char *default_amd_target = "gfx1100";

Dim3 parse_block(const std::string &text) {
  std::string list = lower_case(text);
  std::ranges::replace(list, 'x', ',');
  Dim3 block{1, 1, 1};
  size_t rank = 0;
  for (llvm::StringRef part : llvm::split(list, ',')) {
    const auto size = parse_integer(trim(part));
    if (rank == block.size() || !size || *size < 1 || *size > max_block_threads)
      throw InputError("--block takes X[,Y[,Z]], each from 1 to {}, and not '{}'",
                       max_block_threads, text);
    block[rank++] = *size;
  }
  if (volume(block) > max_block_threads)
    throw InputError("--block {} has {} threads, and a block takes at most {}", text, volume(block),
                     max_block_threads);
  return block;
}

/// Those that the user named; else those that the compiler options name; else a default.
std::vector<Target> targets_for(const Unit &unit, Strings names, Strings &notes) {
  if (names.empty())
    for (const auto &[real, ptx] : unit.flags.architectures) names.push_back(real);
  if (names.empty()) {
    names.emplace_back(unit.language == Language::cuda ? default_nvidia_target
                                                       : default_amd_target);
    notes.push_back(
        fmt::format("no target was named, so this is for {}; pass --target", names.front()));
  }
  std::vector<Target> targets;
  for (const std::string &name : names)
    if (Target target = find_target(name);
        std::ranges::count(targets, target.name, &Target::name) == 0)
      targets.push_back(std::move(target));
  return targets;
}

struct Input {
  Build build;
  SourceModel source;
};

std::vector<Input> compile_source(const ExplainArguments &arguments) {
  const Unit unit = unit_for(arguments.input, arguments.compiler, Language::cuda);
  Strings notes;
  const std::vector<Target> targets = targets_for(unit, arguments.targets, notes);
  std::vector<Input> inputs(targets.size());
  parallel_for(targets.size(), [&](size_t i) {
    Unit own = unit; // for AMD, CUDA's dialect is HIP
    if (own.language == Language::cuda && targets[i].vendor() == Vendor::amd &&
        own.compiler.find("nvcc") == std::string::npos)
      own.language = Language::hip;
    Input &input = inputs[i];
    input.build = build(own, targets[i], {.with_ir = arguments.options.with_listing});
    append(input.build.notes, notes);
    if (own.language != Language::opencl && has_launch_sites(input.build))
      input.source = read_source_model(own, targets[i]);
  });
  return inputs;
}

Input read_gpu_binary(std::string bytes, const ExplainArguments &arguments) {
  Build build{.bytes = std::move(bytes)};
  build.binary = read_binary(build.bytes);
  build.target = find_target(build.binary.target);
  for (const std::string &name : arguments.targets)
    if (!find_target(name).name.starts_with(build.target.name) &&
        !build.target.name.starts_with(lower_case(name)))
      throw InputError("{} was built for {}, not for {}", arguments.input, build.target.name, name);
  const auto spills = [](const Kernel &kernel) { return kernel.resources.spill_bytes > 0; };
  if (build.target.vendor() == Vendor::amd && std::ranges::any_of(build.binary.kernels, spills))
    build.notes.emplace_back("a code object counts spilled registers and not slots, so the spill "
                             "bytes are an upper bound");
  return {build};
}

std::vector<Input> read_inputs(const ExplainArguments &arguments) {
  const std::string takes =
      "explain takes a CUDA, HIP or OpenCL C source, a cubin or an AMD code object";
  if (fs::is_directory(arguments.input))
    throw InputError("{} is a folder; {}", arguments.input, takes);
  std::string bytes = read_file(arguments.input);
  if (is_gpu_binary(bytes)) return {read_gpu_binary(std::move(bytes), arguments)};
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    throw InputError("{} is UTF-16, which compilers do not read; save it as UTF-8",
                     arguments.input);
  const bool cxx = contains(std::array{".c", ".cc", ".cpp", ".cxx", ".h", ".hpp"},
                            extension_of(arguments.input));
  if (!language_of(arguments.input) && !cxx && !contains(arguments.compiler.arguments, "-x"))
    throw InputError("{}: unknown kind of file; {}", arguments.input, takes);
  return compile_source(arguments);
}

} // namespace

void run_explain(const ExplainArguments &arguments) {
  require_safe_output(arguments.output.file, {arguments.input});
  ExplainOptions options = arguments.options;
  if (!arguments.block.empty()) options.block = parse_block(arguments.block);
  const std::vector<Input> inputs = read_inputs(arguments);

  Strings symbols;
  for (const Input &input : inputs)
    for (const Kernel &kernel : input.build.binary.kernels) symbols.push_back(kernel.symbol);
  if (symbols.empty())
    throw InputError("{} has no kernels; a kernel template needs an instantiation or a launch",
                     arguments.input);
  require_kernel_match(options.kernel_pattern, symbols);

  std::vector<Explanation> kernels;
  for (const Input &input : inputs) append(kernels, explain(input.build, input.source, options));
  arguments.output.report(kernels);
}

} // namespace spillway
