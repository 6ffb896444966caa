#include "moves/moves.h"

#include "moves/dialect.h"
#include "source/kernel_lambda.h"
#include "support/error.h"

namespace spillway {
namespace {

constexpr std::array listed{
#define SPILLWAY_MOVE(name) &moves::name,
#include "moves/moves.def"
#undef SPILLWAY_MOVE
};

bool suits(const Move &move, const Evidence &evidence) {
  return (move.languages & languages(evidence.language)) != 0 &&
         (!move.vendor || (evidence.target && evidence.target->vendor() == move.vendor));
}

/// The others need the kernel's own head, its launch or its whole body.
constexpr std::array for_any_lambda{
    &moves::constants, &moves::float_constants, &moves::register_cap, &moves::fitted_cap,
    &moves::unroll,    &moves::loads_in_flight, &moves::select,       &moves::assembler_options};
constexpr std::array for_device_lambdas{
    &moves::division,  &moves::single_precision, &moves::fast_intrinsics, &moves::indexed_lane,
    &moves::recompute, &moves::remake,           &moves::reload,          &moves::narrow_index};

void require_fit_for_lambda(const Move &move, const SourceKernel &kernel) {
  if (!kernel.is_lambda || contains(for_any_lambda, &move)) return;
  if (!contains(for_device_lambdas, &move))
    throw Refusal("it would edit the kernel template, which other lambdas share");
  if (kernel.lambda->is_portable)
    throw Refusal("it writes device code, and a compiler for the host may see this function too");
}

Proposals ask(Proposals (*proposer)(const Evidence &), const Move &move,
              const Evidence &evidence) try {
  if (proposer == nullptr || !suits(move, evidence)) return {};
  require_fit_for_lambda(move, evidence.source);
  return proposer(evidence);
} catch (const Refusal &refusal) {
  return {.refusals = {refusal.what()}};
}

/// The first of each list, then the second, and so on.
std::vector<Schedule> in_turns(std::vector<std::vector<Schedule>> lists) {
  std::vector<Schedule> all;
  for (size_t rank = 0; !lists.empty(); ++rank) {
    std::erase_if(lists, [&](const auto &list) { return list.size() <= rank; });
    for (std::vector<Schedule> &list : lists) all.push_back(std::move(list[rank]));
  }
  return all;
}

RefusedMove without_proposal(const Move &move, const Evidence &evidence) {
  if (!suits(move, evidence))
    return {&move, fmt::format("it is not for {} on this device", evidence.dialect().name), true};
  if (!evidence.source.parse_error.empty())
    return {&move, "Clang could not parse the kernel", true};
  return {&move, fmt::format("found no {}", move.needs), true};
}

} // namespace

std::span<const Move *const> all_moves() { return listed; }

Proposals propose(const Move &move, const Evidence &evidence) {
  return ask(move.propose, move, evidence);
}

Proposals propose_relief(const Move &move, const Evidence &evidence) {
  return ask(move.relieve, move, evidence);
}

std::vector<Schedule> propose_relief(const Evidence &evidence) {
  std::vector<std::vector<Schedule>> lists;
  if (evidence.pressure.peak > 0)
    for (const Move *move : listed) lists.push_back(propose_relief(*move, evidence).schedules);
  return in_turns(lists);
}

AllProposals propose_moves(const Evidence &evidence) {
  AllProposals all;
  std::vector<std::vector<Schedule>> lists;
  for (const Move *move : listed) {
    if (move->propose == nullptr) continue;
    const Proposals own = propose(*move, evidence);
    for (const std::string &reason : own.refusals) all.refused.push_back({move, reason});
    if (own.schedules.empty() && own.refusals.empty())
      all.refused.push_back(without_proposal(*move, evidence));
    lists.push_back(own.schedules);
  }
  lists.push_back(propose_relief(evidence));
  all.schedules = in_turns(lists);
  return all;
}

} // namespace spillway
