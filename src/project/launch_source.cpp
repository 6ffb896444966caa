#include "project/launch_source.h"

#include "machine/symbol.h"
#include "support/error.h"

namespace spillway {

Unit unit_of(const LaunchFile &launch, const fs::path &chosen_source,
             const CompilerOptions &options) {
  const fs::path source = chosen_source.empty() ? launch.source : chosen_source;
  Unit unit = unit_for(source, {.database = options.database}, Language::cuda);
  add_flags(unit.flags, launch.flags, fs::absolute(launch.file).parent_path());
  unit = with_options(unit, options);
  if (unit.language == Language::amp)
    throw InputError("{} is C++ AMP, whose kernels take captures and no arguments; in place of a "
                     "launch file, name the program: -- ./program ARGS",
                     display_path(source));
  if (unit.language == Language::hip || is_shader(unit.language))
    throw InputError(
        "{} is {}, which is explained but not run; a launch file takes CUDA and OpenCL C",
        display_path(source), is_shader(unit.language) ? "a shader" : "HIP");
  return unit;
}

const Kernel &kernel_of(const LaunchFile &launch, const Binary &binary) {
  Strings symbols;
  for (const Kernel &kernel : binary.kernels) symbols.push_back(kernel.symbol);
  require_kernel_match(launch.kernel, symbols);
  std::erase_if(symbols,
                [&](const std::string &symbol) { return !kernel_matches(launch.kernel, symbol); });
  if (symbols.size() == 1) return *binary.find(symbols.front());
  std::ranges::transform(symbols, symbols.begin(), signature_of);
  throw InputError("'{}' could be any of {}; name one in full", launch.kernel, join(symbols, ", "));
}

void require_launchable(const LaunchFile &launch, const SourceModel &model, const Kernel &kernel,
                        Api api) {
  const SourceKernel source = model.kernel(kernel.symbol);
  std::vector<Parameter> parameters = source.parameters;
  if (!source.parse_error.empty())
    for (int bytes : kernel.parameter_bytes) parameters.push_back({.bytes = bytes});
  if (source.parse_error.empty() || api == Api::cuda) require_fit(launch, parameters, api);
  // NVIDIA's OpenCL driver launches larger blocks than it says it can.
  const int declared = kernel.max_threads.value_or(max_block_threads);
  const int most = api == Api::cuda ? declared : std::max(declared, max_block_threads);
  if (volume(launch.geometry.block) > most)
    throw InputError("{}: 'block' has {} threads, but {} takes at most {}", launch.file.string(),
                     volume(launch.geometry.block), launch.kernel, most);
}

} // namespace spillway
