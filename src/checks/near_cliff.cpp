#include "checks/check.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
Occupancy falls in steps. This kernel is at most 4 registers, or 4% of them, past one, and registers
alone hold it back. The finding stands on the kernel, and names holders that are cheap to compute again.

A cap at the step is often met without spills. `spillway fit --waves` meets it, and `spillway tune` times it.

Not reported: a library's kernel, which you cannot cap; and a large kernel at 60% occupancy or more, or
one that would gain less than a fifth more waves.
)";

/// Also where it stands under the name of the user's functor.
bool is_librarys(const KernelFacts &facts) {
  for (const Instruction &instruction : facts.code.instructions)
    if (!instruction.locations.empty())
      return facts.files.users({instruction.locations.back()}).empty();
  return false;
}

Findings find(const Case &kernel) {
  const Explanation &now = kernel.explanation;
  const std::optional<NextStep> &next = now.occupancy.next;
  if (!next || !next->registers || next->scalar_registers || next->shared_bytes || next->barriers ||
      next->block_threads || now.kernel.resources.spill_bytes > 0 || kernel.has_waves_enough())
    return {};
  if (is_librarys(kernel.facts) || (kernel.is_large() && 5 * next->waves < 6 * now.occupancy.waves))
    return {};
  const int used = now.kernel.resources.registers;
  const int over = used - *next->registers;
  if (over > std::max(4, used / 25)) return {};
  Strings cheap;
  for (const Holder &holder : now.registers ? now.registers->peak.holders : std::vector<Holder>{})
    if (holder.cheap > 0 && holder.name.quality != Name::described && cheap.size() < 3 &&
        !contains(cheap, holder.name.text))
      cheap.push_back(holder.name.text);
  const std::string cap =
      kernel.shader() ? "shorten the life of a few values; a shader cannot ask for a cap"
      : kernel.amd()  ? fmt::format("ask for `amdgpu_waves_per_eu({})`", next->waves)
                      : fmt::format("cap it at {} registers", *next->registers);
  return {{Finding::note, kernel.facts.kernel_line(),
           fmt::format("it takes {} {}, only {} more than the next step allows", used,
                       kernel.registers(), over),
           fmt::format("{} {} in place of {}", now.occupancy.waves, kernel.waves(), next->waves),
           cheap.empty()
               ? cap
               : fmt::format("{}, or compute {} again at each use", cap, quoted_list(cheap)),
           kernel.share_of_occupancy(next->waves)}};
}

} // namespace

extern const Check near_cliff{"near-cliff", "A few registers fewer would give more occupancy", page,
                              find};

} // namespace spillway
