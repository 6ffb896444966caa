#include "harness/simulated.h"

#include "project/launch_source.h"

#include <fmt/format.h>

namespace spillway {

SimulatedLaunch::SimulatedLaunch(const fs::path &launch_file, const std::string &target,
                                 const CompilerOptions &options) {
  const LaunchFile launch = read_launch_file(launch_file);
  unit = unit_of(launch, {}, options);
  built = build(unit, find_target(target), {.with_ir = true});
  symbol = kernel_of(launch, built.binary).symbol;
  write_as_recording(launch, symbol, api_of(unit), scratch_ / "launch");
}

Simulated SimulatedLaunch::run(const std::string &ir) const try {
  const RecordingFile file(scratch_ / "launch");
  const Launch &launch = file.recording().kernels[0].samples[0];
  AddressMap memory(file, launch, {});
  Simulated result{simulate(ir.empty() ? built.ir : ir, built.target.vendor(), symbol, launch,
                            memory, MemoryRules::of(built.target))};
  for (const Area &area : memory.areas) result.memory[area.name] = area.contents;
  return result;
} catch (const NotSimulated &stop) {
  throw std::runtime_error(stop.what);
}

fs::path launch_of(const std::string &source, const std::string &kernel, int threads, int block,
                   int n) {
  write_file("launch.toml", fmt::format(R"(source = "{}"
kernel = "{}"
global = [{}]
block = [{}]
args = [{{ buffer = "float", count = 65536, fill = "zero" }},
        {{ buffer = "float", count = 65536, fill = "random" }}, {{ int = {} }}]
)",
                                        source, kernel, threads, block, n));
  return "launch.toml";
}

} // namespace spillway
