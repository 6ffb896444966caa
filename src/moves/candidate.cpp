#include "moves/candidate.h"

#include "machine/symbol.h"
#include "moves/launch/guard.h"

namespace spillway {
namespace {

/// Told how many registers it may have, ptxas takes them, also in a build that needed fewer.
std::string assumption_of_cap(const Evidence &evidence, const LaunchRequest &request) {
  if (!request.register_cap || evidence.language != Language::cuda || has_own_bounds(evidence) ||
      !evidence.reach.is_configurable || evidence.for_one_build ||
      request.cap_form == CapForm::by_bounds)
    return "";
  const int threads = largest_block(*evidence.target, *request.register_cap);
  if (threads >= (evidence.declared_block ? volume(*evidence.declared_block) : max_block_threads))
    return "";
  return fmt::format("it is never launched with more than {} threads a block", threads);
}

void settle_restructuring(Draft &draft) {
  LaunchRequest &request = draft.request;
  if (request.lanes_for_a_block > 0 && !request.coarsening)
    throw Refusal("so few threads for a block need several elements each");
  if (request.keeps_one_element && (request.coarsening || request.block))
    throw Refusal("its threads are laid out for the old block");
  if (request.map && (request.demotion_block || request.spills_to_shared))
    throw Refusal("values in shared memory are laid out for the old block");
  if (request.waits_for_exits && (request.most_blocks > 0 || !request.after.empty()))
    throw Refusal("a barrier would wait for threads that have gone on");
  // The new grid does not follow from the old one alone.
  std::erase_if(request.constant_sizes,
                [](const LaunchSize &size) { return size.kind != LaunchSize::block; });
  draft.remove_scaffolding();
}

Candidate write_guard(Draft &draft, General general) {
  const Evidence &evidence = draft.evidence;
  LaunchRequest &request = draft.request;
  if (evidence.source.is_lambda) return guard_lambda(draft);
  if (request.restructures()) settle_restructuring(draft);
  const bool has_facts =
      !request.facts.empty() || !request.constant_sizes.empty() || !request.aligned.empty();
  const bool needs_launch = (request.block && !request.host_sets_block) || request.coarsening ||
                            !request.restricting.empty() || request.has_general_tier ||
                            general == General::fits_large_blocks || request.restructures();
  // A cap alone needs a guard only if a launch with a larger block might no longer fit.
  const bool cap_needs_guard = request.register_cap && !has_own_bounds(evidence);
  if (needs_launch) require_own_launches(evidence);
  if (evidence.owns_launches && (has_facts || needs_launch || cap_needs_guard))
    return guard_at_launch(draft, general);

  Candidate candidate{.assumption = assumption_of_cap(evidence, request)};
  if (has_facts) {
    candidate.launch = guard_in_kernel(draft);
  } else {
    draft.edit_original(attributes_for(draft));
    draft.edit_original(request.always_restricting);
  }
  candidate.launch.regrouping = regrouping_of(draft);
  candidate.edits = candidate.device_edits = candidate.special_edits = draft.program().edits();
  return candidate;
}

std::vector<const Move *> moves_in_order(const Schedule &schedule) {
  std::vector<const Move *> order;
  for (const Step &step : schedule)
    if (!contains(order, step.move)) order.push_back(step.move);
  std::ranges::stable_sort(order, {}, [](const Move *move) {
    return std::pair(move->phase, std::ranges::find(all_moves(), move));
  });
  return order;
}

bool needs_parse(Phase phase, Phase previous) {
  return phase == Phase::local || phase == Phase::coarsening ||
         ((phase == Phase::restructure || phase == Phase::pressure) && previous != phase);
}

} // namespace

Candidate apply_schedule(const Evidence &evidence, const Schedule &schedule, General general) {
  const std::vector<const Move *> order = moves_in_order(schedule);
  const Move *at_work = nullptr;
  try {
    Draft draft(evidence);
    for (const Move *move : order) {
      const Phase previous = at_work != nullptr ? at_work->phase : Phase::launch;
      at_work = move;
      if (needs_parse(move->phase, previous)) draft.parse();
      Schedule own = schedule;
      std::erase_if(own, [&](const Step &step) { return step.move != move; });
      move->apply(draft, own);
    }
    if (!order.empty()) at_work = order.front(); // one that asks for the guard, if any does
    Candidate candidate = write_guard(draft, general);
    candidate.build_options = draft.build_options;
    candidate.register_cap = draft.request.register_cap;
    candidate.spills_to_shared = draft.request.spills_to_shared;
    candidate.definitions = draft.definitions();
    return candidate;
  } catch (const Refusal &refusal) {
    if (at_work == nullptr) throw;
    throw StepRefused(*at_work, refusal);
  }
}

bool can_fit_large_blocks(const Evidence &evidence) {
  return evidence.owns_launches && !evidence.source.bound && !evidence.has_hidden_bounds();
}

void require_sound(const Evidence &evidence, const Candidate &candidate, const Binary &built) {
  for (const auto &[symbol, threads] : evidence.needed_threads)
    if (const Kernel *kernel = built.find(symbol);
        kernel != nullptr && largest_launch(*kernel, evidence.target) < threads)
      throw CompileError("{} could no longer be launched with {} threads a block", kernel->name,
                         threads);
  if (!candidate.spills_to_shared) return;
  // ptxas 13.0 lays its spills out for whole warps, and reserves room for the bound's threads
  // alone.
  for (const Kernel &kernel : built.kernels)
    if (identifier_of(kernel.symbol) == identifier_of(evidence.baseline.symbol) &&
        kernel.max_threads.value_or(0) % evidence.target->architecture.wave_size != 0)
      throw CompileError("ptxas spills past its shared memory when a bound is not of whole warps");
}

} // namespace spillway
