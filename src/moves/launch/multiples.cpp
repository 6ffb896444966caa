// A row length that is a multiple of 4 keeps every row aligned, and a trip count that is one leaves
// an unrolled loop no remainder. Unlike a constant, that holds for many sizes.
//
//   if (n % 4 == 0) k_tuned<<<...>>>(v, n);      and in k_tuned      __builtin_assume(n % 4 == 0);
#include "moves/launch/arguments.h"

namespace spillway {
namespace {

constexpr double price = 0.02; // some sizes fail it

Proposals propose_multiples(const Evidence &evidence) {
  Proposals proposals;
  for (const int64_t wanted : {4, 16}) {
    Schedule schedule;
    for (const auto &[input, value] : testable_arguments(evidence)) {
      const Parameter &parameter = input.in(evidence.source);
      Fact fact{Fact::multiple_of, input, wanted};
      if (!holds_for_all(fact, evidence.launches)) fact.value = 4;
      if (parameter.kind != Parameter::integer || parameter.is_open || value <= 0 ||
          !holds_for_all(fact, evidence.launches))
        continue;
      schedule.push_back(
          step_for(moves::multiples, evidence, fact,
                   fmt::format("{} is a multiple of {}", input.name(evidence.source), fact.value)));
      schedule.back().needs_round_size = true;
      schedule.back().price = fact.value > 4 ? 2 * price : price;
    }
    proposals.add(schedule);
  }
  return proposals;
}

} // namespace

const Move moves::multiples{.name = "multiples",
                            .kind = "weak-fact",
                            .needs = "integer argument that is a multiple of 4",
                            .phase = Phase::launch,
                            .states_facts = true,
                            .propose = propose_multiples,
                            .apply = request_facts};

} // namespace spillway
