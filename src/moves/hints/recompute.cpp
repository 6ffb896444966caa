// After a variable is refreshed, the compiler computes the addresses and expressions that come of
// it again, and hoists none across that place.
//
//   out[i] = a;  ...  out[i] = b;      becomes      out[i] = a;  ...  SPILLWAY_FRESH(i);  out[i] =
//   b;
#include "moves/hints/refresh.h"

#include <fmt/ranges.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLExtras.h>

namespace spillway {
namespace {

constexpr size_t most_variables = 4;

enum class Way { before_uses, in_loops };

class Recomputer {
public:
  Recomputer(const Evidence &evidence, const Routine &routine)
      : evidence_(evidence), routine_(routine), body_(routine.body) {}

  struct Choice {
    int registers = 0;
    Step step;
  };

  /// Before the later statements that use what the holders keep; with `all`, before every later
  /// use.
  std::optional<Choice> before_uses(const LocalValue &value, bool all) const {
    std::set<int> statements;
    std::set<const Holder *> holders;
    for (const VariableUse &use : value.uses) {
      const int statement = beside_declaration(body_, value, use.statement);
      for (const Holder &holder : evidence_.pressure.holders) {
        if (statement < 0 || !is_derived(holder, value) || !is_at(holder.next_use, use.line))
          continue;
        holders.insert(&holder);
        if (!body_.statements[statement].extent.holds_line(holder.name.made.line))
          statements.insert(statement);
      }
      if (all && statement >= 0 && body_.statements[statement].is_loop)
        statements.insert(statement);
    }
    const int first =
        value.uses.empty() ? -1 : beside_declaration(body_, value, value.uses[0].statement);
    std::erase_if(statements, [&](int statement) {
      return statement <= first || statement <= value.statement;
    });
    return choice(value, statements, holders, Way::before_uses,
                  "recompute what depends on `{}` at line{} {}");
  }

  /// At the top of each loop that the holders were hoisted out of, and between the loops inside it.
  std::optional<Choice> in_loops(const LocalValue &value) const {
    std::set<int> statements;
    std::set<const Holder *> holders;
    for (const VariableUse &use : value.uses)
      for (const Holder &holder : evidence_.pressure.holders)
        if (const int top = is_at(holder.name.made, use.line) && is_derived(holder, value)
                                ? top_of_loop(value, use.statement)
                                : -1;
            top >= 0) {
          statements.insert(top);
          holders.insert(&holder);
        }
    for (int top : std::set(statements)) {
      std::set<int> inner;
      for (const VariableUse &use : value.uses)
        for (int statement = use.statement; statement >= top;
             statement = body_.statements[statement].parent)
          if (body_.statements[statement].is_loop &&
              body_.statements[statement].parent == body_.statements[top].parent)
            inner.insert(statement);
      if (!inner.empty()) statements.insert(std::next(inner.begin()), inner.end());
    }
    return choice(value, statements, holders, Way::in_loops,
                  "hoist nothing that depends on `{}` above line{} {}");
  }

private:
  bool is_at(const Location &place, int line) const {
    return place.line == line && place.file == routine_.file;
  }

  static bool is_derived(const Holder &holder, const LocalValue &value) {
    return !is_held(holder, value) &&
           (holder.cheap > 0 ||
            (holder.kind == ValueKind::address && value.kind != LocalValue::floating) ||
            holder.name.text.starts_with("part of"));
  }

  /// The first statement of the outermost loop around `statement` that repeats and leaves the
  /// variable alone.
  int top_of_loop(const LocalValue &value, int statement) const {
    int top = -1;
    for (; statement > value.statement; statement = body_.statements[statement].parent) {
      const BodyStatement &loop = body_.statements[statement];
      const LoopPressure *studied = loop_of(evidence_, routine_, loop);
      const bool changes = llvm::any_of(value.uses, [&](const VariableUse &use) {
        return use.writes && loop.extent.holds_line(use.line);
      });
      if (studied != nullptr && studied->report.fate == LoopReport::kept && !changes &&
          statement + 1 < std::ssize(body_.statements) &&
          body_.statements[statement + 1].parent == statement &&
          body_.statements[statement + 1].opens_loop)
        top = statement + 1;
    }
    return top;
  }

  std::optional<Choice> choice(const LocalValue &value, std::set<int> statements,
                               const std::set<const Holder *> &holders, Way way,
                               const char *wording) const {
    std::erase_if(statements, [&](int one) { return !body_.statements[one].takes_statement; });
    if (statements.empty() || holders.empty() || !can_be_refreshed(evidence_, value))
      return std::nullopt;
    const int rank = rank_at_place(body_, value);
    Choice made{.step = {.move = &moves::recompute,
                         .anchor = value.place,
                         .slot = (2 * rank) + static_cast<int>(way),
                         .parameters = {rank}}};
    std::vector<int> lines;
    lines.reserve(statements.size());
    for (const int statement : statements)
      lines.push_back(made.step.places.emplace_back(body_.statements[statement].before).line);
    made.step.description = fmt::format(fmt::runtime(wording), value.name,
                                        lines.size() > 1 ? "s" : "", fmt::join(lines, ", "));
    for (const Holder *holder : holders) made.registers += holder->registers;
    return made;
  }

  const Evidence &evidence_;
  const Routine &routine_;
  const Body &body_;
};

Proposals propose_recomputing(const Evidence &evidence) {
  std::array<std::vector<Recomputer::Choice>, 3> ways;
  for (const Routine &routine : evidence.routines)
    for (const Recomputer recomputer(evidence, routine);
         const LocalValue &value : routine.body.values)
      for (auto [choices, choice] : llvm::zip(
               ways, std::array{recomputer.before_uses(value, false), recomputer.in_loops(value),
                                recomputer.before_uses(value, true)}))
        if (choice && choice->registers > 1) choices.push_back(*choice);
  Proposals proposals;
  for (auto &choices : ways) {
    std::ranges::stable_sort(choices, std::greater(), &Recomputer::Choice::registers);
    Schedule schedule;
    for (const auto &choice : llvm::ArrayRef(choices).take_front(most_variables))
      schedule.push_back(choice.step);
    proposals.add(schedule);
  }
  return proposals;
}

void apply(Draft &draft, Steps steps) {
  for (const Step &step : steps) {
    const auto [routine, value] =
        find_value(draft, step.anchor, static_cast<int>(step.parameters.at(0)));
    const std::string statement = refresh(draft, routine, value);
    for (const Span &place : step.places)
      put_before(draft, find_statement(draft, place), statement);
  }
}

} // namespace

const Move moves::recompute{.name = "recompute",
                            .phase = Phase::pressure,
                            .languages = with_amp,
                            .relieve = propose_recomputing,
                            .apply = apply};

} // namespace spillway
