#include "analysis/naming.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

namespace spillway {
namespace {

constexpr size_t most_origins = 8;

Location line_only(const Location &location) { return {location.file, location.line}; }

/// Where a statement has several that would fit, the report does not choose.
std::string one_of(const Strings &names) {
  Strings distinct;
  for (const std::string &name : names)
    if (!name.empty() && !contains(distinct, name)) distinct.push_back(name);
  if (distinct.size() > 3) distinct = {distinct[0], distinct[1], "others"};
  return join(distinct, " or ");
}

/// Whether an instruction can be the one that gives a term its value.
bool can_make(const Operation &op, const Term &term) {
  if (term.written) return false;
  if (term.kind == Term::call) return true;
  switch (op.kind) {
  case Operation::load:
    return term.kind == Term::access || (op.space == Space::constant && term.kind == Term::literal);
  case Operation::immediate:
  case Operation::identity: return term.kind == Term::literal;
  case Operation::atomic:
  case Operation::exchange:
  case Operation::call: return false;
  default:
    return term.kind == Term::arithmetic &&
           (op.kind == Operation::convert || op.number == Operation::integer || term.floating);
  }
}

/// What the compiler moves to the start or the end of a block gets the line of a barrier there.
bool is_barrier_line(const KernelFacts &facts, const Location &line) {
  const std::vector<PlacedTerm> terms = facts.terms_at(line, [](const Term &) { return true; });
  return !terms.empty() && std::ranges::all_of(terms, [](const PlacedTerm &one) {
    return one.term->is_bare && !one.term->routine;
  });
}

/// A step that the compiler adds to an address has no line, and shows on the one before it.
bool may_compute_address(const KernelFacts &facts, const Location &line) {
  const auto gives_integer = [](const Term &term) {
    return !term.floating && (term.returned || !term.target.name.empty());
  };
  return line.line > 0 &&
         (facts.statements_at(line).empty() || !facts.terms_at(line, gives_integer).empty());
}

} // namespace

Name Namer::name_of(int value) const {
  std::vector<Origin> origins = flow.origins_of(value);
  if (origins.size() > most_origins)
    origins.erase(origins.begin() + most_origins / 2, origins.end() - most_origins / 2);
  std::vector<Name> names;
  std::optional<std::tuple<int, bool, int>> best_rank;
  Name best{"unknown values"};
  for (const Origin &origin : origins) {
    const Name &name = names.emplace_back(name_at(origin, value));
    // What a loop assigns says more than what the variable started as.
    const bool computed = origin.instruction >= 0 &&
                          facts_.code.operations[origin.instruction].kind != Operation::immediate;
    const std::tuple<int, bool, int> rank{2 * name.quality + (name.made.line > 0 ? 1 : 0), computed,
                                          computed ? facts_.loop_depth(origin.instruction) : 0};
    if (!best_rank || rank > *best_rank) std::tie(best, best_rank) = std::pair(name, rank);
  }
  const auto is_placed = [&](const Name &name) {
    return name.made.line > 0 && !is_barrier_line(facts_, name.made);
  };
  for (const Name &name : names)
    if (name.text == best.text && is_placed(name)) return name;
  const bool is_address = flow.kind_of(value) == ValueKind::address;
  for (int copy : flow.copies_of(value)) // the compiler made it, for the line that reads it
    for (const Value::Read &read : facts_.values[copy].reads)
      if (const Location line = facts_.any_line_of(read.instruction);
          line.line > 0 && !facts_.is_spill(read.instruction) && !is_placed(best) &&
          (!is_address || read.role == Role::address || may_compute_address(facts_, line)))
        best.made = line;
  if (is_address && best.made.line == 0) best.made = facts_.kernel_line();
  return best;
}

Name Namer::name_at(const Origin &origin, int value) const {
  if (auto given = given_name(origin)) return *given;
  const bool address = flow.is_address(value) || flow.is_address(origin.value);
  std::optional<Name> name = address ? std::nullopt : term_name(origin, 0);
  const bool computed = facts_.code.operations[origin.instruction].kind != Operation::load;
  if (address || (flow.kind_of(value) == ValueKind::address &&
                  (!name || (name->quality != Name::variable && computed))))
    if (auto into = address_name(origin, value)) return *into;
  if (address) name = term_name(origin, 0);
  return name.value_or(Name{address ? "addresses" : description(origin), Name::described,
                            facts_.any_line_of(origin.instruction)});
}

/// What the kernel is started with: its parameters, the thread's index, and the machine's own.
std::optional<Name> Namer::given_name(const Origin &origin) const {
  const Register reg = facts_.values[origin.value].reg;
  const Location head = facts_.kernel_line();
  const bool amd = facts_.code.vendor == Vendor::amd;
  if (origin.instruction < 0) {
    const auto &reads = facts_.values[origin.value].reads;
    if (!reads.empty() && facts_.code.function_of(reads[0].instruction) != 0)
      return Name{"arguments of a call"};
    return is_vector(reg) ? Name{"the thread's index", Name::expression, head}
                          : Name{"launch data", Name::described, head};
  }
  const Operation &op = facts_.code.operations[origin.instruction];
  if (!amd && reg == 1) return Name{"the stack pointer", Name::described, head};
  if (op.packs_scalars)
    return Name{"spilled scalar registers", Name::described,
                facts_.any_line_of(origin.instruction)};
  if (op.kind == Operation::identity) {
    const auto index =
        match("SR_(TID|CTAID)\\.([XYZ])", facts_.code.instructions[origin.instruction].text);
    if (index.empty()) return std::nullopt;
    const std::string builtin =
        fmt::format("{}.{}", index[1] == "TID" ? "threadIdx" : "blockIdx", lower_case(index[2]));
    const auto terms =
        facts_.chain_of(origin.instruction).empty()
            ? std::vector<PlacedTerm>{}
            : facts_.terms_at(facts_.chain_of(origin.instruction)[0], [&](const Term &term) {
                return term.text == builtin && !term.target.name.empty();
              });
    return terms.empty() ? Name{builtin, Name::expression, facts_.any_line_of(origin.instruction)}
                         : Name{terms[0].term->target.name, Name::variable,
                                facts_.any_line_of(origin.instruction)};
  }
  if (op.kind != Operation::load || op.space != Space::constant) return std::nullopt;
  if (const auto parameter = flow.parameter_read(origin)) {
    if (facts_.routines.empty() || *parameter >= std::ssize(facts_.routines[0]->parameters))
      return Name{fmt::format("parameter {}", *parameter + 1), Name::described, head};
    const Formal &formal = facts_.routines[0]->parameters[*parameter];
    return Name{formal.name, Name::variable, {head.file, formal.at.line}};
  }
  if (amd || op.indexed || op.displacement < 0) return std::nullopt;
  // Bank 0 opens with the sizes of the block and the grid; from sm_100 on they are at 0x360.
  const auto results = facts_.values.written_by(origin.instruction);
  const int word =
      op.displacement % 0x360 / 4 + (std::ranges::find(results, origin.value) - results.begin());
  if (word >= 7) return Name{"launch data", Name::described, head};
  const int grid = op.displacement >= 0x360 ? 4 : 3;
  return Name{fmt::format("{}.{}", word < grid ? "blockDim" : "gridDim",
                          "xyzz"[word < grid ? word : word - grid]),
              Name::expression, facts_.any_line_of(origin.instruction)};
}

std::optional<Name> Namer::address_name(const Origin &origin, int value) const {
  auto access = flow.access_fed_by(value);
  if (!access) access = flow.access_fed_by(origin.value);
  const std::string object = access ? object_of(*access) : "";
  if (object.empty()) return std::nullopt;
  const Location made = facts_.any_line_of(origin.instruction);
  const bool whole = flow.is_address(value) || flow.is_address(origin.value);
  return Name{fmt::format("{} into {}", whole ? "addresses" : "offsets", object), Name::expression,
              may_compute_address(facts_, made) ? made : facts_.any_line_of(*access)};
}

std::vector<PlacedTerm> Namer::accesses_of(int access) const {
  if (facts_.chain_of(access).empty()) return {};
  const Operation &op = facts_.code.operations[access];
  const auto callers = std::span(facts_.chain_of(access)).subspan(1);
  std::vector<PlacedTerm> terms =
      facts_.terms_at(facts_.chain_of(access)[0], [&](const Term &term) {
        return term.kind == Term::access && term.written == (op.kind == Operation::store);
      });
  const auto root_of = [&](const PlacedTerm &one) {
    return facts_.resolve(one.term->root, *one.routine, callers);
  };
  const auto narrow = [&](auto wanted) {
    if (std::ranges::any_of(terms, wanted)) std::erase_if(terms, std::not_fn(wanted));
  };
  const Root::Home home = op.space == Space::shared  ? Root::shared
                          : op.space == Space::stack ? Root::thread
                                                     : Root::other;
  if (home != Root::thread && op.space != Space::constant && op.space != Space::generic)
    std::erase_if(terms, [&](const PlacedTerm &one) { return root_of(one).home == Root::thread; });
  narrow([&](const PlacedTerm &one) { return root_of(one).home == home; });
  if (op.space == Space::constant && op.indexed && facts_.code.vendor == Vendor::nvidia)
    narrow(
        [&](const PlacedTerm &one) { return !root_of(one).parameter && !one.term->index.empty(); });
  if (terms.size() > 1)
    for (int parameter : flow.parameters_behind(access))
      if (const auto &formals = facts_.routines[0]->parameters;
          parameter < std::ssize(formals) && formals[parameter].is_pointer)
        narrow([&](const PlacedTerm &one) { return root_of(one).name == formals[parameter].name; });
  return terms;
}

std::string Namer::object_of(int access) const {
  Strings names;
  if (const Chain &chain = facts_.chain_of(access); !chain.empty())
    for (const PlacedTerm &one : accesses_of(access))
      names.push_back(
          facts_.resolve(one.term->root, *one.routine, std::span(chain).subspan(1)).name);
  if (one_of(names).empty() && !facts_.routines.empty())
    for (int parameter : flow.parameters_behind(access))
      if (const auto &formals = facts_.routines[0]->parameters;
          parameter < std::ssize(formals) && formals[parameter].is_pointer)
        return formals[parameter].name;
  return one_of(names);
}

/// Whether a value is a statement's result, and not a step on the way to it.
bool Namer::is_result(const Origin &origin, const PlacedTerm &placed) const {
  const Code &code = facts_.code;
  const auto inside = [&](int instruction) {
    return std::ranges::any_of(facts_.chain_of(instruction), [&](const Location &at) {
      return placed.statement->extent.holds(at);
    });
  };
  for (int copy : flow.copies_of(origin.value))
    for (const Value::Read &read : facts_.values[copy].reads)
      if (const Operation::Kind kind = code.operations[read.instruction].kind;
          kind != Operation::copy &&
          (!inside(read.instruction) || (kind == Operation::store && read.role == Role::data)))
        return true;
  // Otherwise it can only feed the same statement's next turn. A library function has turns of its
  // own.
  const Operation &op = code.operations[origin.instruction];
  if (!placed.term->accumulates || placed.term->floating != (op.number != Operation::integer) ||
      std::ranges::any_of(placed.statement->terms, [&](const Term &term) {
        return &term != placed.term && term.kind == Term::call && !term.routine && term.floating;
      }))
    return false;
  const auto inputs = facts_.values.read_by(origin.instruction);
  return inputs.size() >= 3 || std::ranges::any_of(inputs, [&](int input) {
           if (input < 0) return false;
           const auto &writes = facts_.values[input].writes;
           return writes.size() > 1 || (!writes.empty() && inside(writes[0]) &&
                                        code.operations[writes[0]].kind == Operation::arithmetic);
         });
}

std::optional<Name> Namer::term_name(const Origin &origin, size_t level) const {
  const Chain &chain = facts_.chain_of(origin.instruction);
  if (level >= chain.size()) return std::nullopt;
  const Operation &op = facts_.code.operations[origin.instruction];
  const bool loads = op.kind == Operation::load && level == 0;
  const bool index = op.number == Operation::integer && op.kind == Operation::arithmetic &&
                     flow.kind_of(origin.value) != ValueKind::data;
  std::vector<PlacedTerm> terms =
      loads ? accesses_of(origin.instruction) : std::vector<PlacedTerm>{};
  if (terms.empty())
    terms = facts_.terms_at(chain[level], [&](const Term &term) {
      return level > 0 ? term.routine.has_value()
                       : can_make(op, term) && !(index && term.floating) && !term.routine;
    });
  // An operation that the compiler merged with one of a function that it called.
  if (terms.empty() && op.kind != Operation::immediate)
    terms = facts_.terms_at(
        chain[level], [&](const Term &term) { return term.routine && !(index && term.floating); });
  std::erase_if(terms,
                [](const PlacedTerm &one) { return one.term->is_bare && !one.term->routine; });
  // A loop may share its line with its body.
  const auto counts = [&](const PlacedTerm &one) { return one.statement->heads_loop; };
  const bool control = flow.kind_of(origin.value) == ValueKind::control;
  if (std::ranges::any_of(terms, counts) && !std::ranges::all_of(terms, counts))
    std::erase_if(terms, [&](const PlacedTerm &one) { return counts(one) != control; });
  if (terms.empty()) return std::nullopt;

  const Location made = line_only(chain[level]);
  const bool certain = terms.size() == 1 && (loads || facts_.has_exact_columns);
  Strings variables;
  Strings texts;
  for (const PlacedTerm &one : terms) {
    texts.push_back(one.term->text);
    if (!(certain || is_result(origin, one))) continue;
    if (one.term->returned)
      if (auto outer = term_name(origin, level + 1)) return outer;
    const Root target =
        facts_.resolve(one.term->target, *one.routine, std::span(chain).subspan(level + 1));
    // A helper's pointer that leads to no store means some variable of its caller's.
    const bool stored =
        std::ranges::any_of(facts_.values[origin.value].reads, [&](const Value::Read &read) {
          return facts_.code.operations[read.instruction].kind == Operation::store &&
                 !facts_.is_spill(read.instruction);
        });
    if (target.home == Root::thread ||
        (target.parameter && one.routine != facts_.routines[0] && !stored))
      variables.push_back(target.name);
  }
  if (const std::string variable = one_of(variables); !variable.empty())
    return Name{variable, Name::variable, made};
  if (op.kind == Operation::immediate) return std::nullopt;
  if (loads) return Name{one_of(texts), Name::expression, made};
  const bool whole = terms[0].term->kind == Term::call || terms.size() > 1
                         ? is_result(origin, terms[0])
                         : certain || op.kind == Operation::convert;
  return Name{whole ? texts[0] : "part of " + texts[0], Name::expression, made};
}

std::string Namer::description(const Origin &origin) const {
  const Operation &op = facts_.code.operations[origin.instruction];
  constexpr std::array spaces{"memory", "global memory",   "shared memory", "the stack",
                              "memory", "constant memory", "a texture"};
  if (op.accesses_memory())
    return fmt::format("loads from {}", spaces.at(static_cast<size_t>(op.space)));
  if (op.kind == Operation::immediate) return "constants";
  if (op.kind == Operation::call) return "results of a call";
  if (op.kind == Operation::compare) return "conditions";
  constexpr std::array numbers{"integer results", "float results", "double results"};
  return numbers.at(op.number);
}

} // namespace spillway
