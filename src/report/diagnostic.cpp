#include "machine/symbol.h"
#include "report/report.h"

namespace spillway {
namespace {

constexpr Rule divergent_branch{"divergent-branch", "The lanes of a wave part at a branch"};

std::string gcc_place(const Location &place) {
  if (place.line == 0) return place.file.empty() ? "spillway" : shown_path(place.file);
  return fmt::format("{}:{}:{}", shown_path(place.file), place.line, std::max(place.column, 1));
}

void add_findings(Diagnostics &all, const std::vector<Finding> &findings, const Explanation &one,
                  const std::string &input) {
  for (const Finding &finding : findings)
    all.push_back(diagnostic_of(finding, one.kernel.name, one.target.name,
                                one.origin.empty() ? input : one.origin));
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
        missing_target, assumed_block, nothing_checked, divergent_branch})
    if (rule.name == check) return rule.summary;
  for (const Check *known : all_checks())
    if (known->name == check) return known->summary;
  return check; // of a report that a later release saved
}

Diagnostics merged(const Diagnostics &all) {
  Diagnostics kept;
  std::map<std::tuple<Location, std::string, Finding::Severity, std::string, Strings>, size_t> seen;
  for (const Diagnostic &one : all) {
    const auto [entry, is_new] = seen.try_emplace(
        {one.place, one.check, one.severity, one.message, one.details}, kept.size());
    if (is_new)
      kept.push_back(one);
    else
      ++kept[entry->second].others;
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
  for (const Explanation &one : report.kernels) add_findings(all, one.findings, one, report.input);
  return after_failures(report.gate.value_or(Gate{}), all);
}

Diagnostics diagnostics_of(const DiffReport &report) {
  Diagnostics all;
  for (const KernelChange &change : report.kernels)
    add_findings(all, change.new_findings, change.latest(), report.new_input);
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
