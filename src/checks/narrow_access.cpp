#include "checks/check.h"
#include "checks/machine_accesses.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
Neighbouring lanes take neighbouring elements, but each thread moves its element in several small
accesses where one of up to 16 bytes would do. No bytes are wasted; the instructions and the cache
requests are multiplied. Four or more accesses in place of one are a warning, and two a note.

| Cause | Remedy |
|---|---|
| Loads and stores alternate, and the pointers may overlap | Copy the element to a local variable, work there, and store it whole |
| The type is aligned only to its members | Declare it `alignas(16)` (or 8), and copy it whole |
| The elements are scalars, as in `x[4 * i + k]` | Access them as a vector type, if the pointer is aligned for that |
)";

constexpr int widest_access = 16;
constexpr int largest_element = 64; // beyond that, wide accesses would still be uncoalesced

std::string help_for(const MachineAccess &access, int width) {
  const bool writes = access.wave->writes;
  if (access.alignment == 0)
    return fmt::format("{} them as one vector of {} B, if the pointer is aligned for that",
                       writes ? "store" : "load", width);
  const char *copy = writes ? "build the element in a local variable, and store that whole"
                            : "copy the whole element to a local variable first";
  if (access.alignment < width)
    return fmt::format("declare its type `alignas({})`, and {}", width, copy);
  return access.wave->group.crossed
             ? "copy the whole element to a local variable, and store the result whole: the "
               "compiler must allow for the pointers to overlap"
             : copy;
}

Findings find(const Case &kernel) {
  std::map<int, std::vector<MachineAccess>> groups;
  for (MachineAccess &access : machine_accesses(kernel, Space::global))
    if (access.wave->form == WaveAccess::plain && access.wave->group.accesses > 1 &&
        !access.wave->unknown_stride && access.step() <= largest_element)
      groups[access.wave->group.number].push_back(std::move(access));
  Findings found;
  for (const auto &[number, group] : groups) {
    const MachineAccess &first = group.front();
    const int bytes = first.wave->group.bytes;
    const int width = std::min(widest_access, bytes & -bytes);
    std::vector<int> code;
    for (const MachineAccess &one : group) append(code, one.code);
    const int narrow = std::ranges::max(group, {}, &MachineAccess::bytes).bytes;
    const int parts = width / std::max(1, narrow);
    if (bytes != first.step() ||
        parts < (first.alignment > 0 && bytes == width && width >= 8 ? 2 : 4))
      continue;
    const auto start_of = [](const MachineAccess &one) { return *one.addresses().begin(); };
    if (start_of(std::ranges::min(group, {}, start_of)) % width != 0) continue;
    std::ranges::sort(code);
    code.erase(std::ranges::unique(code).begin(), code.end());
    const Code &all = kernel.facts.code;
    const auto condition_of = [&](int i) {
      return std::pair(all.block_of[i], all.operations[i].guard);
    };
    // Parts under different conditions cannot be joined.
    if (std::ranges::any_of(code, [&](int i) { return condition_of(i) != condition_of(code[0]); }))
      continue;
    const int accesses = first.wave->group.accesses;
    found.push_back(
        {parts > 2 ? Finding::warning : Finding::note, first.place,
         fmt::format("each thread {} its {} B{} in pieces of {} B",
                     first.wave->writes ? "stores" : "loads", bytes,
                     first.object.empty() ? "" : " of " + quoted_list({first.object}), narrow),
         fmt::format("{} {} where {} would do{}",
                     std::min(accesses, std::max(bytes / narrow, static_cast<int>(code.size()))),
                     first.wave->writes ? "stores" : "loads", bytes / width,
                     first.in_loop ? ", in a loop" : ""),
         help_for(first, width), kernel.share_of(code) * (parts - 1) / parts});
  }
  return found;
}

} // namespace

extern const Check narrow_access{.name = "narrow-access",
                                 .summary = "A thread moves one element in several small accesses",
                                 .page = page,
                                 .run = find,
                                 .negligible = Finding::warning};

} // namespace spillway
