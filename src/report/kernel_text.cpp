#include "report/kernel_text.h"

#include "analysis/slow_compile.h"

#include <cstring>

namespace spillway {
namespace {

/// "line 8" within the file that the reader is looking at.
std::string line_text(const Location &place, const std::string &home) {
  if (place.line == 0) return "";
  return place.file == home ? fmt::format("line {}", place.line) : short_place_text(place);
}

std::string next_text(const Explanation &one, const Words &words) {
  const NextStep &next = *one.occupancy.next;
  const Usage now = one.kernel.usage(0, one.launch.dynamic_shared_bytes);
  Strings needs;
  const auto add = [&](const std::optional<int> &allowed, int used, const std::string &what) {
    if (allowed) needs.push_back(fmt::format("{} {} ({} fewer)", *allowed, what, used - *allowed));
  };
  add(next.registers, now.registers, words.registers);
  add(next.scalar_registers, now.scalar_registers, "SGPRs");
  add(next.shared_bytes, now.shared_bytes, fmt::format("B of {}", words.shared));
  add(next.barriers, now.barriers, "barriers");
  if (next.block_threads) needs.push_back(fmt::format("blocks of {} threads", *next.block_threads));
  return fmt::format("{} would give {} {}", join(needs, " and "), next.waves, words.waves);
}

std::string block_text(const AssumedLaunch &launch) {
  constexpr std::array origins{"from --block", "as the kernel requires", "from its launch site",
                               "from its launch bounds", "assumed; pass --block"};
  return fmt::format("{} threads ({})", describe(launch.block), origins.at(launch.origin));
}

std::string headline(const Explanation &one, const Words &words, const Style &style) {
  const Resources &resources = one.kernel.resources;
  const Occupancy &occupancy = one.occupancy;
  const std::string waves =
      fmt::format("{} of {} {}", occupancy.waves, occupancy.max_waves, words.waves);
  const int width = simd_width_of(one.target, one.kernel);
  if (awaits_linking(one))
    return fmt::format("{}  {}  {}: at least {} {}, at most {}\n", style.bold(one.kernel.name),
                       one.target.name, style.warning("not linked yet"), resources.registers,
                       words.registers, waves);
  Strings stack;
  if (resources.spill_bytes > 0)
    stack.push_back(fmt::format("{} B of spills", resources.spill_bytes));
  if (one.kernel.unbounded_stack) stack.emplace_back("an unbounded stack");
  return fmt::format("{}  {}  {}{} {}, {}, {}{}\n", style.bold(one.kernel.name), one.target.name,
                     width > 0 ? fmt::format("SIMD{}, ", width) : "", resources.registers,
                     words.registers, stack.empty() ? "no spills" : style.bad(join(stack, ", ")),
                     occupancy.limiter == Limiter::none ? style.good(waves) : style.warning(waves),
                     occupancy.limiter == Limiter::none
                         ? ""
                         : fmt::format(" (limited by {})", limiter_text(occupancy.limiter, words)));
}

std::string stack_text(const Explanation &one) {
  const Resources &resources = one.kernel.resources;
  if (one.kernel.unbounded_stack)
    return resources.stack_bytes > 0
               ? fmt::format("unbounded; at least {} B", resources.stack_bytes)
               : "unbounded";
  if (awaits_linking(one))
    return fmt::format(
        "not known until it is linked{}",
        resources.stack_bytes > 0 ? fmt::format("; at least {} B", resources.stack_bytes) : "");
  return fmt::format("{} B{}", resources.stack_bytes,
                     resources.stack_bytes > 0
                         ? fmt::format(", of which {} B hold spills", resources.spill_bytes)
                         : "");
}

std::string instructions_text(const Explanation &one) {
  int called = 0;
  for (const Callee &callee : one.kernel.callees) called += callee.instructions;
  const Strings unlinked = one.kernel.unlinked_calls();
  return fmt::format(
      "{}{}{}", one.kernel.instructions,
      called > 0 ? fmt::format(", of which {} are in functions that it calls", called) : "",
      unlinked.empty() ? "" : ", without those of " + quoted_list(unlinked));
}

std::string figures(const Explanation &one, const Words &words) {
  const Resources &resources = one.kernel.resources;
  const int dynamic = one.launch.dynamic_shared_bytes;
  std::vector<Strings> rows{
      {words.registers,
       fmt::format("{}{}", awaits_linking(one) ? "at least " : "", resources.registers)}};
  if (*words.scalar_registers != '\0')
    rows.push_back({words.scalar_registers, std::to_string(resources.scalar_registers)});
  rows.push_back(
      {words.shared, fmt::format("{} B{}", resources.shared_bytes,
                                 dynamic > 0 ? fmt::format(", and {} B at launch", dynamic) : "")});
  rows.push_back({"stack", stack_text(one)});
  rows.push_back({"instructions", instructions_text(one)});
  if (const Packing &packing = one.kernel.packing; packing.bundles > 0)
    rows.push_back(
        {"packing", fmt::format("{:.2f} of {} operations a bundle: {} in {}",
                                packing.ops_per_bundle(), one.target.architecture.bundle_slots,
                                packing.operations, count_of(packing.bundles, "bundle"))});
  rows.push_back({"block", block_text(one.launch)});
  rows.push_back(
      {"occupancy",
       one.occupancy.waves == 0
           ? "none: a block this large does not fit, and its launch fails"
           : fmt::format("{}{} of {} {} {}", awaits_linking(one) ? "at most " : "",
                         one.occupancy.waves, one.occupancy.max_waves, words.waves, words.where)});
  if (one.occupancy.next) rows.push_back({"next step", next_text(one, words)});
  if (const auto &cost = one.compile_cost) {
    const LoopReport *loop = loop_behind_size(one);
    rows.push_back(
        {"build",
         fmt::format(
             "{} and {} in the {}{}", duration_text(1e6 * cost->seconds),
             bytes_text(cost->peak_bytes), cost->name,
             loop == nullptr
                 ? ""
                 : fmt::format("; the loop at {}, unrolled {} times, makes {} of its instructions",
                               place_text(loop->place), *loop->copies, loop->all_instructions))});
  }
  if (!one.origin.empty()) rows.push_back({"from", one.origin});
  return table(rows, "<<", "  ");
}

void add_holders(std::vector<Strings> &rows, const std::vector<Holder> &holders, size_t most,
                 const std::string &home, const Style &style) {
  int rest = 0;
  for (size_t i = 0; i < holders.size(); ++i) {
    const Holder &holder = holders[i];
    if (i >= most && holders.size() > most + 1) {
      rest += holder.registers;
      continue;
    }
    Strings remarks;
    if (holder.next_use.line > 0)
      remarks.push_back("next used on " + line_text(holder.next_use, home));
    if (holder.cheap > 0)
      remarks.push_back(style.good(holder.cheap == holder.registers
                                       ? "cheap to recompute"
                                       : fmt::format("{} cheap to recompute", holder.cheap)));
    rows.push_back({"  " + shortened(holder.name.text, 44), line_text(holder.name.made, home),
                    value_kind_names.at(static_cast<size_t>(holder.kind)),
                    std::to_string(holder.registers), join(remarks, "; ")});
  }
  if (rest > 0)
    rows.push_back({fmt::format("  {} more", holders.size() - most), "", "", std::to_string(rest),
                    style.dim("--at and JSON list all")});
}

std::string gap_text(const Explanation &one, const Words &words) {
  const RegisterGap &gap = one.registers->gap;
  Strings parts;
  if (gap.in_library_calls > 0)
    parts.push_back(fmt::format("{} live only in routines that it calls", gap.in_library_calls));
  if (gap.scattered > 0)
    parts.push_back(fmt::format("{} used, but never all at once", gap.scattered));
  if (gap.unused > 0) parts.push_back(fmt::format("{} never used", gap.unused));
  if (parts.empty()) return "";
  const int waves = one.registers->waves_without_gap;
  return fmt::format("    {} more are allocated: {}{}\n",
                     gap.in_library_calls + gap.scattered + gap.unused, join(parts, "; "),
                     waves > one.occupancy.waves
                         ? fmt::format(". Packed tight, it would run {} {}", waves, words.waves)
                         : "");
}

std::string became_text(const LoopReport &loop) {
  if (loop.fate == LoopReport::removed) return loop.all_instructions == 0 ? "no code" : "no loop";
  if (loop.fate == LoopReport::fully_unrolled)
    return fmt::format("all{} {}", loop.copies_are_a_limit ? ", up to" : "", *loop.copies);
  if (!loop.copies) return "a loop";
  return loop.copies_by_assembler == 1
             ? std::to_string(*loop.copies)
             : fmt::format("{} ({}, then {} in ptxas)", *loop.copies,
                           *loop.copies / loop.copies_by_assembler, loop.copies_by_assembler);
}

std::string per_trip_text(const LoopReport &loop) {
  return loop.instructions == 0 ? "" : fmt::format("{:.1f}", loop.instructions_per_trip());
}

std::string bundles_text(const LoopReport &loop) {
  return loop.packing.bundles == 0
             ? ""
             : fmt::format("{:.1f}", static_cast<double>(loop.packing.bundles) /
                                         std::max(1, loop.copies.value_or(1)));
}

std::string packing_text(const Packing &packing) {
  return packing.bundles == 0 ? "" : fmt::format("{:.2f}", packing.ops_per_bundle());
}

std::string loops_text(const Explanation &one, const Words &words, const Style &style) {
  if (one.loops.empty()) return "";
  const bool whole = std::ranges::any_of(one.loops, [](const LoopReport &loop) {
    return loop.fate == LoopReport::kept && !loop.copies;
  });
  std::vector<Strings> rows{{style.bold("loops"), "asked", "unrolled",
                             whole ? "instructions" : "instructions a trip", "bundles a trip",
                             "operations a bundle", words.registers}};
  for (const LoopReport &loop : one.loops) {
    const std::array<std::string, 3> requests{"-", "all", std::to_string(loop.request.count)};
    rows.push_back(
        {"  " + place_text(loop.place), requests.at(loop.request.kind), became_text(loop),
         whole && loop.instructions > 0 ? std::to_string(loop.instructions) : per_trip_text(loop),
         bundles_text(loop), packing_text(loop.packing),
         loop.registers == 0 ? "" : std::to_string(loop.registers)});
  }
  return "\n" + table_of_filled_columns(rows, "<<<>>>>", "  ");
}

std::string unrolling_text(const UnrollComparison &comparison, const Words &words,
                           const Style &style) {
  std::vector<Strings> rows{{"asked", "unrolled", "instructions a trip", "bundles a trip",
                             "operations a bundle", "in the kernel", words.registers, "spills",
                             "stack", words.waves, ""}};
  for (const UnrollTrial &trial : comparison.trials) {
    const Resources &used = trial.kernel.resources;
    rows.push_back({std::to_string(trial.factor), became_text(trial.loop),
                    per_trip_text(trial.loop), bundles_text(trial.loop),
                    packing_text(trial.loop.packing), packing_text(trial.kernel.packing),
                    std::to_string(used.registers), bytes_text(used.spill_bytes),
                    bytes_text(used.stack_bytes), std::to_string(trial.waves),
                    trial.factor == comparison.recommended ? style.good("recommended") : ""});
  }
  return fmt::format("\n  {}\n{}    {} is {}. That is an estimate; `spillway tune` times them.\n",
                     style.bold("unrolling " + place_text(comparison.trials.at(0).loop.place)),
                     table_of_filled_columns(rows, "><>>>>>>>><", "    "), comparison.recommended,
                     comparison.reason);
}

std::string listing(const Explanation &one, const Words &words, const Style &style) {
  if (one.listing.empty()) return "";
  std::string text = !one.registers ? "\n  Each instruction has its offset.\n"
                                    : fmt::format("\n  Each instruction has its offset, then the "
                                                  "{} and the scalar registers that are live.\n",
                                                  words.registers);
  for (const ListedLine &line : one.listing) {
    int most = 0;
    for (const ListedInstruction &instruction : line.machine)
      most = std::max(most, instruction.live.value_or(Pressure{}).registers);
    text += fmt::format("\n  {}  {}{}\n", style.bold(place_text(line.location)), trim(line.text),
                        most == 0 ? "" : style.dim(fmt::format("  [{} live]", most)));
    for (const std::string &statement : line.ir)
      text += fmt::format("    {}\n",
                          style.dim(fmt::format("{:<4}                {}", words.ir, statement)));
    for (const ListedInstruction &instruction : line.machine)
      text += fmt::format("    {:<4} {:>5x} {:7}  {}\n", words.machine, instruction.offset,
                          instruction.live ? fmt::format("{:>3} {:>3}", instruction.live->registers,
                                                         instruction.live->scalar_registers)
                                           : "",
                          style.code(instruction.text));
  }
  return text;
}

/// Each is told once, in the kernel where it costs most.
std::string findings_text(const Explanation &one, const FoldedFindings &folded,
                          const Style &style) {
  std::string text;
  Strings repeats;
  for (const Finding &finding : one.findings) {
    const auto told = folded.find(&finding);
    if (told == folded.end()) {
      repeats.push_back(fmt::format("{} at {}", finding.check, short_place_text(finding.place)));
      continue;
    }
    text += finding_text(finding, style);
    if (const size_t others = told->second - 1; others > 0)
      text += fmt::format("    also in {}\n", count_of(others, "other kernel"));
  }
  return repeats.empty() ? text
                         : text + fmt::format("\n  {} {}\n", style.dim("as in another kernel:"),
                                              join(repeats, ", "));
}

} // namespace

std::string finding_text(const Finding &finding, const Style &style) {
  const std::string name = fmt::format("{}:", severity_names.at(finding.severity));
  return fmt::format("\n  {}{} {} [{}]\n{}    cost: {}\n    help: {}\n",
                     finding.place.line > 0 ? style.bold(place_text(finding.place) + ":") + " "
                                            : "",
                     finding.severity == Finding::error     ? style.bad(name)
                     : finding.severity == Finding::warning ? style.warning(name)
                                                            : name,
                     finding.message, finding.check,
                     finding.source.empty()
                         ? ""
                         : fmt::format("    | {}\n", style.code(shortened(finding.source, 120))),
                     finding.cost, finding.help);
}

std::string table_of_filled_columns(std::vector<Strings> rows, std::string alignment,
                                    std::string_view indent) {
  for (size_t column = alignment.size(); column-- > 0;) {
    const auto is_filled = [&](const Strings &row) { return !row.at(column).empty(); };
    if (std::any_of(rows.begin() + 1, rows.end(), is_filled)) continue;
    for (Strings &row : rows) row.erase(row.begin() + column);
    alignment.erase(column, 1);
  }
  return table(rows, alignment, indent);
}

std::string snapshot_text(const Snapshot &snapshot, std::string_view title, bool in_full,
                          const Words &words, const Style &style) {
  constexpr size_t most_at_peak = 12;
  const std::string where = snapshot.place.line > 0 ? place_text(snapshot.place)
                                                    : fmt::format("offset {:#x}", snapshot.offset);
  std::vector<Strings> rows;
  add_holders(rows, snapshot.holders, in_full ? snapshot.holders.size() : most_at_peak,
              snapshot.place.file, style);
  if (in_full && !snapshot.scalar_holders.empty()) {
    rows.push_back({"in scalar registers"});
    add_holders(rows, snapshot.scalar_holders, snapshot.scalar_holders.size(), snapshot.place.file,
                style);
  }
  return fmt::format("\n  {}: {} live, and {} scalar\n",
                     style.bold(fmt::format("{} {}", title, where)),
                     count_of(snapshot.live.registers,
                              std::string_view(words.registers, std::strlen(words.registers) - 1)),
                     snapshot.live.scalar_registers) +
         table(rows, "<<<><", "  ");
}

std::string kernel_text(const Explanation &one, const FoldedFindings &folded, const Style &style) {
  const Words words = words_for(one.target);
  std::string text = headline(one, words, style) + figures(one, words);
  for (const std::string &note : one.notes)
    text += fmt::format("  {} {}\n", style.warning("note:"), note);
  if (one.registers)
    text += snapshot_text(one.registers->peak, "at the peak,", false, words, style) +
            gap_text(one, words);
  if (one.registers && one.registers->at)
    text += snapshot_text(*one.registers->at, "at", true, words, style);
  text += loops_text(one, words, style);
  if (one.unrolling) text += unrolling_text(*one.unrolling, words, style);
  return text + findings_text(one, folded, style) + listing(one, words, style);
}

} // namespace spillway
