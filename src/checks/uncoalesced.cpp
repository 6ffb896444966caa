#include "checks/check.h"
#include "checks/machine_accesses.h"

#include <set>

namespace spillway {
namespace {

constexpr std::string_view page = R"(
Memory is fetched in sectors of 32 bytes on NVIDIA, and in lines of 64 on AMD. The finding is for an
access that touches at least eight of them, and four times as many as its bytes would fill. The usual
causes are a row for each thread, `x` and `y` swapped, and an array of large structs.

Let neighbouring lanes take neighbouring elements: swap the indices, keep a struct of arrays, or stage
a tile through shared memory.

Not reported: an index that depends on data; a small struct of which the thread uses most (see
`narrow-access`); and a run-time stride that may well be 1, as in `x[i * stride]` or in a tensor
accessor that multiplies every index by a stride.
)";

/// A vector's or a tensor's stride, against the length of a matrix's row.
bool may_be_unit_stride(const MachineAccess &access, const std::string &stride) {
  const WaveAccess &wave = *access.wave;
  if (lower_case(stride).starts_with("inc")) return true;
  if (wave.beside_stride == WaveAccess::index || wave.group.accesses > 1) return false;
  return wave.beside_stride == WaveAccess::nothing || access.by_accessor || stride.empty() ||
         !match("stride|step|inc", lower_case(stride)).empty();
}

std::string stride_name(const Case &kernel, const WaveAccess &wave) {
  const auto &routines = kernel.facts.routines;
  return wave.stride_parameter && !routines.empty() &&
                 *wave.stride_parameter < std::ssize(routines[0]->parameters)
             ? routines[0]->parameters[*wave.stride_parameter].name
             : "";
}

/// What a thread takes of its own element, by this access and by others to the same array. The
/// cache serves those from the same sectors.
int bytes_used(const MachineAccess &access, const std::vector<MachineAccess> &all) {
  const int64_t step = access.step();
  if (!access.has_small_elements()) return access.bytes;
  std::set<int64_t> used;
  for (const MachineAccess &other : all)
    if (other.wave->writes == access.wave->writes && other.object == access.object &&
        (&other == &access || !access.object.empty()) && other.has_small_elements() &&
        other.step() == step)
      for (int byte = 0; byte < other.wave->bytes; ++byte)
        used.insert(((*other.addresses().begin() + byte) % step + step) % step);
  return std::max<int>({access.bytes, access.wave->group.bytes, static_cast<int>(used.size())});
}

Findings find(const Case &kernel) {
  const int shift = kernel.amd() ? 6 : 5;
  Findings found;
  const std::vector<MachineAccess> all = machine_accesses(kernel, Space::global);
  for (const MachineAccess &access : all) {
    const std::set<int64_t> elements = access.addresses();
    std::set<int64_t> sectors;
    for (const int64_t element : elements) sectors.insert(element >> shift);
    if (sectors.size() < std::max<size_t>(8, 4 * elements.size() * access.bytes >> shift)) continue;
    const int used = bytes_used(access, all);
    const size_t needed = (elements.size() * used + (1 << shift) - 1) >> shift;
    const std::string stride = stride_name(kernel, *access.wave);
    if (sectors.size() < std::max<size_t>(8, 4 * needed) ||
        (access.wave->unknown_stride && may_be_unit_stride(access, stride)))
      continue;
    const int64_t step = access.step();
    const std::string apart = !access.wave->unknown_stride || step < WaveAccess::large_stride
                                  ? fmt::format("{} B", step)
                              : stride.empty() ? "a run-time distance"
                                               : fmt::format("a multiple of `{}`", stride);
    found.push_back(
        {Finding::warning, access.place,
         fmt::format("in {} the lanes of a {} are {} apart{}", access.description, kernel.wave(),
                     apart, shape_caveat(kernel)),
         fmt::format("{}{} {} where {} would do{}", access.wave->unknown_stride ? "up to " : "",
                     sectors.size(), kernel.amd() ? "cache lines" : "sectors", needed,
                     access.in_loop ? ", in a loop" : ""),
         "give neighbouring lanes neighbouring elements, or stage a tile through shared "
         "memory",
         kernel.share_if_slower(access.code, static_cast<double>(sectors.size()) /
                                                 std::max<size_t>(needed, 1))});
  }
  return found;
}

} // namespace

extern const Check uncoalesced{"uncoalesced",
                               "The lanes of a wave reach far apart in global memory", page, find};

} // namespace spillway
