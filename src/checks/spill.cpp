#include "checks/check.h"

#include <llvm/ADT/STLExtras.h>

#include <set>

namespace spillway {
namespace {

constexpr std::string_view page = R"(
The compiler ran out of registers, or met a cap, and stores a value to the stack to load it again
later. The finding stands on the line that made the value. Up to five lines are reported, each with at
least an eighth of the spills, or a third if its spills cost under 3% of the estimated work.
A stack slot that holds several values in turn counts for one line, so the lines add up to no more than
the kernel's spills.

Shorten the value's life: compute or load it where it is used. Otherwise unroll less, or raise the cap.
The holders at the peak show what else could make room.

A stack array is no spill, nor is the stack of a library function.

`spillway fit` meets a register budget by recomputing, and spills last.
)";

constexpr size_t most_lines = 5;
constexpr double cheap = 0.03; // of the kernel's work

struct Spilled {
  std::vector<Name> names;
  std::set<int> words;
  std::vector<int> instructions;
};

struct Store {
  int word;
  int value;
};

std::vector<Store> stores_of_spills(const KernelFacts &facts) {
  std::vector<Store> stores;
  for (size_t i = 0; i < facts.code.own_instructions; ++i) {
    const Operation &op = facts.code.operations[i];
    if (op.kind != Operation::store || !facts.is_spill(i) || facts.code.function_of(i) != 0)
      continue;
    int word = op.displacement / 4;
    for (const auto [use, value] : llvm::zip(op.uses, facts.values.read_by(i)))
      if (use.role == Role::data && value >= 0 && use.reg < first_high_half)
        stores.push_back({word++, value});
  }
  return stores;
}

/// A value that fills many slots only starts them off, as the first value of an array of sums.
void drop_first_values(const Case &kernel, std::vector<Store> &stores) {
  const ValueFlow &flow = kernel.study.namer.flow;
  const auto source_of = [&](const Store &store) {
    const std::vector<ValueFlow::Origin> origins = flow.origins_of(store.value);
    if (origins.size() != 1) return store.value;
    // A parameter may be read anew for each slot.
    return origins[0].instruction >= 0 && flow.parameter_read(origins[0])
               ? -1 - kernel.facts.code.operations[origins[0].instruction].displacement
               : origins[0].value;
  };
  std::map<int, std::set<int>> filled;
  for (const Store &store : stores) filled[source_of(store)].insert(store.word);
  const auto fills_many = [&](const Store &store) { return filled[source_of(store)].size() > 2; };
  std::set<int> rewritten;
  for (const Store &store : stores)
    if (!fills_many(store)) rewritten.insert(store.word);
  std::erase_if(stores, [&](const Store &store) {
    return fills_many(store) && rewritten.contains(store.word);
  });
}

std::map<Location, Spilled> spills_by_line(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  std::vector<Store> stores = stores_of_spills(facts);
  drop_first_values(kernel, stores);
  std::map<Location, Spilled> lines;
  for (const auto [word, value] : stores) {
    const Name name = kernel.study.namer.name_of(value);
    const bool is_users =
        name.made.line > 0 && (facts.in_library || !facts.files.users({name.made}).empty());
    Spilled &line = lines[is_users ? name.made : facts.kernel_line()];
    if (name.quality != Name::described &&
        std::ranges::count(line.names, name.text, &Name::text) == 0)
      line.names.push_back(name);
    line.words.insert(word);
  }
  return lines;
}

/// What a compiler lifts out of a loop gets the line of the last statement before it. Such a line
/// has more values than its own terms can make.
const SourceLoop *loop_lifted_from(const KernelFacts &facts, const Location &place,
                                   const Spilled &line) {
  const auto terms = facts.terms_at(place, [](const Term &) { return true; });
  // A copy of a struct has few terms too, and all its values are that variable's.
  const auto is_integer_arithmetic = [](const PlacedTerm &one) {
    return one.term->kind == Term::arithmetic && !one.term->floating;
  };
  if (terms.empty() || terms[0].routine != facts.routines[0] ||
      line.words.size() <= 2 * terms.size() ||
      (std::ranges::count(line.names, Name::variable, &Name::quality) > 0 &&
       std::ranges::none_of(terms, is_integer_arithmetic)) ||
      std::ranges::any_of(terms, [](const PlacedTerm &one) {
        return one.term->kind == Term::access ||
               (one.term->kind == Term::call && !one.term->routine);
      }))
    return nullptr;
  const std::vector<SourceLoop> &loops = facts.routines[0]->loops;
  const auto next = std::ranges::find_if(
      loops, [&](const SourceLoop &loop) { return loop.extent.end.line >= place.line; });
  return next == loops.end() || next->extent.begin.line <= place.line ? nullptr : &*next;
}

/// The largest first. A slot counts for the largest line that has it.
std::vector<std::pair<Location, Spilled>> apportioned(const Case &kernel,
                                                      const std::map<Location, Spilled> &by_line) {
  std::vector<std::pair<Location, Spilled>> lines(by_line.begin(), by_line.end());
  const auto size = [](const auto &line) { return line.second.words.size(); };
  const auto is_named = [&](const auto &line) {
    return line.first != kernel.facts.kernel_line() || !line.second.names.empty();
  };
  std::ranges::stable_sort(lines, std::greater(),
                           [&](const auto &line) { return std::pair(is_named(line), size(line)); });
  std::set<int> taken;
  for (auto &[place, line] : lines)
    std::erase_if(line.words, [&](int word) { return !taken.insert(word).second; });
  std::erase_if(lines, [&](const auto &line) { return size(line) == 0; });
  std::ranges::stable_sort(lines, std::greater(), size);
  for (const int i : kernel.spills()) {
    const Operation &op = kernel.facts.code.operations[i];
    for (auto &[place, line] : lines)
      if (const auto word = line.words.lower_bound(op.displacement / 4);
          kernel.facts.code.function_of(i) == 0 && word != line.words.end() &&
          4 * *word < op.displacement + op.bytes)
        line.instructions.push_back(i);
  }
  return lines;
}

const char *help_for_whole(const Case &kernel) {
  const Explanation &one = kernel.explanation;
  const int width = simd_width_of(one.target, one.kernel);
  if (width > one.target.architecture.narrowest_simd)
    return "unroll less, or take a narrower width: `spillway fit --sweep` compares them";
  return width > 0 || kernel.shader() ? "unroll less, or keep fewer values live"
                                      : "unroll less, or allow more registers";
}

/// The compiler makes many values of one counter or expression, and they all get its line and name.
std::string subject_of(const KernelFacts &facts, const Location &place, const Spilled &line) {
  constexpr size_t words_of_one_value = 2;
  const std::vector<PlacedStatement> statements = facts.statements_at(place);
  const bool heads_loop =
      !statements.empty() && std::ranges::all_of(statements, [](const PlacedStatement &one) {
        return one.statement->heads_loop;
      });
  const bool are_many = line.words.size() > words_of_one_value * line.names.size();
  Strings parts;
  for (const Name &name : line.names)
    if (const auto into = match("^((addresses|offsets) into) (.*)", name.text); !into.empty())
      parts.push_back(fmt::format("{} {}", into[1], quoted_list({std::string(into[3])})));
    else if (are_many && (heads_loop || name.quality != Name::variable))
      parts.push_back(fmt::format("values {} {}", heads_loop ? "that step with" : "made for",
                                  quoted_list({name.text})));
    else
      parts.push_back(quoted_list({name.text}));
  if (parts.empty()) return "values are";
  const auto is_plain = [](const std::string &part) {
    return part.starts_with('`') || part.starts_with("the ");
  };
  std::ranges::stable_partition(parts, is_plain);
  return in_a_sentence(parts) + (parts.size() == 1 && is_plain(parts[0]) ? " is" : " are");
}

Findings find(const Case &kernel) {
  const Resources &resources = kernel.facts.kernel.resources;
  if (resources.spill_bytes == 0) return {};
  const std::string help =
      "compute or load it nearer its use, unroll less, or allow more registers";
  // A bare code object does not say which of its stack holds spills.
  const bool slots_known = !kernel.facts.kernel.spill_slots.empty() ||
                           resources.stack_bytes <= resources.spill_bytes + 16;
  const bool traceable = slots_known && kernel.facts.code.has_operands() && !kernel.shader();
  const auto by_line = traceable ? spills_by_line(kernel) : std::map<Location, Spilled>{};
  if (by_line.empty())
    return {{Finding::warning, kernel.facts.kernel_line(), "values are spilled to the stack",
             fmt::format("{} B per thread", resources.spill_bytes), help_for_whole(kernel),
             kernel.share_of(kernel.spills())}};
  std::vector<std::pair<Location, Spilled>> lines = apportioned(kernel, by_line);
  lines.resize(std::min(lines.size(), most_lines));
  Findings found;
  int left = resources.spill_bytes;
  for (auto &[place, line] : lines) {
    const int bytes = std::min<int>(4 * line.words.size(), left);
    left -= bytes;
    if (!found.empty() && 8 * bytes < resources.spill_bytes) break;
    if (!found.empty() && 3 * bytes < resources.spill_bytes &&
        kernel.share_of(line.instructions) < cheap)
      continue;
    line.names.resize(std::min<size_t>(line.names.size(), 3));
    const bool hot = kernel.in_loop(line.instructions);
    const SourceLoop *loop = hot ? loop_lifted_from(kernel.facts, place, line) : nullptr;
    found.push_back(
        {hot ? Finding::warning : Finding::note, loop != nullptr ? loop->extent.begin : place,
         fmt::format("{} spilled to the stack",
                     loop != nullptr ? "values that the compiler works out ahead of this loop are"
                                     : subject_of(kernel.facts, place, line)),
         fmt::format("{} of the {} B of spills; {} to the stack{}", bytes, resources.spill_bytes,
                     count_of(line.instructions.size(), "trip"), hot ? ", some in a loop" : ""),
         help, kernel.share_of(line.instructions)});
  }
  return found;
}

} // namespace

extern const Check spill{
    "spill", "A value is kept on the stack for want of a register", page, find, true, false};

} // namespace spillway
