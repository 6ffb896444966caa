#include "analysis/explanation.h"

#include "machine/symbol.h"
#include "toolchain/tools.h"

#include <fmt/format.h>

namespace spillway {
namespace {

/// The first site whose block is known and allowed by the kernel's bounds.
const LaunchSite *telling_site(const Kernel &kernel, const SourceKernel *source) {
  if (source == nullptr) return nullptr;
  for (const LaunchSite &site : source->sites)
    if (const auto block = site.block.value();
        block && std::ranges::max(*block) <= max_block_threads &&
        volume(*block) <= kernel.max_threads.value_or(max_block_threads))
      return &site;
  return nullptr;
}

AssumedLaunch choose_block(const Kernel &kernel, const LaunchSite *site,
                           const ExplainOptions &options) {
  if (options.block) return {*options.block, AssumedLaunch::option};
  if (kernel.required_block) return {*kernel.required_block, AssumedLaunch::kernel_attribute};
  if (site != nullptr) return {*site->block.value(), AssumedLaunch::launch_site};
  if (kernel.max_threads) return {{*kernel.max_threads, 1, 1}, AssumedLaunch::launch_bounds};
  return {};
}

void add_dynamic_shared(Explanation &result, const SourceKernel *source, const LaunchSite *site,
                        const ExplainOptions &options) {
  if (site == nullptr && source != nullptr && !source->sites.empty()) site = &source->sites.front();
  if (options.dynamic_shared_bytes)
    result.launch.dynamic_shared_bytes = *options.dynamic_shared_bytes;
  else if (site != nullptr && site->shared_bytes)
    result.launch.dynamic_shared_bytes = std::clamp<int64_t>(*site->shared_bytes, 0, 1 << 24);
  else if (site != nullptr)
    result.notes.emplace_back(
        "it is launched with dynamic shared memory of a size that only the run knows; "
        "occupancy leaves that out unless you pass --shared BYTES");
}

Explanation explain_kernel(const Build &build, const Kernel &kernel, const SourceKernel *source,
                           const ExplainOptions &options) {
  const LaunchSite *site = telling_site(kernel, source);
  Explanation result{
      .target = build.target, .kernel = kernel, .launch = choose_block(kernel, site, options)};
  add_dynamic_shared(result, source, site, options);
  const int threads = volume(result.launch.block);
  result.occupancy =
      occupancy(build.target, kernel.usage(threads, result.launch.dynamic_shared_bytes));
  if (threads > kernel.max_threads.value_or(max_block_threads))
    result.notes.push_back(
        fmt::format("its bounds allow {} threads a block, so a launch with {} fails",
                    *kernel.max_threads, threads));
  if (kernel.unbounded_stack)
    result.notes.emplace_back(
        "it recurses or calls through a pointer, so its stack may grow past this size");
  append(result.notes, build.notes);
  return result;
}

} // namespace

std::vector<Explanation> explain(const Build &build, const SourceModel &source,
                                 const ExplainOptions &options) {
  std::vector<Explanation> all;
  for (const Kernel &kernel : build.binary.kernels)
    if (kernel_matches(options.kernel_pattern, kernel.symbol))
      all.push_back(explain_kernel(build, kernel, source.find(kernel.symbol), options));
  std::ranges::stable_sort(all, {}, [](const Explanation &one) { return one.kernel.name; });
  if (!options.with_listing || all.empty()) return all;

  Disassembly machine = disassemble(build);
  Disassembly ir = list_ir(build);
  for (Explanation &one : all) {
    one.listing = list_by_source_line(ir[one.kernel.symbol], machine[one.kernel.symbol]);
    if (!one.listing.empty() && one.listing.front().location.line == 0)
      one.notes.push_back(fmt::format(
          "the binary has no line tables for it: build with {}",
          build.target.vendor() == Vendor::nvidia ? "-lineinfo" : "-gline-tables-only"));
  }
  return all;
}

bool has_launch_sites(const Build &build) {
  return std::ranges::any_of(build.inputs, [](const fs::path &file) {
    if (is_system_path(file)) return false;
    const std::string text = read_file(file);
    return text.find("<<<") != std::string::npos ||
           text.find("hipLaunchKernelGGL") != std::string::npos;
  });
}

} // namespace spillway
