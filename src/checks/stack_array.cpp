#include "checks/check.h"

#include <set>

namespace spillway {
namespace {

constexpr std::string_view page = R"(
Registers have no addresses. An array, a vector or a by-value parameter that is indexed by a value
which the compiler does not know goes to the stack, which is as slow as global memory once it misses
the cache. The finding stands on the declaration, and names the index.

For AMD the compiler may instead keep it in LDS, or in registers. A register index that differs
between lanes takes a loop over the lanes, or a chain of selects over all elements.

Make every index a constant: unroll the loop fully, or test each element in an unrolled loop. Or move
the array to shared memory, with the thread as the last index. A large parameter of a CUDA kernel can
be `const __grid_constant__`.
)";

struct Forced {
  Root root;
  std::string index;
  int line = 0;
  std::set<int> instructions;
  bool in_registers = false;
  bool counted = true; ///< all its run-time indices are loop counters
};

void note_terms(const Case &kernel, const IndexedAccess &access,
                std::map<std::pair<Location, std::string>, Forced> &arrays) {
  const KernelFacts &facts = kernel.facts;
  const Chain chain = kernel.facts.chain_of(access.site);
  if (chain.empty()) return;
  // ptxas may yet unroll a loop, and free the array.
  const std::vector<int> made = facts.instructions_from(access.site);
  if (!kernel.amd() && kernel.count(made, [](const Operation &op) {
        return op.accesses_memory() && op.indexed;
      }) == 0)
    return;
  std::vector<std::pair<PlacedTerm, Root>> suspects;
  for (const PlacedTerm &one :
       facts.terms_at(chain[0], [](const Term &term) { return !term.index.empty(); })) {
    const Root root = facts.resolve(one.term->root, *one.routine, std::span(chain).subspan(1));
    if (root.home == Root::thread && root.bytes > 0 &&
        !(one.term->index_counts && calls_trigonometry(*one.statement)))
      suspects.emplace_back(one, root);
  }
  // Beside a true run-time index, a loop counter may well have been unrolled away.
  const auto counts = [](const auto &suspect) { return suspect.first.term->index_counts; };
  if (!std::ranges::all_of(suspects, counts)) std::erase_if(suspects, counts);
  for (const auto &[one, root] : suspects) {
    if (root.bytes > facts.kernel.resources.stack_bytes && !kernel.amd()) continue;
    Forced &array = arrays[{root.declared, root.name}];
    if (array.index.empty() || (array.counted && !one.term->index_counts))
      array = {root,
               one.term->index,
               chain[0].line,
               array.instructions,
               access.in_registers,
               one.term->index_counts};
    array.instructions.insert(made.begin(), made.end());
  }
}

Findings find(const Case &kernel) {
  std::map<std::pair<Location, std::string>, Forced> arrays;
  for (const IndexedAccess &access : kernel.ir.indexed) note_terms(kernel, access, arrays);
  Findings found;
  for (const auto &[key, array] : arrays) {
    const std::vector<int> code(array.instructions.begin(), array.instructions.end());
    const auto reaches = [&](Space space) {
      return kernel.count(code, [&](const Operation &op) { return op.space == space; });
    };
    const bool on_stack = !kernel.amd() || reaches(Space::stack) + reaches(Space::generic) > 0;
    if (code.empty()) continue;
    const char *where = on_stack                     ? "lives on the stack"
                        : reaches(Space::shared) > 0 ? "was moved to LDS"
                                                     : "is indexed in registers";
    found.push_back({on_stack ? Finding::warning : Finding::note, array.root.declared,
                     fmt::format("{}`{}` {}: its index `{}` on line {} is not a constant",
                                 array.root.by_value ? "the parameter " : "", array.root.name,
                                 where, array.index, array.line),
                     fmt::format("{} B a thread, and {} to reach it{}", array.root.bytes,
                                 count_of(code.size(), "instruction"),
                                 kernel.in_loop(code) ? ", in a loop" : ""),
                     array.counted ? "unroll that loop fully, so that each index is a constant"
                     : array.root.by_value && !kernel.amd()
                         ? "declare it `const __grid_constant__`, or pass a pointer"
                         : "pick the element in a fully unrolled loop of comparisons, or move the "
                           "array to shared memory"});
  }
  return found;
}

} // namespace

extern const Check stack_array{
    "stack-array", "An index chosen at run time forces an array out of registers", page, find};

} // namespace spillway
