#include "checks/check.h"
#include "checks/machine_accesses.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
Where the compiler has no instruction for an atomic, it makes a loop that loads, computes, and tries
a compare-and-swap until no other thread has come between. Under contention most tries fail. The usual
cases are float atomics on AMD, and float, half or 64-bit atomics in NVIDIA's shared memory.

Many AMD chips have the instruction, and Clang uses it only with `-munsafe-fp-atomics`, because it
does not work on fine-grained memory such as that of `hipHostMalloc`. The finding names that option
only where a build with it has no such loop. Otherwise use 32-bit integers, or combine values first.

Not reported: a compare-and-swap loop that you wrote yourself.
)";

constexpr const char *unsafe_option = "-munsafe-fp-atomics";

/// The library's atomic in the statement, unless that swaps by itself.
const Term *atomic_at(const KernelFacts &facts, const Location &place) {
  const Term *found = nullptr;
  for (const PlacedStatement &one : facts.statements_at(place))
    for (const Term &term : one.statement->terms) {
      if (!match("CAS|cmpxchg|compare_exchange", term.callee).empty()) return nullptr;
      if (!term.routine && !match("[Aa]tom|fetch_|^operator[-+&|^]", term.callee).empty())
        found = &term;
    }
  return found;
}

bool option_helps(const Case &kernel, const Location &place) {
  const OtherBuild *other =
      kernel.amd() && !kernel.amp() ? kernel.built_with(unsafe_option) : nullptr;
  const Kernel *same =
      other != nullptr ? other->build.binary.find(kernel.facts.kernel.symbol) : nullptr;
  if (same == nullptr) return false;
  const KernelFacts facts(other->build, *same, other->machine, {}, kernel.compiled.source,
                          kernel.facts.files);
  return std::ranges::none_of(facts.instructions_in({place, place}),
                              [&](int i) { return is_swap(facts.code, i); });
}

Findings find(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  std::map<Location, std::vector<int>> swaps;
  for (int i = 0; i < facts.code.size(); ++i)
    if (is_swap(facts.code, i) && facts.loop_depth(i) > 0 && !facts.chain_of(i).empty())
      swaps[facts.chain_of(i)[0]].push_back(i);
  Findings found;
  for (const auto &[place, code] : swaps) {
    const Term *atomic = atomic_at(facts, place);
    if (atomic == nullptr) continue;
    const bool repeats = std::ranges::any_of(code, [&](int i) { return facts.loop_depth(i) > 1; });
    const bool helps = option_helps(kernel, place);
    found.push_back(
        {helps || repeats ? Finding::warning : Finding::note, place,
         fmt::format("`{}` became a loop around a compare-and-swap", atomic->callee),
         fmt::format(
             "a load and at least one swap, and one more for each thread that comes between{}",
             repeats ? ", in a loop" : ""),
         helps ? fmt::format(
                     "compile with {}, if the memory is from `hipMalloc` and not fine-grained",
                     unsafe_option)
               : "accumulate in 32-bit integers (fixed point), or combine values first so that "
                 "fewer atomics run",
         kernel.share_of(code)});
  }
  return found;
}

} // namespace

extern const Check cas_loop{"cas-loop", "An atomic is emulated by a compare-and-swap loop", page,
                            find};

} // namespace spillway
