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
  const bool has_copies = verification.verdict == Verification::faster &&
                          verification.reason.starts_with("kernels and copies");
  return fmt::format(
      "{}: {}{}{}\n", verification.passes() ? style.good(name) : style.bad(name),
      printable(verification.reason),
      has_copies ? fmt::format(", and the kernels alone {:.2f}", verification.speeds->kernels.value)
                 : "",
      results);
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

/// A kernel whose parameters the patch changes has one row.
std::vector<VerifiedKernel> joined_by_name(const std::vector<VerifiedKernel> &kernels) {
  std::vector<VerifiedKernel> joined;
  for (const VerifiedKernel &kernel : kernels) {
    const auto twin = std::ranges::find_if(joined, [&](const VerifiedKernel &other) {
      return other.name == kernel.name && other.launches[1] == 0 && kernel.launches[0] == 0;
    });
    if (twin == joined.end()) {
      joined.push_back(kernel);
      continue;
    }
    twin->launches[1] = kernel.launches[1];
    twin->microseconds[1] = kernel.microseconds[1];
  }
  return joined;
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
  for (size_t shown = 0; const VerifiedKernel &kernel : joined_by_name(verification.kernels)) {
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

/// Without the program's name, and without its arguments if they are the first ones.
std::string short_name(const InputResult &input, const Verification &verification) {
  Strings words;
  if (input.arguments != verification.inputs.front().arguments)
    words.push_back(fmt::format("--also '{}'", join(input.arguments, " ")));
  if (input.variation != DataVariation::none)
    words.emplace_back(DataVariation::names.at(input.variation));
  if (!input.tool.empty()) words.push_back(input.tool);
  return words.empty() ? "its own data" : join(words, " ");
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
  std::vector<std::pair<std::string, Strings>> by_outcome;
  double largest_error = 0;
  for (const InputResult &input : verification.inputs) {
    const bool passed = !input.fails() && input.outcome != InputResult::left_out;
    const std::string outcome = passed ? "passed" : outcome_text(input, style);
    auto alike = std::ranges::find(by_outcome, outcome, [](const auto &one) { return one.first; });
    if (alike == by_outcome.end()) alike = by_outcome.insert(alike, {outcome, {}});
    alike->second.push_back(short_name(input, verification));
    if (passed) largest_error = std::max(largest_error, input.largest_error);
  }
  std::string inputs;
  for (const auto &[outcome, names] : by_outcome)
    inputs += fmt::format("  {} ({})\n", outcome, on_one_line(join(names, "; ")));
  inputs = first_lines(inputs, 12);
  if (largest_error > 0) inputs += fmt::format("  largest error {:.1e}\n", largest_error);
  for (const std::string &note : verification.notes)
    inputs += fmt::format("  {} {}\n", style.warning("note:"), note);
  parts.push_back(inputs);
  return join(parts, "\n");
}

std::string to_text(const Verification &verification, const Style &style) {
  Strings parts{opening(verification, style)};
  std::vector<Strings> inputs;
  inputs.reserve(verification.inputs.size());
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
