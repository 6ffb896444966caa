// A machine loop belongs to the source loop whose test it ends in. How many copies of the body it
// holds is the front end's factor, from its remarks, times how often ptxas repeated each statement.
#include "analysis/loops.h"

#include "machine/r600.h"
#include "machine/symbol.h"

#include <llvm/ADT/STLExtras.h>

#include <numeric>
#include <set>

namespace spillway {
namespace {

std::vector<int> instructions_of(const KernelFacts &facts, const MachineLoop &loop, bool own_only) {
  std::vector<int> all;
  for (int block : loop.blocks)
    if (!own_only || &facts.loops.all[facts.loops.innermost[block]] == &loop)
      for (int i = facts.code.blocks[block].begin; i < facts.code.blocks[block].end; ++i)
        all.push_back(i);
  return all;
}

/// How surely an instruction stands for one whole statement of the PTX. ptxas makes exactly one of
/// a barrier or a call, may merge accesses, and folds repeated integer steps together.
int sureness(const KernelFacts &facts, int i) {
  const Operation &op = facts.code.operations[i];
  if (facts.code.instructions[i].ptx_line == 0) return 0;
  if (op.kind == Operation::barrier ||
      (op.kind == Operation::call && !facts.callee_of(i).starts_with("__cuda_")))
    return 3;
  if ((op.accesses_memory() && op.space != Space::constant && !facts.is_spill(i)) ||
      (op.kind == Operation::arithmetic && op.number != Operation::integer && !op.reciprocal))
    return 2;
  return op.kind == Operation::exchange || (op.kind == Operation::arithmetic && !op.carries) ? 1
                                                                                             : 0;
}

/// The count that most PTX statements have, of those that tell best.
int assembler_copies(const KernelFacts &facts, const std::vector<int> &instructions) {
  int best = 1;
  for (int i : instructions) best = std::max(best, sureness(facts, i));
  std::map<std::pair<int, std::string_view>, int> repeats;
  for (int i : instructions) {
    std::string_view text = facts.code.instructions[i].text;
    if (facts.code.operations[i].guard != 0) text.remove_prefix(text.find(' ') + 1);
    if (sureness(facts, i) == best)
      ++repeats[{facts.code.instructions[i].ptx_line, text.substr(0, text.find_first_of(". "))}];
  }
  std::map<int, int> by_statement;
  for (const auto &[key, count] : repeats) {
    int &least = by_statement.try_emplace(key.first, count).first->second;
    least = std::min(least, count);
  }
  std::map<int, int> votes;
  for (const auto &[statement, count] : by_statement) ++votes[count];
  return votes.empty() ? 1 : std::ranges::max_element(votes, {}, [](const auto &vote) {
                               return std::pair(vote.second, vote.first);
                             })->first;
}

class LoopStudy {
public:
  LoopStudy(const KernelFacts &facts, const PressureView &pressure)
      : facts_(facts), pressure_(pressure) {}

  std::vector<StudiedLoop> run() {
    if (const Trace *trace = facts_.build.trace_of(facts_.kernel.symbol)) return as_traced(*trace);
    if (facts_.routines.empty()) return without_source();
    std::set<Location> seen; // the instantiations of a template share their lines
    for (const Routine *routine : facts_.routines)
      for (const SourceLoop &loop : routine->loops)
        if (const Location place = loop.extent.begin; seen.insert(place).second)
          loops_.push_back({{.place = place, .request = loop.request},
                            routine,
                            &loop,
                            nullptr,
                            facts_.instructions_in(loop.extent)});
    match_machine_loops();
    for (StudiedLoop &loop : loops_) describe(loop);
    // A function that this kernel names and never runs.
    std::erase_if(loops_, [&](const StudiedLoop &loop) {
      return loop.routine != facts_.routines[0] && loop.instructions.empty() &&
             facts_.instructions_in(loop.routine->extent).empty();
    });
    std::ranges::stable_sort(loops_, {}, [&](const StudiedLoop &loop) {
      return std::pair(loop.report.place.file != facts_.routines[0]->file, loop.report.place);
    });
    return std::move(loops_);
  }

private:
  int most_registers(const std::vector<int> &instructions) const {
    const auto peak = pressure_.peak_among(instructions);
    return peak && facts_.code.has_operands() ? pressure_.at(*peak).registers : 0;
  }

  Packing packing_of(const std::vector<int> &instructions) const {
    Packing packing;
    for (int i : instructions) add_to(packing, facts_.code.operations[i]);
    return packing;
  }

  std::vector<StudiedLoop> as_traced(const Trace &trace) const {
    std::vector<StudiedLoop> loops;
    for (const TracedLoop &loop : trace.loops) {
      std::vector<int> inside(loop.end - loop.begin);
      std::iota(inside.begin(), inside.end(), loop.begin);
      loops.push_back({.report = {.place = facts_.files.canonical(loop.place),
                                  .request = loop.request,
                                  .fate = loop.kept         ? LoopReport::kept
                                          : loop.copies > 0 ? LoopReport::fully_unrolled
                                                            : LoopReport::removed,
                                  .copies = loop.kept ? 1 : loop.copies,
                                  .instructions = loop.end - loop.begin,
                                  .all_instructions = loop.end - loop.begin,
                                  .registers = most_registers(inside)},
                       .instructions = inside});
    }
    return loops;
  }

  std::vector<StudiedLoop> without_source() const {
    std::map<Location, StudiedLoop> by_line;
    for (const MachineLoop &loop : facts_.loops.all) {
      const Location place = facts_.line_of(facts_.code.blocks[loop.latches.back()].end - 1);
      if (place.line == 0) continue;
      const std::vector<int> inside = instructions_of(facts_, loop, false);
      const int size = static_cast<int>(inside.size());
      if (size > by_line[place].report.instructions)
        by_line[place] = {{.place = place,
                           .instructions = size,
                           .all_instructions = size,
                           .registers = most_registers(inside),
                           .packing = packing_of(inside)},
                          nullptr,
                          nullptr,
                          &loop,
                          inside};
    }
    const auto loops = llvm::make_second_range(by_line);
    return {loops.begin(), loops.end()};
  }

  /// The instructions that decide whether a machine loop goes on: its jumps back and out, and the
  /// comparisons that they read.
  std::vector<int> tests_of(const MachineLoop &loop) const {
    std::vector<int> tests;
    for (int block : loop.blocks) {
      const bool decides =
          llvm::any_of(facts_.code.blocks[block].successors, [&](const Edge &edge) {
            return edge.for_wave &&
                   (edge.to == loop.header || !std::ranges::binary_search(loop.blocks, edge.to));
          });
      if (!decides || &facts_.loops.all[facts_.loops.innermost[block]] != &loop) continue;
      tests.push_back(facts_.code.blocks[block].end - 1);
      for (int i = facts_.code.blocks[block].end - 1; i >= facts_.code.blocks[block].begin; --i)
        if (facts_.code.operations[i].kind == Operation::compare) {
          tests.push_back(i);
          break;
        }
    }
    return tests;
  }

  /// The innermost source loop that holds the machine loop and is tested by it. One of a library's,
  /// as in `sinf`, lies within one statement and has no part in the test of the loop around that.
  StudiedLoop *source_of(const MachineLoop &machine, const std::vector<StudiedLoop *> &matched) {
    std::vector<int> inside = instructions_of(facts_, machine, false);
    std::erase_if(inside, [&](int i) { return facts_.chain_of(i).empty(); });
    const std::vector<int> tests = tests_of(machine);
    // In a divergent loop on AMD the jumps have no lines, and the test may stand anywhere.
    std::vector<int> comparisons = instructions_of(facts_, machine, true);
    std::erase_if(comparisons,
                  [&](int i) { return facts_.code.operations[i].kind != Operation::compare; });
    StudiedLoop *best = nullptr;
    std::pair<int, int64_t> best_rank;
    for (StudiedLoop &loop : loops_) {
      const int64_t shared = llvm::count_if(
          inside, [&](int i) { return std::ranges::binary_search(loop.instructions, i); });
      const bool counted = loop.source->trips && !loop.source->leaves_early;
      bool taken = false;
      for (int outer = machine.parent; outer >= 0; outer = facts_.loops.all[outer].parent)
        taken |= matched[outer] == &loop;
      if (taken || (counted && was_unrolled_whole(loop))) continue;
      // Clang's PTX and Intel's listing do not say where code was inlined, so such code may belong
      // to any loop.
      const int64_t strays = llvm::count_if(inside, [&](int i) {
        const Location &outermost = facts_.chain_of(i).back();
        return facts_.code.function_of(i) == 0 && !facts_.routines[0]->extent.holds(outermost) &&
               !loop.routine->extent.holds(outermost);
      });
      if (3 * shared <= std::ssize(inside) - strays) continue;
      const auto in_header = [&](int i) {
        return llvm::any_of(facts_.chain_of(i),
                            [&](const Location &at) { return loop.source->header.holds(at); });
      };
      // nvcc gives the loop that it makes of a `memset` the line of whatever came before.
      const auto in_body = [&](int i) {
        return !in_header(i) && std::ranges::binary_search(loop.instructions, i);
      };
      if (llvm::any_of(
              loop.instructions,
              [&](int i) { return in_body(i) && facts_.loop_depth(i) >= machine.depth; }) &&
          llvm::none_of(inside, in_body))
        continue;
      const std::pair rank(llvm::any_of(tests, in_header)         ? 2
                           : llvm::any_of(comparisons, in_header) ? 1
                                                                  : 0,
                           -std::ssize(loop.instructions));
      const bool plausible =
          rank.first == 2 || (5 * shared >= 4 * (std::ssize(inside) - strays) &&
                              (rank.first == 1 || (!counted && !within_one_statement(inside))));
      if (plausible && (best == nullptr || rank >= best_rank))
        std::tie(best, best_rank) = std::pair(&loop, rank);
    }
    return best;
  }

  bool was_unrolled_whole(const StudiedLoop &loop) const {
    return facts_.build.unrolling && llvm::any_of(decisions_on(loop, UnrollDecision::full),
                                                  [&](const UnrollDecision *decision) {
                                                    return decision->copies == loop.source->trips;
                                                  });
  }

  bool within_one_statement(const std::vector<int> &instructions) const {
    return llvm::all_of(
        instructions, [&](int i) { return facts_.line_of(i) == facts_.line_of(instructions[0]); });
  }

  void match_machine_loops() {
    std::vector<StudiedLoop *> matched;
    for (const MachineLoop &machine : facts_.loops.all) {
      StudiedLoop *loop = matched.emplace_back(source_of(machine, matched));
      const int size = static_cast<int>(instructions_of(facts_, machine, false).size());
      if (loop == nullptr || size <= loop->report.instructions) continue;
      loop->main = &machine;
      loop->report.instructions = size;
    }
  }

  /// nvcc places a loop that calls `logf` and its like at a statement of its body. A library's own
  /// loop has that place too, but lies deeper.
  static bool is_placed_at(const UnrollDecision &decision, const StudiedLoop &loop) {
    const Location at{loop.source->extent.begin.file, decision.loop.line, decision.loop.column};
    return loop.source->header.holds(at) || at == loop.source->extent.begin ||
           (loop.main != nullptr && decision.depth == loop.main->depth &&
            loop.source->extent.holds(at));
  }

  /// Those made in this kernel; else those made in a function before it was inlined.
  std::vector<const UnrollDecision *> decisions_on(const StudiedLoop &loop,
                                                   UnrollDecision::Kind kind) const {
    std::vector<const UnrollDecision *> own;
    std::vector<const UnrollDecision *> shared;
    for (const UnrollDecision &decision : *facts_.build.unrolling) {
      if (decision.kind != kind || !is_placed_at(decision, loop)) continue;
      if (fs::path(decision.loop.file).filename() != fs::path(loop.routine->file).filename() &&
          facts_.files.users({decision.loop}) !=
              Chain{{loop.routine->file, decision.loop.line, decision.loop.column}})
        continue;
      const auto made_in = [&](const Kernel &kernel) {
        return decision.function == kernel.symbol || is_stub_of(kernel.symbol, decision.function);
      };
      if (made_in(facts_.kernel))
        own.push_back(&decision);
      else if (llvm::none_of(facts_.build.binary.kernels, made_in))
        shared.push_back(&decision);
    }
    return own.empty() ? shared : own;
  }

  int copies_decided(const StudiedLoop &loop, UnrollDecision::Kind kind) const {
    int copies = 1;
    for (const UnrollDecision *decision : decisions_on(loop, kind))
      copies = std::max(copies, decision->copies);
    return copies;
  }

  /// How many times the loop as a whole stands in the code, by inlining or in an unrolled loop.
  int instances_of(const StudiedLoop &loop) const {
    std::set<Chain> callers;
    for (int i : loop.instructions) {
      const Chain &chain = facts_.chain_of(i);
      callers.emplace(
          llvm::find_if(chain, [&](const Location &at) { return loop.source->extent.holds(at); }) +
              1,
          chain.end());
    }
    int instances = 0;
    for (Chain chain : callers) {
      chain.push_back(loop.report.place);
      int copies = 1;
      for (const StudiedLoop &outer : loops_)
        if (&outer < &loop &&
            llvm::any_of(chain, [&](const Location &at) { return outer.source->extent.holds(at); }))
          copies *= outer.report.copies.value_or(1);
      instances += copies;
    }
    return std::max(instances, 1);
  }

  /// Its test is still in the code, or its step is no constant.
  bool trips_may_vary(const StudiedLoop &loop) const {
    return std::ranges::count(loop.source->unknown_parts, UnknownPart::step, &UnknownPart::kind) >
               0 ||
           llvm::any_of(loop.instructions, [&](int i) {
             return facts_.code.operations[i].kind == Operation::compare &&
                    loop.source->header.holds(facts_.chain_of(i)[0]);
           });
  }

  void describe(StudiedLoop &loop) const {
    LoopReport &report = loop.report;
    const bool remarks = facts_.build.unrolling.has_value();
    report.all_instructions = static_cast<int>(loop.instructions.size());
    const std::vector<int> counted =
        loop.main != nullptr ? instructions_of(facts_, *loop.main, false) : loop.instructions;
    report.registers = most_registers(counted);
    // Unrolled whole, it shares its bundles with the code around it.
    if (loop.main != nullptr) report.packing = packing_of(counted);
    if (remarks)
      for (const UnrollDecision *decision : decisions_on(loop, UnrollDecision::refused))
        report.refusal = decision->reason;
    if (loop.main != nullptr) {
      report.copies_by_assembler =
          assembler_copies(facts_, instructions_of(facts_, *loop.main, true));
      if (remarks)
        report.copies = copies_decided(loop, UnrollDecision::partial) * report.copies_by_assembler;
      return;
    }
    const bool unrolled = remarks && !decisions_on(loop, UnrollDecision::full).empty();
    report.fate = unrolled || (!loop.instructions.empty() && loop.source->trips)
                      ? LoopReport::fully_unrolled
                      : LoopReport::removed;
    if (report.fate == LoopReport::removed)
      report.copies = loop.instructions.empty() ? 0 : 1;
    else
      report.copies = loop.source->trips && !loop.source->leaves_early ? *loop.source->trips
                      : unrolled ? copies_decided(loop, UnrollDecision::full)
                                 : *loop.source->trips;
    report.copies_are_a_limit = unrolled && !loop.source->trips && trips_may_vary(loop);
    report.instructions = report.all_instructions / instances_of(loop);
  }

  const KernelFacts &facts_;
  const PressureView &pressure_;
  std::vector<StudiedLoop> loops_;
};

} // namespace

bool indexes_own_array(const StudiedLoop &loop) {
  return std::ranges::any_of(loop.routine->statements, [&](const Statement &statement) {
    return loop.source->extent.holds(statement.extent.begin) &&
           std::ranges::any_of(statement.terms, [](const Term &term) {
             return term.root.home == Root::thread && !term.index.empty() && term.index_counts;
           });
  });
}

std::vector<StudiedLoop> study_loops(const KernelFacts &facts, const PressureView &pressure) {
  return LoopStudy(facts, pressure).run();
}

} // namespace spillway
