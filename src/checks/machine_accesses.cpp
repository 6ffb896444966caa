#include "checks/machine_accesses.h"

#include <numeric>

namespace spillway {
namespace {

bool carries_out(const Code &code, int i, const WaveAccess &wave) {
  const Operation &op = code.operations[i];
  const auto is = [&](const char *opcodes) {
    return !match(opcodes, code.instructions[i].text).empty();
  };
  if (wave.form == WaveAccess::async_copy) return is("LDGSTS");
  if (wave.form == WaveAccess::matrix_rows) return is("LDSM|STSM");
  return op.space == wave.space && op.kind == (wave.writes ? Operation::store : Operation::load) &&
         (wave.space != Space::constant || op.indexed) &&
         (wave.form == WaveAccess::plain || (op.bytes == wave.bytes && !is("LDSM|STSM")));
}

/// A helper such as a conversion operator only reads the object that it is given. The address is
/// made by the first caller with an index.
std::optional<PlacedTerm> indexed_by_caller(const KernelFacts &facts, const PlacedTerm &own,
                                            const Chain &chain) {
  const Term &term = *own.term;
  if (!term.root.parameter || term.root.member || !term.index.empty() ||
      !own.routine->loops.empty())
    return std::nullopt;
  const std::string object =
      facts.resolve(term.root, *own.routine, std::span(chain).subspan(1)).name;
  for (size_t level = 1; level < chain.size(); ++level)
    for (const PlacedTerm &one : facts.terms_at(chain[level], [](const Term &any) {
           return any.kind == Term::access && !any.index.empty();
         }))
      if (facts.resolve(one.term->root, *one.routine, std::span(chain).subspan(level + 1)).name ==
          object)
        return one;
  return std::nullopt;
}

void describe_plain(const Case &kernel, MachineAccess &access) {
  const std::vector<PlacedTerm> terms = kernel.study.namer.accesses_of(access.code[0]);
  const bool writes = access.wave->writes;
  const bool one = !terms.empty() && std::ranges::all_of(terms, [&](const PlacedTerm &other) {
    return other.term->text == terms[0].term->text;
  });
  access.object = kernel.study.namer.object_of(access.code[0]);
  if (!terms.empty()) {
    access.index = terms[0].term->index;
    access.by_accessor = terms[0].term->by_accessor;
    if (terms[0].term->bits == 8 * access.step()) access.alignment = terms[0].term->alignment;
  }
  const Term *term = one ? terms[0].term : nullptr;
  if (one) access.place.line = term->at.line;
  if (const auto outer =
          one ? indexed_by_caller(kernel.facts, terms[0], kernel.facts.chain_of(access.code[0]))
              : std::nullopt) {
    term = outer->term;
    access.place = {outer->routine->file, term->at.line};
  }
  access.description =
      one ? fmt::format("the {} `{}`", writes ? "store to" : "load of", term->text)
      : !access.object.empty()
          ? fmt::format("a {} {}", writes ? "store to" : "load from", quoted_list({access.object}))
          // Accesses that the compiler merged get the line of a neighbour.
          : fmt::format("a {} at or near this line", writes ? "store" : "load");
}

/// Such instructions stand in small wrappers, and the address comes from the caller.
void describe_special(const Chain &chain, MachineAccess &access) {
  const bool writes = access.wave->writes;
  access.description =
      access.wave->form == WaveAccess::async_copy
          ? fmt::format("the {} side of this asynchronous copy", writes ? "shared" : "global")
          : fmt::format("this {} of a matrix", writes ? "store" : "load");
  if (chain.size() > 1)
    access.description += fmt::format(" (called from {}:{})",
                                      fs::path(chain[1].file).filename().string(), chain[1].line);
}

} // namespace

std::set<int64_t> MachineAccess::addresses() const {
  std::set<int64_t> all;
  for (const auto &offset : wave->offsets)
    if (offset) all.insert(*offset);
  return all;
}

int64_t MachineAccess::step() const {
  const std::set<int64_t> all = addresses();
  if (all.size() < 2) return 0;
  std::vector<int64_t> steps;
  std::adjacent_difference(all.begin(), all.end(), std::back_inserter(steps));
  std::sort(steps.begin() + 1, steps.end());
  return steps[steps.size() / 2];
}

std::vector<MachineAccess> machine_accesses(const Case &kernel, Space space) {
  const KernelFacts &facts = kernel.facts;
  std::vector<MachineAccess> found;
  for (const WaveAccess &wave : kernel.ir.accesses) {
    const Chain chain = wave.space == space ? facts.chain_of(wave.site) : Chain{};
    if (chain.empty()) continue;
    std::vector<int> code = facts.instructions_from(wave.site);
    std::erase_if(code, [&](int i) { return !carries_out(facts.code, i, wave); });
    if (code.empty()) continue;
    MachineAccess &access = found.emplace_back(MachineAccess{
        .wave = &wave, .code = code, .place = chain[0], .in_loop = kernel.in_loop(code)});
    if (wave.form == WaveAccess::plain) {
      for (int i : code) access.bytes = std::max(access.bytes, facts.code.operations[i].bytes);
      describe_plain(kernel, access);
    } else {
      access.bytes = wave.bytes;
      describe_special(chain, access);
    }
  }
  return found;
}

std::string shape_caveat(const Case &kernel) {
  return kernel.explanation.launch.origin < AssumedLaunch::launch_bounds
             ? ""
             : fmt::format(", if a {} spans consecutive x", kernel.wave());
}

bool is_swap(const Code &code, int instruction) {
  return code.operations[instruction].accesses_memory() &&
         !match("ATOM.*\\.CAS|_cmpswap|_cmpst", code.instructions[instruction].text).empty();
}

} // namespace spillway
