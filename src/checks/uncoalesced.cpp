#include "checks/check.h"
#include "checks/machine_accesses.h"

#include <numeric>
#include <set>

namespace spillway {
namespace {

constexpr std::string_view page = R"(
Memory is fetched in sectors of 32 bytes on NVIDIA, and in lines of 64 on AMD. The finding is for an
access that touches at least eight of them, and four times as many as its bytes would fill. The usual
causes are a row for each thread, `x` and `y` swapped, and an array of large structs.

Let neighbouring lanes take neighbouring elements: swap the indices, keep a struct of arrays, or stage
a tile through shared memory.

An index that depends on data is left alone, and so is a plain `x[i * stride]`, whose run-time stride
may well be 1.
)";

/// A vector's stride, as BLAS has it, against the length of a matrix's row.
bool may_be_unit_stride(const MachineAccess &access, const std::string &stride) {
  if (lower_case(stride).starts_with("inc")) return true;
  if (access.index.find('+') != std::string::npos) return false;
  return access.index.find('*') != std::string::npos ||
         !match("stride|step|inc", lower_case(stride)).empty();
}

std::string stride_name(const Case &kernel, const WaveAccess &wave) {
  const auto &routines = kernel.facts.routines;
  return wave.stride_parameter && !routines.empty() &&
                 *wave.stride_parameter < std::ssize(routines[0]->parameters)
             ? routines[0]->parameters[*wave.stride_parameter].name
             : "";
}

/// The median distance from one element to the next.
int64_t usual_step(const std::set<int64_t> &elements) {
  std::vector<int64_t> steps;
  std::adjacent_difference(elements.begin(), elements.end(), std::back_inserter(steps));
  std::sort(steps.begin() + 1, steps.end());
  return steps[steps.size() / 2];
}

Findings find(const Case &kernel) {
  const int shift = kernel.amd() ? 6 : 5;
  std::vector<std::pair<int, Finding>> ranked;
  for (const MachineAccess &access : machine_accesses(kernel, Space::global)) {
    std::set<int64_t> elements;
    std::set<int64_t> sectors;
    for (const auto &offset : access.wave->offsets)
      if (offset) {
        elements.insert(*offset);
        sectors.insert(*offset >> shift);
      }
    const size_t needed = (elements.size() * access.bytes + (1 << shift) - 1) >> shift;
    const std::string stride = stride_name(kernel, *access.wave);
    if (sectors.size() < std::max<size_t>(8, 4 * needed) ||
        (access.wave->unknown_stride && may_be_unit_stride(access, stride)))
      continue;
    const int64_t step = usual_step(elements);
    const std::string apart = !access.wave->unknown_stride || step < WaveAccess::large_stride
                                  ? fmt::format("{} B", step)
                              : stride.empty() ? "a run-time distance"
                                               : fmt::format("a multiple of `{}`", stride);
    ranked.emplace_back(
        sectors.size(),
        Finding{Finding::warning, access.place,
                fmt::format("in {} the lanes of a {} are {} apart{}", access.description,
                            kernel.wave(), apart, shape_caveat(kernel)),
                fmt::format("{}{} {} where {} would do{}",
                            access.wave->unknown_stride ? "up to " : "", sectors.size(),
                            kernel.amd() ? "cache lines" : "sectors", needed,
                            access.in_loop ? ", in a loop" : ""),
                "give neighbouring lanes neighbouring elements, or stage a tile through shared "
                "memory"});
  }
  return worst_first(std::move(ranked));
}

} // namespace

extern const Check uncoalesced{"uncoalesced",
                               "The lanes of a wave reach far apart in global memory", page, find};

} // namespace spillway
