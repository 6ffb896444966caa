// An empty `asm` that claims to change a variable makes the compiler forget all that it derived
// from it. It then computes addresses and expressions again after that place, and hoists none
// across it.
#include "moves/statements.h"

#include <fmt/ranges.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLExtras.h>

namespace spillway {
namespace {

constexpr int most_operations = 8;
constexpr size_t most_variables = 4;

// Projects that build one file for CUDA and for HIP may define the first for both.
constexpr const char *for_nvidia = "defined(__CUDA_ARCH__) && !defined(__HIP__)";
constexpr const char *comment =
    "Changes nothing, but what depends on x is computed again, not kept in registers.";

/// For a type that another build may give another size, which a constraint would not fit.
std::string refresh_words(const Subject &subject, const Routine &routine, const LocalValue &value,
                          Insertion &insertion) {
  const bool amd = subject.target->vendor() == Vendor::amd;
  const char *name = amd ? "SPILLWAY_FRESH_WORDS" : "SPILLWAY_FRESH_PTX_WORDS";
  insertion.define(
      subject, routine, fmt::format("{}(x)", name), comment,
      amd ? "defined(__AMDGCN__)" : for_nvidia,
      fmt::format(
          R"(do {{ unsigned words_[(sizeof(x) + 3) / 4] = {{0}}; \
  __builtin_memcpy(words_, (void *)&x, sizeof(x)); \
  for (unsigned i_ = 0; i_ < sizeof words_ / 4; i_++) __asm__ volatile({}(words_[i_])); \
  __builtin_memcpy((void *)&x, words_, sizeof(x)); }} while (0))",
          amd ? R"("" : "+v")"
              : R"("{ .reg .u32 z; mov.u32 z, %%clock; min.u32 z, z, %0; max.u32 %0, %0, z; }" : "+r")"));
  return fmt::format("{}({});", name, value.name);
}

/// The statement that does so, if the variable allows one.
std::optional<std::string> refresh(const Subject &subject, const Routine &routine,
                                   const LocalValue &value, Insertion &insertion) {
  // AMD keeps what comes of a uniform integer in SGPRs. ptxas has few of those, and takes
  // registers.
  const bool takes_registers = value.varies || (subject.target->vendor() == Vendor::nvidia &&
                                                value.kind == LocalValue::integer);
  if (!takes_registers || (value.bytes != 4 && value.bytes != 8) ||
      !insertion.make_assignable(value))
    return std::nullopt;
  if (subject.language == Language::amp) {
    if (value.kind == LocalValue::pointer || !value.type_is_fixed) return std::nullopt;
    return fmt::format("concurrency::recompute_from({});", value.name);
  }
  if (!value.type_is_fixed) return refresh_words(subject, routine, value, insertion);
  if (subject.target->vendor() == Vendor::amd) {
    insertion.define(subject, routine, "SPILLWAY_FRESH(x)", comment, "defined(__AMDGCN__)",
                     R"(__asm__ volatile("" : "+v"(x)))");
    return fmt::format("SPILLWAY_FRESH({});", value.name);
  }
  if (value.kind ==
      LocalValue::integer) { // ptxas sees through an empty `asm`, and not through this
    const int bits = 8 * value.bytes;
    insertion.define(subject, routine, fmt::format("SPILLWAY_FRESH_{}(x)", bits),
                     fmt::format("x = max(x, min(x, clock)). {}", comment), for_nvidia,
                     fmt::format(R"(asm volatile( \
  "{{ .reg .u{0} z; mov.u{0} z, %%{1}; min.u{0} z, z, %0; max.u{0} %0, %0, z; }}" : "+{2}"(x)))",
                                 bits, bits == 32 ? "clock" : "clock64", bits == 32 ? 'r' : 'l'));
    return fmt::format("SPILLWAY_FRESH_{}({});", bits, value.name);
  }
  insertion.define(subject, routine, "SPILLWAY_FRESH_PTX(kind, x)", comment, for_nvidia,
                   R"(asm volatile("" : kind(x)))");
  const char *kinds = value.kind == LocalValue::floating ? "fd" : "rl";
  return fmt::format("SPILLWAY_FRESH_PTX(\"+{}\", {});", kinds[value.bytes / 8], value.name);
}

class Recomputer {
public:
  Recomputer(const Subject &subject, const Routine &routine)
      : subject_(subject), routine_(routine), body_(routine.body) {}

  struct Choice {
    int registers = 0;
    Move move;
  };

  /// Before the later statements that use what the holders keep; with `all`, before every later
  /// use.
  std::optional<Choice> before_uses(const LocalValue &value, bool all) const {
    std::set<int> steps;
    std::set<const Holder *> holders;
    for (const VariableUse &use : value.uses) {
      const int step = beside_declaration(body_, value, use.step);
      for (const Holder &holder : subject_.crowding.holders) {
        if (step < 0 || !is_derived(holder, value) || !is_at(holder.next_use, use.line)) continue;
        holders.insert(&holder);
        if (!body_.steps[step].extent.holds({holder.name.made.line})) steps.insert(step);
      }
      if (all && step >= 0 && body_.steps[step].is_loop) steps.insert(step);
    }
    const int first =
        value.uses.empty() ? -1 : beside_declaration(body_, value, value.uses[0].step);
    std::erase_if(steps, [&](int step) { return step <= first || step <= value.step; });
    return choice(value, steps, holders, "recompute what depends on `{}` at line{} {}");
  }

  /// At the top of each loop that the holders were hoisted out of, and between the loops inside it.
  std::optional<Choice> in_loops(const LocalValue &value) const {
    std::set<int> steps;
    std::set<const Holder *> holders;
    for (const VariableUse &use : value.uses)
      for (const Holder &holder : subject_.crowding.holders)
        if (const int top = is_at(holder.name.made, use.line) && is_derived(holder, value)
                                ? top_of_loop(value, use.step)
                                : -1;
            top >= 0) {
          steps.insert(top);
          holders.insert(&holder);
        }
    for (int top : std::set(steps)) {
      std::set<int> inner;
      for (const VariableUse &use : value.uses)
        for (int step = use.step; step >= top; step = body_.steps[step].parent)
          if (body_.steps[step].is_loop && body_.steps[step].parent == body_.steps[top].parent)
            inner.insert(step);
      if (!inner.empty()) steps.insert(std::next(inner.begin()), inner.end());
    }
    return choice(value, steps, holders, "hoist nothing that depends on `{}` above line{} {}");
  }

  /// Assigns a variable its initialiser again, before its first use after the peak.
  std::optional<Move> remake(const LocalValue &value) const {
    const auto holder = llvm::find_if(subject_.crowding.holders, [&](const Holder &one) {
      return is_held(one, value) && is_at(one.name.made, value.line);
    });
    if (!value.recipe || value.recipe->operations > most_operations || !value.named_once ||
        holder == subject_.crowding.holders.end())
      return std::nullopt;
    const auto use = llvm::find_if(
        value.uses, [&](const VariableUse &one) { return is_at(holder->next_use, one.line); });
    const int step = use == value.uses.end() ? -1 : beside_declaration(body_, value, use->step);
    if (step < 0 || step <= step_after(body_, value) || step_after(body_, value) < 0 ||
        !body_.steps[step].takes_statement)
      return std::nullopt;
    Strings names{value.name};
    for (int operand : value.recipe->operands) names.push_back(body_.values[operand].name);
    for (int operand : value.recipe->operands) {
      Insertion insertion;
      const auto statement = refresh(subject_, routine_, body_.values[operand], insertion);
      if (!statement || !insertion.make_assignable(value)) continue;
      insertion.put(subject_, body_.steps[step],
                    fmt::format("{} {} = {};", *statement, value.name, value.recipe->text));
      const char *kind = value.recipe->loads ? "reload" : "recompute";
      return Move{.kind = kind,
                  .slot = fmt::format("remake {} {}", routine_.name, value.name),
                  .description = fmt::format("{} `{}` at line {}", kind, value.name,
                                             body_.steps[step].before.line),
                  .place = body_.steps[step].before,
                  .apply = insertion,
                  .names = names};
    }
    return std::nullopt;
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

  /// The first statement of the outermost loop around `step` that repeats and leaves the variable
  /// alone.
  int top_of_loop(const LocalValue &value, int step) const {
    int top = -1;
    for (; step > value.step; step = body_.steps[step].parent) {
      const Step &loop = body_.steps[step];
      const CrowdedLoop *crowded = loop_of(subject_, routine_, loop);
      const bool changes = llvm::any_of(value.uses, [&](const VariableUse &use) {
        return use.writes && loop.extent.holds({use.line});
      });
      if (crowded != nullptr && crowded->report.fate == LoopReport::kept && !changes &&
          step + 1 < std::ssize(body_.steps) && body_.steps[step + 1].parent == step &&
          body_.steps[step + 1].opens_loop)
        top = step + 1;
    }
    return top;
  }

  std::optional<Choice> choice(const LocalValue &value, std::set<int> steps,
                               const std::set<const Holder *> &holders, const char *wording) const {
    std::erase_if(steps, [&](int step) { return !body_.steps[step].takes_statement; });
    Insertion insertion;
    const auto statement = steps.empty() || holders.empty()
                               ? std::nullopt
                               : refresh(subject_, routine_, value, insertion);
    if (!statement) return std::nullopt;
    std::vector<int> lines;
    for (int step : steps) {
      insertion.put(subject_, body_.steps[step], *statement);
      lines.push_back(body_.steps[step].before.line);
    }
    Choice made{
        .move = {.kind = "recompute",
                 .slot = fmt::format("{} {} {} {}", wording, routine_.name, value.name, value.line),
                 .description = fmt::format(fmt::runtime(wording), value.name,
                                            lines.size() > 1 ? "s" : "", fmt::join(lines, ", ")),
                 .place = body_.steps[*steps.begin()].before,
                 .apply = insertion,
                 .names = {value.name}}};
    for (const Holder *holder : holders) made.registers += holder->registers;
    return made;
  }

  const Subject &subject_;
  const Routine &routine_;
  const Body &body_;
};

} // namespace

std::vector<Plan> propose_recomputing(const Subject &subject) {
  std::array<std::vector<Recomputer::Choice>, 3> ways;
  for (const Routine &routine : subject.routines)
    for (const Recomputer recomputer(subject, routine);
         const LocalValue &value : routine.body.values)
      for (auto [choices, choice] : llvm::zip(
               ways, std::array{recomputer.before_uses(value, false), recomputer.in_loops(value),
                                recomputer.before_uses(value, true)}))
        if (choice && choice->registers > 1) choices.push_back(*choice);
  std::vector<Plan> plans;
  for (auto &choices : ways) {
    std::ranges::stable_sort(choices, std::greater(), &Recomputer::Choice::registers);
    Plan plan;
    for (const auto &choice : llvm::ArrayRef(choices).take_front(most_variables))
      plan.push_back(choice.move);
    if (std::ranges::count(plans, key_of(plan), key_of) == 0) plans.push_back(plan);
  }
  return plans;
}

std::vector<Plan> propose_remaking(const Subject &subject) {
  // Without loads; with; and products, which may fuse in their new place and sink the whole plan.
  std::vector<Plan> plans(3);
  for (const Routine &routine : subject.routines)
    for (const LocalValue &value : routine.body.values)
      if (const auto move = Recomputer(subject, routine).remake(value))
        plans[value.recipe->is_product ? 2 : value.recipe->loads ? 1 : 0].push_back(*move);
  return plans;
}

} // namespace spillway
