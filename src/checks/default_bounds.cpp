#include "checks/check.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
A HIP kernel without `__launch_bounds__` must be able to run in blocks of 1,024 threads. That caps its
registers, at 128 on gfx90a and gfx942, and the rest spills. The finding is confirmed by compiling
again for the block that the kernel is launched with, or else for 256 threads: at least half of the
spills must go.

Add `__launch_bounds__(N)`, with the largest block that you launch. A larger launch then fails.
`spillway fit --no-spills --block N` writes that patch.
)";

int largest_launch(const Case &kernel) {
  const AssumedLaunch &launch = kernel.explanation.launch;
  int64_t threads = volume(launch.block);
  const SourceKernel *source = kernel.compiled.source.find(kernel.facts.kernel.symbol);
  if (source != nullptr && launch.origin != AssumedLaunch::option)
    for (const OwnLaunch &one : source->launches)
      threads = std::max(threads, one.block ? volume(*one.block) : 0);
  if (source != nullptr && launch.origin != AssumedLaunch::option &&
      source->template_arguments.empty())
    for (const LaunchSite &site : source->sites) threads = std::max(threads, site.most_threads);
  return std::min<int64_t>(threads, max_block_threads);
}

std::string help_for(const Case &kernel, int threads) {
  const SourceKernel *source = kernel.compiled.source.find(kernel.facts.kernel.symbol);
  const bool is_known = source != nullptr && !source->launches.empty() &&
                        std::ranges::all_of(source->launches, [](const OwnLaunch &one) {
                          return one.block.has_value();
                        });
  const char *where = source != nullptr && source->places.size() > 1 ? " to each declaration" : "";
  if (source != nullptr && std::ranges::any_of(source->sites, [&](const LaunchSite &site) {
        return site.most_threads > threads;
      }))
    return fmt::format("add `__launch_bounds__`{}, with the block's size as a template parameter: "
                       "another instantiation has a larger block",
                       where);
  return fmt::format(
      "add `__launch_bounds__({0})`{1}, {2}; `spillway fit --no-spills --block {0}` writes that",
      threads, where,
      is_known ? "if no other file launches a larger block"
               : "or the size of your largest block if that is another");
}

Findings find(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  const Resources &used = facts.kernel.resources;
  const int threads = largest_launch(kernel);
  if (!kernel.compiled.unit || kernel.compiled.unit->language != Language::hip ||
      used.spill_bytes == 0 || facts.kernel.max_threads || threads == max_block_threads)
    return {};
  const OtherBuild *other =
      kernel.built_with(fmt::format("--gpu-max-threads-per-block={}", threads));
  const Kernel *bounded =
      other != nullptr ? other->build.binary.find(facts.kernel.symbol) : nullptr;
  if (bounded == nullptr || 2 * bounded->resources.spill_bytes > used.spill_bytes) return {};
  const Resources &then = bounded->resources;
  return {{Finding::warning, facts.kernel_line(),
           fmt::format("it spills because it has no launch bounds: HIP allows for blocks of 1,024 "
                       "threads, which caps it at {} VGPRs",
                       used.registers),
           fmt::format("{} B of spills; for blocks of {} it takes {} VGPRs and {}",
                       used.spill_bytes, threads, then.registers,
                       then.spill_bytes == 0 ? "spills nothing"
                                             : fmt::format("spills {} B", then.spill_bytes)),
           help_for(kernel, threads), kernel.share_of(kernel.spills())}};
}

} // namespace

extern const Check default_bounds{
    "default-bounds", "A HIP kernel spills because it must allow for 1,024 threads", page, find};

} // namespace spillway
