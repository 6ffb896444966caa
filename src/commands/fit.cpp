#include "commands/commands.h"
#include "commands/input_files.h"
#include "support/error.h"
#include "toolchain/inputs.h"

namespace spillway {
namespace {

Input source_of(const FitArguments &arguments) {
  if (fs::is_directory(arguments.source))
    throw InputError("{} is a folder, and fit takes one source", arguments.source);
  const Inputs inputs = find_inputs(
      arguments.source, arguments.target.empty() ? Strings{} : Strings{arguments.target},
      arguments.compiler);
  if (!inputs.all[0].unit || inputs.all[0].name != inputs.all.back().name)
    throw InputError("fit takes one CUDA, HIP or OpenCL C source, and {} is none",
                     arguments.source);
  if (inputs.all.size() > 1 || inputs.all[0].has_default_target)
    throw InputError("a budget is for one GPU: pass --target, such as sm_90 or gfx1100");
  return inputs.all[0];
}

} // namespace

void run_fit(const FitArguments &arguments) {
  for (const std::string &output :
       {arguments.patch_file, arguments.binary_file, arguments.output.file})
    require_safe_output(output, {arguments.source});
  const Input input = source_of(arguments);
  protect(input);
  FitOptions options = arguments.options;
  if (options.budget.scalar_registers && input.target.vendor() == Vendor::nvidia)
    throw InputError("--max-sgprs is for AMD: NVIDIA's binaries do not count scalar registers");
  // Whoever asks for a patch and no binary gets the figures of that patch.
  options.with_passes =
      !arguments.binary_file.empty() || (arguments.patch_file.empty() && !arguments.apply);

  FitReport report{fit(*input.unit, input.target, options), options.sweep, arguments.patch_file,
                   arguments.binary_file};
  const FitResult &result = report.result;
  if (result.kernels.empty() && options.budget.empty() && !options.sweep && !options.simd_width)
    throw InputError(
        "fit needs a budget: --max-regs, --max-sgprs, --waves, --no-spills, --sweep, or a #pragma "
        "spillway before the kernel");
  if (result.kernels.empty())
    throw InputError("{} has no kernels; a kernel template needs an instantiation or a launch",
                     input.name);
  if (!arguments.patch_file.empty()) write_claimed(arguments.patch_file, result.patch.text);
  if (!arguments.binary_file.empty()) write_claimed(arguments.binary_file, result.binary);
  const bool patch_holds = std::ranges::all_of(
      result.kernels, [](const FittedKernel &kernel) { return kernel.fitting.patched.holds; });
  report.applied = arguments.apply && patch_holds;
  if (report.applied) write_edits(result.originals, result.edits);
  arguments.output.report(report);
  if (!result.met() || (arguments.apply && !patch_holds)) throw Unmet{};
}

} // namespace spillway
