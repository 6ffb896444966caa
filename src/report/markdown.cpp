// GitHub's Markdown, short enough for a comment on a pull request.
#include "report/diff_text.h"
#include "report/kernel_text.h"
#include "report/report.h"

#include <llvm/ADT/StringExtras.h>

namespace spillway {
namespace {

/// A comment holds 65,536 characters, and a report has up to four parts that can grow.
constexpr size_t most_bytes_a_part = 15000;
constexpr size_t longest_name = 160;

/// A code span, within which nothing is markup, a mention or a link.
std::string code(const std::string &text) {
  std::string fence = "`";
  while (text.find(fence) != std::string::npos) fence += '`';
  const char *padding = fence.size() > 1 ? " " : "";
  return text.empty() ? "" : fence + padding + on_one_line(text) + padding + fence;
}

std::string escaped(std::string_view text) {
  std::string plain;
  for (const char c : on_one_line(std::string(text))) {
    if (llvm::StringRef("\\`*_[]<>&~$#@!").contains(c)) plain += '\\';
    plain += c;
  }
  return plain;
}

/// Messages quote source and names in backticks. All else in them is plain text.
std::string prose(const std::string &message) {
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::StringRef(message).split(parts, '`');
  // A backtick within a name leaves no telling what is quoted.
  if (parts.size() % 2 == 0 || message.find("``") != std::string::npos) return escaped(message);
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i)
    text += i % 2 == 0 ? escaped(parts[i]) : code(parts[i].str());
  return text;
}

std::string name_text(const std::string &name) { return code(shortened(name, longest_name)); }

std::string lead_text(const Location &place) {
  return place.line > 0 ? code(place_text(place)) + ": " : "";
}

std::string row_text(Strings cells) {
  for (std::string &cell : cells) cell = replaced(cell, "|", "\\|");
  return "| " + join(cells, " | ") + " |\n";
}

/// As many items as fit, and the count of the rest.
std::string fitted(const Strings &items) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) {
    if (text.size() + items[i].size() > most_bytes_a_part)
      return text + fmt::format("\nAnd {} more, which `--format text` lists.\n", items.size() - i);
    text += items[i];
  }
  return text;
}

/// The first `texts` columns hold text and the rest figures. One that is all empty is left out.
std::string table_text(std::vector<Strings> rows, size_t texts) {
  if (rows.size() == 1) return "";
  Strings rule(rows[0].size(), "--:");
  std::fill_n(rule.begin(), texts, "---");
  for (size_t column = rule.size(); column-- > 0;) {
    const auto is_filled = [&](const Strings &row) { return !row.at(column).empty(); };
    if (std::any_of(rows.begin() + 1, rows.end(), is_filled)) continue;
    for (Strings &row : rows) row.erase(row.begin() + column);
    rule.erase(rule.begin() + column);
  }
  Strings lines;
  for (const Strings &row : std::span(rows).subspan(1)) lines.push_back(row_text(row));
  return row_text(rows[0]) + row_text(rule) + fitted(lines);
}

std::string item_text(const Diagnostic &one) {
  const std::string more = one.others > 0 ? fmt::format(", and {} more", one.others) : "";
  std::string text =
      fmt::format("- **{}** {}{}{}\n", escaped(one.check), lead_text(one.place),
                  prose(shortened(one.message, 1000)),
                  one.kernel.empty() ? ""
                                     : fmt::format(", in {} for {}{}", name_text(one.kernel),
                                                   escaped(one.target), more));
  for (const std::string &detail : one.details) text += "  - " + prose(detail) + "\n";
  return text;
}

std::string failures_text(const Gate &gate) {
  Strings items;
  for (const Diagnostic &failure : gate.failures) items.push_back(item_text(failure));
  for (const Diagnostic &note : gate.notes) items.push_back(item_text(note));
  return fitted(items);
}

std::string folded(const std::string &title, const Strings &items) {
  return items.empty() ? ""
                       : fmt::format("<details><summary>{}</summary>\n\n{}\n</details>\n", title,
                                     fitted(items));
}

/// `all` starts with the failures of `gate` and ends with its notes, which have their own list.
Strings finding_items(Diagnostics all, const Gate &gate) {
  all.erase(all.begin(), all.begin() + std::ssize(gate.failures));
  all.resize(all.size() - gate.notes.size());
  Strings items;
  for (const Diagnostic &one : all) items.push_back(item_text(one));
  return items;
}

std::string figure_text(const FigureChange &figure) {
  if (!figure.before || !figure.after || figure.before == figure.after) {
    const int value = figure.after ? *figure.after : *figure.before;
    return value == 0 ? "" : std::to_string(value);
  }
  return fmt::format("{} → **{}**", *figure.before, *figure.after);
}

Strings figures_row(const KernelChange &change, const char *status) {
  const Explanation &one = change.latest();
  Strings row{(change.is_renamed() ? name_text(change.before->kernel.name) + " → " : "") +
                  name_text(one.kernel.name),
              one.origin.empty() ? "" : name_text(one.origin), escaped(one.target.name), status};
  for (const FigureChange &figure : figures_of(change)) row.push_back(figure_text(figure));
  return row;
}

std::string figures_table(std::vector<Strings> rows) {
  rows.insert(rows.begin(), {"Kernel", "In", "Target", "Status", "Waves", "SIMD", "Registers",
                             "Scalar", "Spills (B)", "Stack (B)", "Shared (B)", "Instructions"});
  return table_text(std::move(rows), 4);
}

std::string causes_text(const KernelChange &change) {
  const Explanation &one = change.latest();
  std::string text =
      fmt::format("- {} for {}\n", name_text(one.kernel.name), escaped(one.target.name));
  for (const Cause &cause : change.causes)
    text += "  - " + lead_text(cause.place) + prose(cause.text) + "\n";
  for (const std::string &note : change.notes) text += "  - note: " + prose(note) + "\n";
  return text;
}

std::string page_text(Strings parts) {
  std::erase(parts, "");
  return join(parts, "\n");
}

std::string title_text(const Gate &gate, const std::string &tally) {
  return fmt::format("### Spillway {}: {}\n", gate.passed() ? "passed" : "failed", tally);
}

} // namespace

std::string to_markdown(const DiffReport &report) {
  std::vector<Strings> rows;
  Strings causes;
  for (const std::string &note : report.notes)
    causes.push_back("- note: " + prose(shortened(note, 1000)) + "\n");
  for (const KernelChange &change : report.kernels) {
    if (change.status == KernelChange::unchanged && !change.is_renamed()) continue;
    rows.push_back(figures_row(change, status_names.at(change.status)));
    if (!change.causes.empty() || !change.notes.empty()) causes.push_back(causes_text(change));
  }
  const Strings findings = finding_items(diagnostics_of(report), report.gate);
  return page_text({title_text(report.gate, report.tally()), failures_text(report.gate),
                    figures_table(rows), folded("What changed", causes),
                    folded(count_of(findings.size(), "new finding"), findings)});
}

std::string to_markdown(const ExplainReport &report) {
  std::vector<Strings> rows;
  for (const Explanation *one : ranked(report.kernels))
    rows.push_back(figures_row({.after = *one}, ""));
  Strings skipped;
  for (const LeftOut &part : report.skipped)
    skipped.push_back("- " + prose(shortened(part.text(), 1000)) + "\n");
  const Gate gate = report.gate.value_or(Gate{});
  const Strings findings = finding_items(diagnostics_of(report), gate);
  return page_text({report.gate ? title_text(gate, budgets_tally(gate))
                                : "### Spillway: " + count_of(rows.size(), "kernel") + "\n",
                    failures_text(gate), figures_table(rows), folded("Left out", skipped),
                    folded(count_of(findings.size(), "finding"), findings)});
}

} // namespace spillway
