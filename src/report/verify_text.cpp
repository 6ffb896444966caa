#include "machine/symbol.h"
#include "report/verify_report.h"

#include <fmt/format.h>

#include <cmath>

namespace spillway {
namespace {

constexpr size_t kernels_shown = 8;

/// A reason may quote what the program printed.
std::string printable(std::string_view text) {
  Strings lines;
  for (std::string_view line : lines_of(text)) lines.push_back(on_one_line(std::string(line)));
  return join(lines, "\n");
}

std::string headline(const Verification &verification, const Style &style) {
  const char *name = Verification::verdict_names.at(verification.verdict);
  const std::string results = !verification.results_match() ? ""
                              : verification.is_bitwise()
                                  ? "; what was compared is equal, bit for bit"
                                  : "; what was compared differs only as allowed";
  return fmt::format("{}: {}{}\n", verification.passes() ? style.good(name) : style.bad(name),
                     printable(verification.reason), results);
}

std::string mismatch_text(const Mismatch &mismatch) {
  std::vector<Strings> rows;
  if (!mismatch.copied_at.empty())
    rows.push_back({"copied at", describe_lines(mismatch.copied_at)});
  if (mismatch.compared > 1)
    rows.push_back({"differing", fmt::format("{} of {}", mismatch.differing, mismatch.compared)});
  if (mismatch.differing > 0 && std::isfinite(mismatch.largest_error))
    rows.push_back({"largest error", fmt::format("{:.1e}", mismatch.largest_error)});
  return table(rows, "<<", "  ");
}

std::string speeds_text(const Verification &verification, const Style &style) {
  const Speeds &speeds = *verification.speeds;
  std::vector<Strings> rows{{fmt::format("{} runs each", speeds.pairs), "original", "patched",
                             "speed-up", "95% interval"}};
  for (std::string &title : rows[0]) title = style.dim(title);
  for (const auto &[name, speedup] : {std::pair{"wall clock", speeds.wall},
                                      {"without the driver's start", speeds.run},
                                      {"kernels and copies", speeds.device},
                                      {"kernels", speeds.kernels}})
    rows.push_back({name, duration_text(speedup.original_us), duration_text(speedup.patched_us),
                    fmt::format("{:.2f}x", speedup.value),
                    fmt::format("{:.2f} to {:.2f}", speedup.lowest, speedup.highest)});
  for (size_t shown = 0; const VerifiedKernel &kernel : verification.kernels) {
    const auto time = [&](size_t side) {
      return kernel.launches.at(side) > 0 ? duration_text(kernel.microseconds.at(side)) : "-";
    };
    if (shown++ < kernels_shown)
      rows.push_back({"  " + shortened(kernel.name, 48), time(0), time(1), "", ""});
  }
  return table(rows, "<>>><", "  ");
}

std::string outcome_text(const InputResult &input, const Style &style) {
  switch (input.outcome) {
  case InputResult::bitwise: return "bit for bit";
  case InputResult::clean: return "no error";
  case InputResult::tolerance:
    return input.largest_error > 0 ? fmt::format("largest error {:.1e}", input.largest_error)
                                   : "the same values, in another order";
  case InputResult::left_out: return style.warning("left out: ") + on_one_line(input.reason);
  default: return style.bad(InputResult::outcome_names.at(input.outcome));
  }
}

std::string details(const Verification &verification, const Style &style) {
  std::vector<Strings> rows;
  if (!verification.build.empty())
    rows.push_back(
        {"build", on_one_line(verification.build) +
                      (verification.cached_build ? " (the original's is from the cache)" : "")});
  for (const auto &[file, shown] : verification.evidence)
    rows.push_back({"patched", fmt::format("{}: {}", display_path(file), shown)});
  if (std::ranges::any_of(verification.inputs, &InputResult::variation))
    rows.push_back({"seed", fmt::format("{0}; --seed {0} varies the data in the same way",
                                        verification.seed)});
  for (const std::string &note : verification.notes) rows.push_back({style.warning("note"), note});
  return table(rows, "<<", "  ");
}

/// The verdict, and where the results differ.
std::string opening(const Verification &verification, const Style &style) {
  std::string text = headline(verification, style);
  for (const InputResult &input : verification.inputs)
    if (input.mismatch && input.outcome == InputResult::wrong)
      text += mismatch_text(*input.mismatch);
  return text;
}

} // namespace

std::string to_brief_text(const Verification &verification, const Style &style) {
  Strings parts{first_lines(opening(verification, style), 16)};
  if (verification.speeds) parts.push_back(speeds_text(verification, style));
  std::vector<Strings> rows;
  size_t passed = 0;
  for (const InputResult &input : verification.inputs)
    if (input.fails() || input.outcome == InputResult::left_out)
      rows.push_back({on_one_line(describe_input(verification.program.at(0), input)),
                      outcome_text(input, style)});
    else
      ++passed;
  std::string inputs = fmt::format("  {} passed\n", count_of(passed, "comparison"));
  inputs += first_lines(table(rows, "<<", "  "), 12);
  for (const std::string &note : verification.notes)
    inputs += fmt::format("  {} {}\n", style.warning("note:"), note);
  parts.push_back(inputs);
  return join(parts, "\n");
}

std::string to_text(const Verification &verification, const Style &style) {
  Strings parts{opening(verification, style)};
  std::vector<Strings> inputs;
  for (const InputResult &input : verification.inputs) {
    inputs.push_back({on_one_line(describe_input(verification.program.at(0), input)),
                      outcome_text(input, style)});
  }
  if (verification.speeds) parts.push_back(speeds_text(verification, style));
  parts.push_back(table(inputs, "<<", "  "));
  parts.push_back(details(verification, style));
  std::erase(parts, "");
  return join(parts, "\n");
}

} // namespace spillway
