#include "machine/symbol.h"
#include "report/report.h"

namespace spillway {
namespace {

constexpr Rule divergent_branch{"divergent-branch", "The lanes of a wave part at a branch"};

std::string gcc_place(const Location &place) {
  if (place.line == 0) return place.file.empty() ? "spillway" : shown_path(place.file);
  return fmt::format("{}:{}:{}", shown_path(place.file), place.line, std::max(place.column, 1));
}

Diagnostic diagnostic_in(const Explanation &one, const Finding &finding, const std::string &input) {
  return diagnostic_of(finding, one.kernel.name, one.target.name,
                       one.origin.empty() ? input : one.origin);
}

/// Each kernel that fails a gate is named, so only the findings are merged.
Diagnostics after_failures(const Gate &gate, const Diagnostics &findings) {
  Diagnostics all = gate.failures;
  append(all, merged(findings));
  append(all, gate.notes);
  return all;
}

} // namespace

std::string_view summary_of(std::string_view check) {
  for (const Rule &rule :
       {lost_occupancy, new_spills, new_stack, over_budget, unused_budget, unread_input,
        missing_target, assumed_block, nothing_checked, costly_fit, divergent_branch})
    if (rule.name == check) return rule.summary;
  for (const Check *known : all_checks())
    if (known->name == check) return known->summary;
  return check; // of a report that a later release saved
}

// The instantiations of a template differ in their figures, so within a target the line decides.
Diagnostics merged(const Diagnostics &all) {
  Diagnostics sorted = all;
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const Diagnostic &one) { return rank_of(one.severity, one.weight); });
  Diagnostics kept;
  std::map<std::tuple<Location, std::string, std::string, Strings>, size_t> by_words;
  std::map<std::tuple<std::string, int, std::string, std::string>, size_t> by_line;
  for (const Diagnostic &one : sorted) {
    size_t number =
        by_words.try_emplace({one.place, one.check, one.message, one.details}, kept.size())
            .first->second;
    if (one.place.line > 0)
      number = by_line.try_emplace({one.place.file, one.place.line, one.check, one.target}, number)
                   .first->second;
    by_words[{one.place, one.check, one.message, one.details}] = number;
    if (number == kept.size())
      kept.push_back(one);
    else
      ++kept[number].others;
  }
  return kept;
}

std::string to_gcc_text(const Diagnostics &all) {
  std::string text;
  for (const Diagnostic &one : all) {
    const std::string place = gcc_place(one.place);
    text += on_one_line(fmt::format("{}: {}: {} [{}]", place, severity_names.at(one.severity),
                                    one.headline(), one.check)) +
            "\n";
    for (const std::string &detail : one.details)
      text += on_one_line(fmt::format("{}: note: {}", place, detail)) + "\n";
  }
  return text;
}

Diagnostics diagnostics_of(const ExplainReport &report) {
  Diagnostics all;
  for (const Explanation &one : report.kernels)
    for (const Finding &finding : one.findings)
      all.push_back(diagnostic_in(one, finding, report.input));
  return after_failures(report.gate.value_or(Gate{}), all);
}

Diagnostics diagnostics_of(const DiffReport &report) {
  Diagnostics all;
  for (const KernelChange &change : report.kernels)
    for (const Finding &finding : change.new_findings)
      all.push_back(diagnostic_in(change.latest(), finding, report.new_input));
  return after_failures(report.gate, all);
}

Diagnostics diagnostics_of(const ProfileResult &result) {
  Diagnostics all;
  for (const Profile &profile : result.kernels)
    for (const Finding &finding : profile.findings)
      all.push_back(diagnostic_of(finding, profile.name, profile.target.name, ""));
  return merged(all);
}

} // namespace spillway
