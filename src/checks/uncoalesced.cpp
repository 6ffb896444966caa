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
a tile through shared memory. Three or more lines that reach one array at a run-time stride get one finding.

Not reported: an index that depends on data; small structs of which the wave uses most (see
`narrow-access`); and a run-time stride that may well be 1, as in `x[i * stride]` or in a tensor
accessor that multiplies every index by a stride.
)";

/// A vector's or a tensor's stride, against the length of a matrix's row.
bool may_be_unit_stride(const MachineAccess &access, const std::string &stride) {
  const WaveAccess &wave = *access.wave;
  // BLAS's `incx`, and the innermost of numbered strides, such as `s0` or `nb00`.
  if (!match("^(inc.*|(s[a-z]?|nb)[0-9]?0)$", lower_case(stride)).empty()) return true;
  if (wave.beside_stride == WaveAccess::index || wave.group.accesses > 1) return false;
  return wave.beside_stride == WaveAccess::nothing || access.by_accessor || stride.empty() ||
         !match("stride|step|inc|^(s[a-z]?|nb)[0-9]+$", lower_case(stride)).empty();
}

std::string stride_name(const Case &kernel, const WaveAccess &wave) {
  const auto &routines = kernel.facts.routines;
  return wave.stride_parameter && !routines.empty() &&
                 *wave.stride_parameter < std::ssize(routines[0]->parameters)
             ? routines[0]->parameters[*wave.stride_parameter].name
             : "";
}

/// The cache then holds all that the wave touches, while its parts are read.
bool is_compact(const MachineAccess &access) {
  constexpr int64_t bytes_a_lane = 64;
  const std::set<int64_t> all = access.addresses();
  return !access.wave->unknown_stride && !all.empty() &&
         *all.rbegin() - *all.begin() <
             bytes_a_lane *
                 std::ranges::count_if(access.wave->offsets, &std::optional<int64_t>::has_value);
}

/// The bytes that a wave's compact accesses use of each array, from an unknown start.
class UsedBytes {
public:
  UsedBytes(const Case &kernel, const std::vector<MachineAccess> &all) : kernel_(kernel) {
    for (const MachineAccess &access : all)
      if (const Key key = key_of(access); is_compact(access))
        for (const int64_t address : access.addresses())
          for (int byte = 0; byte < access.wave->bytes; ++byte) used_[key].insert(address + byte);
  }

  size_t within(const MachineAccess &access, const std::set<int64_t> &sectors, int shift) const {
    if (!is_compact(access)) return 0;
    return std::ranges::count_if(used_.at(key_of(access)),
                                 [&](int64_t byte) { return sectors.contains(byte >> shift); });
  }

private:
  using Key = std::tuple<bool, std::vector<int>, std::string, int>;

  Key key_of(const MachineAccess &access) const {
    std::vector<int> pointers;
    const auto &routines = kernel_.facts.routines;
    for (const int parameter : kernel_.study.namer.flow.parameters_behind(access.code[0]))
      if (!routines.empty() && parameter < std::ssize(routines[0]->parameters) &&
          routines[0]->parameters[parameter].is_pointer)
        pointers.push_back(parameter);
    if (pointers.size() == 1) return {access.wave->writes, pointers, "", 0};
    return {access.wave->writes,
            {},
            access.object,
            access.object.empty() ? access.wave->group.number : 0};
  }

  const Case &kernel_;
  std::map<Key, std::set<int64_t>> used_;
};

std::string spread_of(const MachineAccess &access, const std::string &stride) {
  const int64_t step = access.step();
  if (access.wave->unknown_stride && step >= WaveAccess::large_stride)
    return stride.empty() ? "a run-time distance apart"
                          : fmt::format("a multiple of `{}` apart", stride);
  return step > access.bytes ? fmt::format("{} B apart", step)
                             : "in small groups that lie far apart";
}

Findings find(const Case &kernel) {
  const int shift = kernel.amd() ? 6 : 5;
  const std::vector<MachineAccess> all = machine_accesses(kernel, Space::global);
  const UsedBytes used(kernel, all);
  Findings found;
  std::map<std::string, Findings> by_array; // where only the stride's value can tell the cost
  for (const MachineAccess &access : all) {
    const std::set<int64_t> elements = access.addresses();
    std::set<int64_t> sectors;
    for (const int64_t element : elements) sectors.insert(element >> shift);
    const auto sectors_for = [&](size_t bytes) { return (bytes + (1 << shift) - 1) >> shift; };
    const size_t needed = sectors_for(elements.size() * access.bytes);
    const std::string stride = stride_name(kernel, *access.wave);
    if (sectors.size() < std::max<size_t>(8, 4 * needed) ||
        sectors.size() < 4 * sectors_for(used.within(access, sectors, shift)) ||
        (access.wave->unknown_stride && may_be_unit_stride(access, stride)))
      continue;
    (access.wave->unknown_stride && !access.object.empty() ? by_array[access.object] : found)
        .push_back(
            {Finding::warning, access.place,
             fmt::format("in {} the lanes of a {} are {}{}", access.description, kernel.wave(),
                         spread_of(access, stride), shape_caveat(kernel)),
             fmt::format("{}{} {} where {} would do{}", access.wave->unknown_stride ? "up to " : "",
                         sectors.size(), kernel.amd() ? "cache lines" : "sectors", needed,
                         access.in_loop ? ", in a loop" : ""),
             "give neighbouring lanes neighbouring elements, or stage a tile through shared memory",
             kernel.share_if_slower(access.code, static_cast<double>(sectors.size()) /
                                                     std::max<size_t>(needed, 1))});
  }
  for (const auto &[array, group] : by_array) append(found, told_once(group));
  return found;
}

} // namespace

extern const Check uncoalesced{.name = "uncoalesced",
                               .summary = "The lanes of a wave reach far apart in global memory",
                               .page = page,
                               .run = find,
                               .negligible = Finding::warning};

} // namespace spillway
