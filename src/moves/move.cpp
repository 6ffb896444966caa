#include "moves/move.h"

#include <fmt/format.h>

namespace spillway {
namespace {

constexpr std::array proposers{
    propose_constants,        propose_lossy_floats, propose_loads_in_flight,
    propose_elements,         propose_alignment,    propose_layouts,
    propose_no_alias,         propose_selects,      propose_float_constants,
    propose_divisions,        propose_block_sizes,  propose_register_caps,
    propose_unroll_factors,   propose_fitted_caps,  propose_relief,
    propose_assembler_options};

constexpr std::array relievers{propose_recomputing, propose_other_unrolling, propose_remaking,
                               propose_scalars,     propose_narrow_indices,  propose_inlining,
                               propose_fences};

/// The others write CUDA's or OpenCL's own words, or edit a kernel's parameters or its launch.
constexpr std::array fit_for_amp{
    propose_layouts,     propose_selects,       propose_register_caps, propose_unroll_factors,
    propose_fitted_caps, propose_relief,        propose_recomputing,   propose_other_unrolling,
    propose_remaking,    propose_narrow_indices};

bool all_steady(const KnownLaunch &launch, LaunchSize::Kind kind) {
  return std::ranges::count(launch.steady_sizes, kind, &LaunchSize::kind) == 3;
}

/// The first of each kind, then the second, and so on.
std::vector<Plan> in_turns(const Subject &subject, const auto &kinds) {
  std::vector<std::pair<size_t, Plan>> ranked;
  for (const auto propose : kinds) {
    if (subject.language == Language::amp && !contains(fit_for_amp, propose)) continue;
    for (size_t rank = 0; Plan &plan : propose(subject))
      if (!plan.empty()) ranked.emplace_back(rank++, std::move(plan));
  }
  std::ranges::stable_sort(ranked, {}, [](const auto &entry) { return entry.first; });
  std::vector<Plan> all;
  all.reserve(ranked.size());
  for (auto &[rank, plan] : ranked) all.push_back(std::move(plan));
  return all;
}

} // namespace

const Parameter &IntegerInput::in(const SourceKernel &kernel) const {
  const Parameter &whole = kernel.parameters.at(position);
  return member < 0 ? whole : whole.members.at(member);
}

bool KnownLaunch::block_is_steady() const { return all_steady(*this, LaunchSize::block); }

bool KnownLaunch::geometry_is_steady() const {
  return block_is_steady() && all_steady(*this, LaunchSize::grid);
}

bool Subject::is_sparse() const {
  constexpr double threads_with_128_registers = 512;
  return !launches.empty() &&
         main_launch().geometry.all_threads() <= threads_with_128_registers * multiprocessors;
}

bool Subject::has_hidden_bounds() const {
  if (!target || target->vendor() != Vendor::nvidia || language != Language::cuda) return false;
  return (baseline.max_threads && !(source.bound && source.bound->threads())) ||
         (reach.hides_bounds && !for_one_build);
}

std::string block_condition(int64_t threads) {
  return fmt::format("a launch with more than {} threads a block now fails", threads);
}

Plan combine(Plan plan, const Plan &proposal) {
  std::erase_if(plan, [&](const Move &move) {
    return std::ranges::count(proposal, move.slot, &Move::slot) > 0;
  });
  append(plan, proposal);
  return plan;
}

std::string key_of(const Plan &plan) {
  Strings parts;
  for (const Move &move : plan) parts.push_back(move.slot + " " + move.description);
  std::ranges::sort(parts);
  return join(parts, "\n");
}

std::vector<Plan> propose_relief(const Subject &subject) {
  return subject.crowding.peak == 0 ? std::vector<Plan>{} : in_turns(subject, relievers);
}

std::vector<Plan> propose_moves(const Subject &subject) { return in_turns(subject, proposers); }

} // namespace spillway
