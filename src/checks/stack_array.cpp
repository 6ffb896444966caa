#include "checks/check.h"
#include "checks/diagnostic.h"
#include "machine/symbol.h"

#include <llvm/ADT/StringExtras.h>

#include <set>

namespace spillway {
namespace {

constexpr std::string_view page = R"(
Registers have no addresses. An array, a `std::array`, a vector or a struct goes to the stack (local
memory) when it is indexed by a value that the compiler does not know, or when its address is passed
to a function that stays a call. The stack is as slow as global memory once it misses the cache. The
finding stands on the declaration, and names the index or the call.

For AMD the compiler may instead keep it in LDS, or in registers. A register index that differs
between lanes takes a loop over the lanes, or a chain of selects over all elements.

| Cause | Remedy |
|---|---|
| The variable is only a copy of something in memory | Make it a reference |
| It is a table of constants | Declare it `static`, or `__constant` in OpenCL C |
| It is a kernel's parameter | In CUDA, declare it `const __grid_constant__` |
| The index counts a loop | Unroll the loop fully; it needs a constant bound |
| The index is data | Test each element in an unrolled loop, or move the array to shared memory |
| Its address goes to a call | Inline the function |

Of several arrays in a large kernel, those under 5% of its work are left out, except for the costliest.
)";

constexpr int most_in_registers = 768; // bytes

struct Forced {
  enum Cause { index, counter, open_counter, library, call };
  Root root;
  Cause cause = index;
  std::string text; ///< the index, or the function
  Location place;
  std::set<int> instructions;
};
using ForcedArrays = std::map<std::pair<Location, std::string>, Forced>;

/// Of a loop that the index counts and that has no constant bound.
bool counts_open_loop(const PlacedTerm &one) {
  return std::ranges::any_of(one.routine->statements, [&](const Statement &head) {
    const auto loop = std::ranges::find(one.routine->loops, head.extent.begin,
                                        [](const SourceLoop &any) { return any.header.begin; });
    return loop != one.routine->loops.end() && !loop->trips && loop->extent.holds(one.term->at) &&
           std::ranges::any_of(head.terms, [&](const Term &term) {
             return !term.target.name.empty() && mentions(one.term->index, term.target.name);
           });
  });
}

/// The thread's own arrays and structs whose addresses a call is given.
std::vector<Root> lent_by(const KernelFacts &facts, const PlacedTerm &call, const Chain &chain) {
  std::vector<Root> roots;
  for (const Root &argument : call.term->arguments)
    if (const Root root = facts.resolve(argument, *call.routine, std::span(chain).subspan(1));
        argument.is_lent && root.home == Root::thread && root.bytes > 0)
      roots.push_back(root);
  return roots;
}

std::vector<Forced> suspects_at(const KernelFacts &facts, const Chain &chain) {
  std::vector<Forced> suspects;
  for (const PlacedTerm &one :
       facts.terms_at(chain[0], [](const Term &term) { return !term.index.empty(); })) {
    const Root root = facts.resolve(one.term->root, *one.routine, std::span(chain).subspan(1));
    if (root.home == Root::thread && root.bytes > 0 &&
        !(one.term->index_counts && calls_trigonometry(*one.statement)))
      suspects.push_back({root,
                          !one.term->index_counts ? Forced::index
                          : counts_open_loop(one) ? Forced::open_counter
                                                  : Forced::counter,
                          one.term->index, chain[0]});
  }
  // Beside a true run-time index, a loop counter may well have been unrolled away.
  const auto counts = [](const Forced &suspect) { return suspect.cause == Forced::counter; };
  if (!std::ranges::all_of(suspects, counts)) std::erase_if(suspects, counts);
  if (!suspects.empty()) return suspects;
  for (const PlacedTerm &call : facts.terms_at(chain[0], [](const Term &term) {
         return term.kind == Term::call && !term.routine && !term.callee.empty();
       }))
    if (const std::vector<Root> roots = lent_by(facts, call, chain);
        !roots.empty() && !calls_trigonometry(*call.statement) && suspects.empty())
      suspects.push_back({std::ranges::max(roots, {}, &Root::bytes), Forced::library,
                          call.term->callee, chain[0]});
  return suspects;
}

void add_indexed(const Case &kernel, const IndexedAccess &access, ForcedArrays &arrays) {
  const KernelFacts &facts = kernel.facts;
  const Chain chain = facts.chain_of(access.site);
  if (chain.empty()) return;
  // ptxas may yet unroll a loop, and free the array.
  const std::vector<int> made = facts.instructions_from(access.site);
  if (!kernel.amd() && kernel.count(made, [](const Operation &op) {
        return op.accesses_memory() && op.indexed;
      }) == 0)
    return;
  const auto firmness = [](const Forced &one) {
    return one.cause == Forced::index ? 2 : one.cause == Forced::counter ? 0 : 1;
  };
  for (Forced &suspect : suspects_at(facts, chain)) {
    if (suspect.root.bytes > facts.kernel.resources.stack_bytes && !kernel.amd()) continue;
    Forced &array = arrays[{suspect.root.declared, suspect.root.name}];
    if (array.text.empty() || firmness(suspect) > firmness(array)) {
      suspect.instructions = array.instructions;
      array = suspect;
    }
    array.instructions.insert(made.begin(), made.end());
  }
}

/// An array whose address goes to a call is on the stack, whatever its indices are.
void add_lent(const Case &kernel, ForcedArrays &arrays) {
  const KernelFacts &facts = kernel.facts;
  const Resources &used = facts.kernel.resources;
  for (int i = 0; i < facts.code.size(); ++i) {
    const Chain &chain = facts.chain_of(i);
    if (facts.code.operations[i].kind != Operation::call || chain.empty()) continue;
    const std::string callee = identifier_of(facts.callee_of(i));
    for (const PlacedTerm &call : facts.terms_at(
             chain[0], [&](const Term &term) { return !callee.empty() && term.callee == callee; }))
      for (const Root &root : lent_by(facts, call, chain)) {
        if (root.bytes > used.stack_bytes - used.spill_bytes) continue;
        Forced &array = arrays[{root.declared, root.name}];
        if (array.text.empty()) array = {root, Forced::call, callee, chain[0]};
      }
  }
}

std::string cause_of(const Forced &array) {
  const std::string where = array.place.file == array.root.declared.file
                                ? fmt::format("on line {}", array.place.line)
                                : "at " + short_place_text(array.place);
  if (array.cause == Forced::call)
    return fmt::format("{} its address goes to `{}`, which stays a call", where, array.text);
  return array.cause == Forced::library
             ? fmt::format("{} `{}` indexes it at run time", where, array.text)
             : fmt::format("its index `{}` {} is not a constant", array.text, where);
}

/// It is declared `const`, and filled with numbers.
bool is_table(const KernelFacts &facts, const Root &root) {
  const std::vector<PlacedStatement> declaration = facts.statements_at(root.declared);
  const auto is_number = [](const Term &term) {
    return term.kind == Term::arithmetic ||
           (term.kind == Term::literal && (llvm::isDigit(term.text[0]) || term.text[0] == '.'));
  };
  return !root.by_value && !declaration.empty() && !declaration[0].statement->terms.empty() &&
         std::ranges::all_of(declaration[0].statement->terms, is_number) &&
         !match("^[^=]*const", facts.files.text_at(root.declared)).empty();
}

std::string help_for(const Case &kernel, const Forced &array) {
  const Routine &own = *kernel.facts.routines[0];
  const bool is_kernels = std::ranges::count(own.parameters, array.root.declared, &Formal::at) > 0;
  const bool opencl = kernel.compiled.unit && kernel.compiled.unit->language == Language::opencl;
  if (array.cause == Forced::call)
    return fmt::format("let `{}` be inlined, or pass values in place of the address", array.text);
  if (is_table(kernel.facts, array.root))
    return opencl ? "every thread fills its own copy: declare it `__constant`"
                  : "every thread fills its own copy: declare it `static`";
  if (array.cause == Forced::counter && array.root.bytes <= most_in_registers)
    return "unroll that loop fully, so that each index is a constant";
  if (array.root.is_copy)
    return opencl ? "it is only a copy: read the original through a pointer"
                  : fmt::format("it is only a copy: make it a reference, `const auto &{}`, if the "
                                "original does not change meanwhile",
                                array.root.name);
  if (array.root.by_value && !is_kernels)
    return opencl ? "pass a pointer to it" : "pass it by `const` reference";
  if (array.root.by_value && !kernel.amd() && !kernel.amp())
    return "declare it `const __grid_constant__`, or pass a pointer";
  if (array.root.bytes > most_in_registers)
    return "it is too large for registers: make it no larger than the data need, with a template "
           "parameter for its size";
  if (array.cause == Forced::open_counter)
    return "let that loop run to the array's size, unroll it fully, and test the real bound inside";
  return array.cause == Forced::library
             ? "use an algorithm with constant indices, or move the array to shared memory"
             : "pick the element in a fully unrolled loop of comparisons, or move the array to "
               "shared memory";
}

Findings find(const Case &kernel) {
  ForcedArrays arrays;
  for (const IndexedAccess &access : kernel.ir.indexed) add_indexed(kernel, access, arrays);
  add_lent(kernel, arrays);
  std::vector<int> stack_accesses;
  for (int i = 0; i < kernel.facts.code.size(); ++i)
    if (kernel.facts.code.operations[i].space == Space::stack && !kernel.facts.is_spill(i))
      stack_accesses.push_back(i);
  Findings found;
  for (const auto &[key, array] : arrays) {
    std::vector<int> code(array.instructions.begin(), array.instructions.end());
    // AMD's code is found by its line, which it shares with spills.
    const Resources &used = kernel.facts.kernel.resources;
    const bool has_room = array.root.bytes <= used.stack_bytes - used.spill_bytes;
    std::erase_if(code, [&](int i) {
      return kernel.facts.is_spill(i) || (used.spill_bytes > 0 && !has_room && kernel.amd() &&
                                          kernel.facts.code.operations[i].space == Space::stack);
    });
    const auto reaches = [&](Space space) {
      return kernel.count(code, [&](const Operation &op) { return op.space == space; });
    };
    const bool lent = array.cause == Forced::call;
    const bool on_stack =
        lent || !kernel.amd() || reaches(Space::stack) + reaches(Space::generic) > 0;
    if (code.empty() && !lent) continue;
    const char *where = on_stack                     ? "lives on the stack"
                        : reaches(Space::shared) > 0 ? "was moved to LDS"
                                                     : "is indexed in registers";
    if (lent) code = stack_accesses;
    // On the stack, the accesses with constant indices cost as much as this one.
    const double weight = kernel.share_of(on_stack && arrays.size() == 1 ? stack_accesses : code);
    found.push_back({on_stack ? Finding::warning : Finding::note, array.root.declared,
                     fmt::format("{}`{}` {}: {}", array.root.by_value ? "the parameter " : "",
                                 array.root.name, where, cause_of(array)),
                     fmt::format("{} B per thread{}", array.root.bytes,
                                 lent ? ""
                                      : fmt::format(", and {} to reach it{}",
                                                    count_of(code.size(), "instruction"),
                                                    kernel.in_loop(code) ? ", in a loop" : "")),
                     help_for(kernel, array), weight});
  }
  constexpr double minor = 0.05;
  if (found.empty() || !kernel.is_large()) return found;
  const double enough = std::min(minor, std::ranges::max(found, {}, &Finding::weight).weight);
  std::erase_if(found, [&](const Finding &one) { return one.weight < enough; });
  return found;
}

} // namespace

extern const Check stack_array{.name = "stack-array",
                               .summary = "An array is forced out of registers",
                               .page = page,
                               .run = find,
                               .negligible = Finding::note};

} // namespace spillway
