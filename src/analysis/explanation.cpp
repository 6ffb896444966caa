#include "analysis/explanation.h"

#include "machine/symbol.h"
#include "source/kernel_lambda.h"

#include <fmt/format.h>

namespace spillway {
namespace {

/// Those whose block is known and allowed by the kernel's bounds.
std::vector<OwnLaunch> telling_launches(const Kernel &kernel, const SourceKernel *source) {
  std::vector<OwnLaunch> launches = source != nullptr ? source->launches : std::vector<OwnLaunch>{};
  std::erase_if(launches, [&](const OwnLaunch &launch) {
    return !launch.block || std::ranges::max(*launch.block) > max_block_threads ||
           volume(*launch.block) > kernel.max_threads.value_or(max_block_threads);
  });
  return launches;
}

void note_other_blocks(Explanation &result, const std::vector<OwnLaunch> &launches) {
  Strings others;
  for (const OwnLaunch &launch : launches)
    if (launch.block != result.launch.block && !contains(others, describe(*launch.block)))
      others.push_back(describe(*launch.block));
  if (result.launch.origin == AssumedLaunch::launch_site && !others.empty())
    result.notes.push_back(
        fmt::format("it is also launched with blocks of {}; --block gives the figures for those",
                    join(others, ", ")));
}

AssumedLaunch choose_block(const Kernel &kernel, const OwnLaunch *site,
                           const ExplainOptions &options) {
  if (options.block) return {*options.block, AssumedLaunch::option};
  if (kernel.required_block) return {*kernel.required_block, AssumedLaunch::kernel_attribute};
  if (options.launched_block) return {*options.launched_block, AssumedLaunch::launch_site};
  if (site != nullptr) return {*site->block, AssumedLaunch::launch_site};
  if (kernel.max_threads) return {{*kernel.max_threads, 1, 1}, AssumedLaunch::launch_bounds};
  return {};
}

void add_dynamic_shared(Explanation &result, const SourceKernel *source, const OwnLaunch *site,
                        const ExplainOptions &options) {
  if (site == nullptr && source != nullptr && !source->launches.empty())
    site = &source->launches.front();
  if (options.dynamic_shared_bytes)
    result.launch.dynamic_shared_bytes = *options.dynamic_shared_bytes;
  else if (site != nullptr && site->shared_bytes)
    result.launch.dynamic_shared_bytes = std::clamp<int64_t>(*site->shared_bytes, 0, 1 << 24);
  else if (site != nullptr && site->asks_for_shared)
    result.notes.emplace_back(
        "it is launched with dynamic shared memory of a size that only the run knows; "
        "occupancy leaves that out unless you pass --shared BYTES");
}

void add_launch_limits(Explanation &result) {
  const Architecture &chip = result.target.architecture;
  // Elsewhere the compiler keeps to the registers that the block leaves it.
  const int most = chip.vendor == Vendor::amd_vliw
                       ? largest_block(result.target, result.kernel.resources.registers)
                       : chip.max_threads;
  if (const int threads = volume(result.launch.block); threads > most)
    result.notes.push_back(fmt::format(
        "{} {} threads a block, so a launch with {} fails",
        most < chip.max_threads ? "its registers allow" : "this chip allows", most, threads));
}

Explanation explain_kernel(const Build &build, const Kernel &kernel, const SourceKernel *source,
                           const ExplainOptions &options) {
  const std::vector<OwnLaunch> launches = telling_launches(kernel, source);
  const OwnLaunch *site = launches.empty() ? nullptr : &launches.front();
  Explanation result{
      .target = build.target, .kernel = kernel, .launch = choose_block(kernel, site, options)};
  if (source != nullptr && source->lambda != nullptr) {
    result.kernel.name = source->lambda->name;
    result.place = {source->lambda->place.file, source->lambda->place.line};
  }
  add_dynamic_shared(result, source, site, options);
  const int threads = volume(result.launch.block);
  result.occupancy = result.occupancy_with(kernel.resources);
  if (threads > kernel.max_threads.value_or(max_block_threads))
    result.notes.push_back(
        fmt::format("its bounds allow {} threads a block, so a launch with {} fails",
                    *kernel.max_threads, threads));
  add_launch_limits(result);
  note_other_blocks(result, launches);
  append(result.notes, kernel.notes);
  append(result.notes, build.notes);
  return result;
}

} // namespace

bool NamedLine::means(const Location &location) const {
  if (location.line != line) return false;
  const std::string tail = "/" + fs::path(file).lexically_normal().string();
  return location.file.ends_with(tail) || location.file == fs::weakly_canonical(fs::absolute(file));
}

Occupancy Explanation::occupancy_with(const Resources &resources) const {
  Usage usage = kernel.usage(volume(launch.block));
  usage.registers = resources.registers;
  usage.scalar_registers = resources.scalar_registers;
  usage.shared_bytes = resources.shared_bytes + launch.dynamic_shared_bytes;
  return spillway::occupancy(target, usage);
}

int simd_width_of(const Target &target, const Kernel &kernel) {
  return target.architecture.narrowest_simd > 0 ? kernel.wave_size : 0;
}

std::vector<Explanation> explain(const Build &build, const SourceModel &source,
                                 const ExplainOptions &options) {
  std::vector<Explanation> all;
  for (const Kernel &kernel : build.binary.kernels)
    if (kernel_matches(source, options.kernel_pattern, kernel.symbol))
      all.push_back(explain_kernel(build, kernel, source.find(kernel.symbol), options));
  std::ranges::stable_sort(all, {}, [](const Explanation &one) { return one.kernel.name; });
  return all;
}

} // namespace spillway
