#include "checks/check.h"

#include "checks/diagnostic.h"
#include "support/error.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {

extern const Check atomic_contention, bank_conflict, cap_ignored, cas_loop, code_blowup,
    constant_conflict, dead_code, default_bounds, divergent_barrier, fp64_promotion, lane_switch,
    narrow_access, near_cliff, not_inlined, ptxas_advice, runtime_division, spill, stack_array,
    unbounded_stack, uncoalesced, unlinked_call, unoptimised_build, unroll_ignored, unroll_pressure,
    unsupported_feature, wide_index;

namespace {

/// `// spillway: ignore CHECK, CHECK`; with no name, every check.
bool silences(const std::string &line, std::string_view check) {
  const std::string lower = lower_case(line);
  const auto comment = match("(//|/\\*).*spillway:[ \t]*ignore([^*]*)", lower);
  if (comment.empty()) return false;
  llvm::SmallVector<llvm::StringRef> names;
  llvm::SplitString(comment[2], names, " \t,;:()");
  return names.empty() || llvm::is_contained(names, llvm::StringRef(check));
}

/// On the finding's own line, or among the comments and pragmas just above it.
bool is_silenced(const Finding &finding, SourceFiles &files) {
  for (Location at = finding.place; at.line > 0; --at.line) {
    const std::string line(trim(files.text_at(at)));
    if (at.line != finding.place.line && !line.starts_with("//") && !line.starts_with("/*") &&
        !line.starts_with("#pragma"))
      return false;
    if (silences(line, finding.check)) return true;
  }
  return false;
}

bool is_negligible(const Case &kernel, const Finding &finding) {
  const std::optional<Finding::Severity> &most = find_check(finding.check).negligible;
  return most && finding.severity <= *most && kernel.is_large() &&
         finding.weight < (finding.severity == Finding::note ? 0.05 : 0.03);
}

} // namespace

std::span<const Check *const> all_checks() {
  static constexpr std::array table{&atomic_contention,
                                    &bank_conflict,
                                    &cap_ignored,
                                    &cas_loop,
                                    &code_blowup,
                                    &constant_conflict,
                                    &dead_code,
                                    &default_bounds,
                                    &divergent_barrier,
                                    &fp64_promotion,
                                    &lane_switch,
                                    &narrow_access,
                                    &near_cliff,
                                    &not_inlined,
                                    &ptxas_advice,
                                    &runtime_division,
                                    &spill,
                                    &stack_array,
                                    &unbounded_stack,
                                    &uncoalesced,
                                    &unlinked_call,
                                    &unoptimised_build,
                                    &unroll_ignored,
                                    &unroll_pressure,
                                    &unsupported_feature,
                                    &wide_index};
  return table;
}

const Check &find_check(std::string_view name) {
  Strings names;
  for (const Check *check : all_checks()) {
    if (check->name == lower_case(name)) return *check;
    names.emplace_back(check->name);
  }
  throw InputError("unknown check '{}'; {}", name, suggest(name, names));
}

Findings run_checks(const Case &kernel) {
  const bool optimised = kernel.unoptimising_option.empty();
  Findings all;
  const auto applies = [&](const Check &check) {
    return (optimised || !check.needs_optimised_code) &&
           (kernel.facts.code.has_operands() || !check.needs_operands);
  };
  for (const Check *check : all_checks())
    for (Finding &finding : applies(*check) ? check->run(kernel) : Findings{}) {
      finding.check = check->name;
      if (!kernel.facts.in_library || !kernel.facts.files.users({finding.place}).empty())
        all.push_back(std::move(finding));
    }
  all = tidied(std::move(all), kernel.facts.files);
  std::erase_if(all, [&](const Finding &finding) { return is_negligible(kernel, finding); });
  return all;
}

Findings told_once(const Findings &alike) {
  std::map<Location, double> lines;
  for (const Finding &one : alike) lines[{one.place.file, one.place.line}] += one.weight;
  if (lines.size() < many_lines) return alike;
  Finding whole = std::ranges::min(alike, {}, &Finding::place);
  whole.weight = 0;
  Strings places;
  for (const auto &[line, weight] : lines) {
    whole.weight += (1 - whole.weight) * std::min(1.0, weight);
    places.push_back(short_place_text(line));
  }
  whole.message += "; likewise at " + in_a_sentence({places.begin() + 1, places.end()});
  return {whole};
}

Findings tidied(Findings all, SourceFiles &files) {
  for (Finding &finding : all) {
    const std::string line = files.text_at(finding.place);
    finding.source = trim(line);
    // nvcc's line tables have no columns.
    finding.column = finding.place.column > 0 || finding.source.empty()
                         ? finding.place.column
                         : static_cast<int>(line.find(finding.source)) + 1;
    finding.place.column = 0;
  }
  std::erase_if(all, [&](const Finding &finding) { return is_silenced(finding, files); });
  const auto key = [](const Finding &one) { return std::tie(one.place, one.check); };
  std::ranges::stable_sort(all, [&](const Finding &a, const Finding &b) {
    return key(a) != key(b) ? key(a) < key(b)
                            : std::pair(a.severity, a.weight) > std::pair(b.severity, b.weight);
  });
  // The copies of an unrolled statement each cost their part.
  for (size_t first = 0, i = 1; i < all.size(); ++i)
    if (key(all[i]) != key(all[first]))
      first = i;
    else
      all[first].weight += (1 - all[first].weight) * all[i].weight;
  const auto repeats = std::ranges::unique(all, {}, key);
  all.erase(repeats.begin(), repeats.end());
  std::ranges::stable_sort(all, std::greater(),
                           [](const Finding &one) { return rank_of(one.severity, one.weight); });
  return all;
}

std::string in_a_sentence(const Strings &parts) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i)
    text += (i == 0 ? "" : i + 1 == parts.size() ? " and " : ", ") + parts[i];
  return text;
}

std::string quoted_list(Strings names) {
  for (std::string &name : names)
    if (!name.starts_with("the ")) name = fmt::format("`{}`", replaced(name, " or ", "` or `"));
  return in_a_sentence(names);
}

std::string quoted_subject(const Strings &names) {
  return quoted_list(names) + (names.size() > 1 ? " are" : " is");
}

bool has_special_twin(const KernelFacts &facts, const Routine &routine,
                      const std::function<bool(const Routine &)> &is_special) {
  return std::ranges::any_of(facts.outline, [&](const Routine &other) {
    return &other != &routine && other.at == routine.at && is_special(other);
  });
}

bool is_shuffle_tree(const Case &kernel, const StudiedLoop &loop) {
  const auto shuffles = [](const Operation &op) { return op.kind == Operation::exchange; };
  return loop.source->halves && kernel.count(loop.instructions, shuffles) > 0;
}

bool calls_trigonometry(const Statement &statement) {
  return std::ranges::any_of(statement.terms, [](const Term &term) {
    return !term.routine && !match("^(sin|cos|tan|sincos|[jy][01n])f?$", term.callee).empty();
  });
}

} // namespace spillway
