// Each result in each of its formats. These only render: every figure is in the structs.
#pragma once

#include "diff/diff.h"
#include "profile/profiling.h"
#include "report/fit_report.h"
#include "report/summaries.h"
#include "report/text_layout.h"
#include "report/timeline_report.h"
#include "report/verify_report.h"
#include "tune/tune.h"
#include "tune/whole_program.h"
#include "verify/user_check.h"

namespace spillway {

std::string to_text(const ExplainReport &report, const Style &style);
/// Markdown: docs/checks.md is the page of all checks.
std::string to_text(const CheckPages &pages, const Style &style);
std::string to_text(const DiffReport &report, const Style &style);
std::string to_text(const RecordSummary &summary, const Style &style);
std::string to_text(const Checkup &checkup, const Style &style);
std::string to_text(const ProfileResult &result, const Style &style);

std::string to_text(const FitReport &report, const Style &style);
/// The kernels that miss their budgets, as a compiler would tell it.
std::string failures_text(const FitResult &result);
/// What `cc` chose for each kernel that it had to search for.
std::string choices_text(const FitResult &result);
/// The patch of `cc`'s edits, after a few lines on what it relies on and where it applies.
std::string patch_of_build(const FitResult &result);

struct TuneReport {
  TuneResult result;
  fs::path patch_file; ///< where the patch was written, if anywhere
  bool applied = false;
  ProgramCheck program;
  std::optional<UserCheck> check;
  std::optional<Verification> from; ///< of the patch that the search started from, by itself

  /// A slower patch may yet be tuned into a faster one.
  bool starts_badly() const {
    return from && from->blames_patch && from->verdict != Verification::slower;
  }
  bool is_rejected() const {
    return (check && check->outcome != UserCheck::passed) || starts_badly() ||
           (from && program.verification && program.verification->blames_patch);
  }
};
std::string to_text(const TuneReport &report, const Style &style);

/// What a reader with little room needs first. A report that has no such form is cut short.
std::string to_brief_text(const ExplainReport &report, const Style &style);
std::string to_brief_text(const ProfileResult &result, const Style &style);
std::string to_brief_text(const TuneReport &report, const Style &style);

std::string to_t4_text(const TuneResult &result);

std::string to_json_text(const ExplainReport &report);
std::string to_json_text(const CheckPages &pages);
std::string to_json_text(const FitReport &report);
std::string to_json_text(const RecordSummary &summary);
std::string to_json_text(const ProfileResult &result);
std::string to_json_text(const Checkup &checkup);
std::string to_json_text(const TuneReport &report);
std::string to_json_text(const DiffReport &report);

std::string to_html(const ExplainReport &report);
std::string to_html(const DiffReport &report);
std::string to_html(const FitReport &report);
std::string to_html(const ProfileResult &result);
std::string to_html(const TuneReport &report);

std::string to_markdown(const ExplainReport &report);
std::string to_markdown(const DiffReport &report);

/// For SARIF and for editors. A gate's failures come first.
Diagnostics diagnostics_of(const ExplainReport &report);
Diagnostics diagnostics_of(const DiffReport &report);
Diagnostics diagnostics_of(const ProfileResult &result);
Diagnostics diagnostics_of(const FitReport &report);

/// What a check looks for, in one line.
std::string_view summary_of(std::string_view check);

/// What holds alike for several instantiations or targets is said once.
Diagnostics merged(const Diagnostics &all);

/// `file:line:column: warning: ...`, as compilers print it.
std::string to_gcc_text(const Diagnostics &all);
std::string to_sarif_text(const Diagnostics &all, std::string_view version);

} // namespace spillway
