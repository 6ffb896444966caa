#include "diff/budgets.h"

#include "checks/diagnostic.h"
#include "diff/assumed_block.h"
#include "diff/blind_spots.h"
#include "machine/symbol.h"
#include "support/toml_file.h"

#include <llvm/ADT/STLExtras.h>

namespace spillway {
namespace {

using namespace toml_file;

struct Limit {
  std::string_view key;
  /// Nothing where the target has no such figure.
  std::optional<int> (*figure)(const Explanation &);
  const char *unit; ///< may name the vendor's words

  bool is_floor() const { return key.starts_with("min_"); }
};

template <int Resources::*Field> std::optional<int> resource(const Explanation &one) {
  return one.kernel.resources.*Field;
}
std::optional<int> instructions(const Explanation &one) { return one.kernel.instructions; }
std::optional<int> waves(const Explanation &one) { return one.occupancy.waves; }
std::optional<int> simd_width(const Explanation &one) {
  const int width = simd_width_of(one.target, one.kernel);
  return width > 0 ? std::optional(width) : std::nullopt;
}

constexpr std::array limits{
    Limit{"max_registers", resource<&Resources::registers>, "{registers}"},
    Limit{"max_scalar_registers", resource<&Resources::scalar_registers>, "SGPRs"},
    Limit{"max_shared_bytes", resource<&Resources::shared_bytes>, "B of {shared}"},
    Limit{"max_stack_bytes", resource<&Resources::stack_bytes>, "B of stack"},
    Limit{"max_spill_bytes", resource<&Resources::spill_bytes>, "B of spills"},
    Limit{"max_instructions", instructions, "instructions"},
    Limit{"min_waves", waves, "{waves}"},
    Limit{"min_simd_width", simd_width, "SIMD lanes"}};

Strings texts_of(const Fields &fields, const std::string &key) {
  const toml::node *node = fields.find(key);
  if (node == nullptr) return {};
  Strings texts;
  for (const toml::node *item : items_of(*node)) texts.emplace_back(trim(item->value_or("")));
  if (texts.empty() || contains(texts, ""))
    fail(*node, "'{}' must be text in quotes, or a list of such", key);
  return texts;
}

/// A misspelt target would switch its budget off in silence.
Strings read_targets(const Fields &fields) {
  Strings patterns;
  for (const std::string &text : texts_of(fields, "target")) {
    const std::string &pattern = patterns.emplace_back(lower_case(text));
    if (std::ranges::any_of(known_targets(), [&](const Target &known) {
          return wildcard_match(pattern, known.name);
        }))
      continue;
    try {
      find_target(pattern);
    } catch (const InputError &error) {
      fail(fields.at("target"), "{}", error.what());
    }
  }
  return patterns;
}

Strings read_allowed(const Fields &fields) {
  const Strings known{std::string(lost_occupancy.name), std::string(new_spills.name),
                      std::string(new_stack.name), std::string(missing_target.name)};
  Strings allowed;
  for (const std::string &text : texts_of(fields, "allow"))
    if (!contains(known, allowed.emplace_back(lower_case(text))))
      fail(fields.at("allow"), "'{}' cannot be allowed; {}", text, suggest(text, known));
  return allowed;
}

std::optional<Dim3> read_block(const Fields &fields) {
  const toml::node *node = fields.find("block");
  if (node == nullptr) return std::nullopt;
  const std::vector<const toml::node *> sides = items_of(*node);
  Dim3 block{1, 1, 1};
  if (sides.empty() || sides.size() > block.size())
    fail(*node, "'block' takes one to three sizes, as in 128 or [32, 4]");
  for (size_t i = 0; i < sides.size(); ++i)
    block.at(i) = integer_in(*sides[i], "a size in 'block'", 1, max_block_threads);
  if (volume(block) > max_block_threads)
    fail(*node, "'block' has {} threads, and a block takes at most {}", volume(block),
         max_block_threads);
  return block;
}

BudgetEntry read_entry(const toml::node &node, const fs::path &file) {
  if (!node.is_table()) fail(node, "each budget is a table that starts with [[budget]]");
  const Fields fields(*node.as_table());
  Strings keys{"kernel", "target", "optional", "block", "allow"};
  for (const Limit &limit : limits) keys.emplace_back(limit.key);
  fields.allow_only(keys);
  if (fields.find("kernel") == nullptr) fail(node, "'kernel' is missing; \"*\" means every kernel");
  BudgetEntry entry{.place = {file, static_cast<int>(node.source().begin.line)},
                    .kernels = texts_of(fields, "kernel"),
                    .targets = read_targets(fields),
                    .block = read_block(fields),
                    .allowed = read_allowed(fields)};
  if (const toml::node *optional = fields.find("optional")) {
    if (!optional->is_boolean()) fail(*optional, "'optional' must be true or false");
    entry.optional = optional->value_or(false);
  }
  for (const Limit &limit : limits)
    if (const std::string key(limit.key); fields.find(key) != nullptr)
      entry.limits[key] = integer_in(fields.at(key), "'" + key + "'", 0, INT32_MAX);
  if (entry.limits.empty() && entry.allowed.empty() && !entry.block)
    fail(node, "this budget sets no limit, such as max_registers or min_waves");
  return entry;
}

std::string breach_text(const Limit &limit, const Explanation &one, int figure, int allowed) {
  const Words words = words_for(one.target);
  return fmt::format("{} {}, {} the budget of {}", figure,
                     fmt::format(fmt::runtime(limit.unit), fmt::arg("registers", words.registers),
                                 fmt::arg("shared", words.shared), fmt::arg("waves", words.waves)),
                     limit.is_floor() ? "under" : "over", allowed);
}

/// Returns whether it keeps a limit on its waves.
bool add_breaches(Diagnostics &all, const std::vector<BudgetEntry> &entries, const Explanation &one,
                  const std::string &input) {
  std::map<std::string_view, const BudgetEntry *> deciding;
  for (const BudgetEntry &entry : entries)
    if (entry.applies_to(one))
      for (const auto &[key, allowed] : entry.limits) deciding[key] = &entry;
  bool keeps_waves = false;
  for (const Limit &limit : limits) {
    const auto figure = limit.figure(one);
    if (!figure || !deciding.contains(limit.key)) continue;
    const BudgetEntry &entry = *deciding.at(limit.key);
    const int allowed = entry.limits.at(std::string(limit.key));
    const bool is_kept = limit.is_floor() ? *figure >= allowed : *figure <= allowed;
    keeps_waves |= is_kept && limit.figure == waves;
    const bool has_no_bound =
        one.kernel.unbounded_stack && limit.figure == resource<&Resources::stack_bytes>;
    if (is_kept && !has_no_bound) continue;
    Diagnostic &failure = all.emplace_back(failure_of(
        over_budget, one, input,
        is_kept ? fmt::format("a stack with no bound, against the budget of {} B", allowed)
                : breach_text(limit, one, *figure, allowed)));
    failure.details = {fmt::format("budget: `{}` at `{}`", limit.key, place_text(entry.place))};
    if (limit.figure == waves) mention_assumed_block(failure, one);
  }
  return keeps_waves;
}

/// A kernel that was renamed would otherwise leave its budget in silence.
void add_unused(Diagnostics &all, const BudgetEntry &entry,
                const std::vector<Explanation> &kernels) {
  Strings symbols;
  for (const Explanation &one : kernels)
    if (entry.is_for(one.target)) symbols.push_back(one.kernel.symbol);
  if (symbols.empty()) return;
  for (const std::string &pattern : entry.kernels) try {
      require_kernel_match(pattern, symbols);
    } catch (const InputError &error) {
      all.emplace_back(failure_of(unused_budget, entry.place, error.what())).details = {
          "help: correct the pattern, or add `optional = true`"};
    }
}

Diagnostic nothing_limited(const BudgetEntry &entry) {
  return failure_of(nothing_checked, entry.place,
                    "no budget sets a limit for any of these kernels");
}

} // namespace

bool BudgetEntry::is_for(const Target &target) const {
  return targets.empty() || std::ranges::any_of(targets, [&](const std::string &pattern) {
           return wildcard_match(pattern, target.name) ||
                  wildcard_match(pattern, chip_of(target.name));
         });
}

bool BudgetEntry::applies_to(const Explanation &one) const {
  return is_for(one.target) && std::ranges::any_of(kernels, [&](const std::string &pattern) {
           return kernel_matches(pattern, one.kernel.symbol);
         });
}

const BudgetEntry *Budgets::allowing(const Rule &regression, const Explanation &one) const {
  const auto found = std::ranges::find_if(entries, [&](const BudgetEntry &entry) {
    return contains(entry.allowed, regression.name) && entry.applies_to(one);
  });
  return found == entries.end() ? nullptr : &*found;
}

bool Budgets::covers(const Explanation &one) const {
  return std::ranges::any_of(entries, [&](const BudgetEntry &entry) {
    return std::ranges::any_of(limits,
                               [&](const Limit &limit) {
                                 return entry.limits.contains(std::string(limit.key)) &&
                                        limit.figure(one);
                               }) &&
           entry.applies_to(one);
  });
}

/// A kernel cannot be launched with another block than it requires, or a larger than its bounds.
void Budgets::give_block(Explanation &one) const {
  const auto last_first = llvm::reverse(entries);
  const auto entry = std::ranges::find_if(
      last_first, [&](const BudgetEntry &e) { return e.block && e.applies_to(one); });
  if (entry == last_first.end() || one.launch.origin == AssumedLaunch::kernel_attribute) return;
  const int64_t most = one.launch.origin == AssumedLaunch::launch_bounds
                           ? volume(one.launch.block)
                           : one.kernel.max_threads.value_or(max_block_threads);
  if (volume(*entry->block) > most) return;
  relaunch(one, {*entry->block, AssumedLaunch::option, one.launch.dynamic_shared_bytes});
  one.notes.push_back(fmt::format("`block` at `{}` stands for --block", place_text(entry->place)));
}

Gate Budgets::judge(const std::vector<Explanation> &kernels, const std::string &input) const {
  Gate gate;
  std::vector<const Explanation *> by_assumption;
  for (const Explanation &one : kernels) {
    gate.checked += covers(one) ? 1 : 0;
    if (add_breaches(gate.failures, entries, one, input) && has_assumed_block(one))
      by_assumption.push_back(&one);
  }
  gate.notes = note_on_kept_waves(by_assumption, input);
  for (const Explanation &one : kernels)
    if (const Strings names = one.kernel.unlinked_calls(); !names.empty() && covers(one))
      gate.notes
          .emplace_back(failure_of(
              {find_check("unlinked-call").name}, one, input,
              fmt::format(
                  "{} linked later, so only the linked program shows whether the budget holds",
                  quoted_subject(names))))
          .severity = Finding::note;
  for (const BudgetEntry &entry : entries)
    if (of_all_kernels && !entry.optional) add_unused(gate.failures, entry, kernels);
  const auto required = std::ranges::find_if(
      entries, [](const BudgetEntry &entry) { return !entry.optional && !entry.limits.empty(); });
  if (gate.checked == 0 && gate.passed() && of_all_kernels && required != entries.end())
    gate.failures.push_back(nothing_limited(*required));
  return gate;
}

Budgets read_budgets(const fs::path &file) {
  const toml::table table = parse(file, "budget file");
  const Fields fields(table);
  require_known_version(fields, "budget file", budget_file_version);
  fields.allow_only({"version", "budget"});
  Budgets budgets;
  if (const toml::node *entries = fields.find("budget"))
    for (const toml::node *node : items_of(*entries))
      budgets.entries.push_back(read_entry(*node, fs::absolute(file).lexically_normal()));
  if (budgets.entries.empty()) throw InputError("{} has no [[budget]]", file.string());
  return budgets;
}

Gate hold_to(const Budgets &budgets, const ExplainReport &report) {
  Gate gate = budgets.judge(report.kernels, report.input);
  if (gate.checked == 0 && gate.passed())
    gate.failures.push_back(nothing_limited(budgets.entries.at(0)));
  append(gate.failures, blind_spots(report));
  return gate;
}

} // namespace spillway
