#include "analysis/work.h"

#include <numeric>

namespace spillway {
namespace {

double weight_of(const Operation &op) {
  if (!op.accesses_memory()) return op.kind == Operation::other ? 0.5 : 1;
  if (op.space == Space::stack) return 8;
  return op.space == Space::constant ? 1 : op.space == Space::shared ? 2 : 4;
}

int size_of(const Code &code, const MachineLoop &loop) {
  int size = 0;
  for (int block : loop.blocks) size += code.blocks[block].end - code.blocks[block].begin;
  return size;
}

/// Inner loops are taken to be shorter, or the deepest would decide everything.
double guessed_trips(const MachineLoop &loop) {
  return loop.depth == 1 ? usual_trips : usual_trips / 4;
}

double trips_of_main(const StudiedLoop &loop) {
  const double trips = loop.source != nullptr && loop.source->trips
                           ? static_cast<double>(*loop.source->trips)
                           : guessed_trips(*loop.main);
  return std::max(1.0, trips / loop.report.copies.value_or(1));
}

/// A machine loop that is no source loop's main one is another copy of that, or its tail.
double trips_of(const KernelStudy &study, const MachineLoop &machine) {
  const Code &code = study.facts.code;
  const StudiedLoop *twin = nullptr;
  for (const StudiedLoop &loop : study.loops) {
    if (loop.main == &machine) return trips_of_main(loop);
    const auto inside = [&](int i) {
      return std::ranges::binary_search(machine.blocks, code.block_of[i]);
    };
    if (loop.main != nullptr && loop.main->depth >= machine.depth &&
        (2 * std::ranges::count_if(loop.instructions, inside) > size_of(code, machine) ||
         std::ranges::binary_search(loop.instructions,
                                    code.blocks[machine.latches.back()].end - 1)) &&
        (twin == nullptr || loop.instructions.size() < twin->instructions.size()))
      twin = &loop;
  }
  if (twin == nullptr) return guessed_trips(machine);
  return 4 * size_of(code, machine) > 3 * twin->report.instructions ? trips_of_main(*twin) : 1;
}

} // namespace

std::vector<double> work_by_instruction(const KernelStudy &study) {
  const KernelFacts &facts = study.facts;
  std::vector<double> repeats;
  repeats.reserve(facts.loops.all.size());
  for (const MachineLoop &loop : facts.loops.all)
    repeats.push_back(trips_of(study, loop) * (loop.parent < 0 ? 1 : repeats[loop.parent]));
  const auto runs_of = [&](int i) {
    const int loop = facts.loops.innermost[facts.code.block_of[i]];
    return loop < 0 ? 1 : repeats[loop];
  };
  std::vector<double> calls(facts.code.functions.size());
  for (const auto &[call, callee] : facts.code.callees) calls[callee] += runs_of(call);
  std::vector<double> work(facts.code.size());
  for (int i = 0; i < facts.code.size(); ++i) {
    // The compiler's own routines are slow paths, which seldom run.
    const int function = facts.code.function_of(i);
    const double entries = function == 0 ? 1 : facts.chain_of(i).empty() ? 0 : calls[function];
    if (facts.is_reachable(i)) work[i] = entries * runs_of(i) * weight_of(facts.code.operations[i]);
  }
  return work;
}

double estimated_work(const KernelStudy &study) {
  const std::vector<double> work = work_by_instruction(study);
  return std::accumulate(work.begin(), work.end(), 1.0);
}

} // namespace spillway
