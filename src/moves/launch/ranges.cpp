// An argument that is known to be small. 64-bit arithmetic on it is done in 32 bits, a division
// needs no sign, and a loop up to it is known to be short.
//
//   if ((unsigned long long)n < (1u << 31)) k_tuned<<<...>>>(v, n);      and k_tuned assumes that
#include "moves/launch/arguments.h"

#include <bit>

namespace spillway {
namespace {

constexpr int64_t positive_int = int64_t{1} << 31;
constexpr int64_t longest_short_loop = 32;
constexpr double price_of_a_short_range = 0.02;

Proposals propose_ranges(const Evidence &evidence) {
  Schedule in_32_bits;
  Schedule short_ones;
  for (const auto &[input, value] : testable_arguments(evidence)) {
    const Parameter &parameter = input.in(evidence.source);
    if (parameter.kind != Parameter::integer || parameter.is_open || parameter.bytes < 4) continue;
    const std::string name = input.name(evidence.source);
    if (const Fact fact{Fact::below, input, positive_int};
        (parameter.bytes > 4 || parameter.scalar.is_signed) &&
        holds_for_all(fact, evidence.launches))
      in_32_bits.push_back(
          step_for(moves::ranges, evidence, fact,
                   name + (parameter.bytes > 4 ? " fits 31 bits" : " is not negative")));
    if (value <= 0 || value > longest_short_loop) continue;
    if (const Fact fact{Fact::below, input,
                        static_cast<int64_t>(std::bit_ceil<uint64_t>(value + 1))};
        holds_for_all(fact, evidence.launches)) {
      short_ones.push_back(
          step_for(moves::ranges, evidence, fact, fmt::format("{} is below {}", name, fact.value)));
      short_ones.back().needs_round_size = true;
      short_ones.back().price = price_of_a_short_range;
    }
  }
  Proposals proposals;
  proposals.add(in_32_bits);
  proposals.add(short_ones);
  return proposals;
}

} // namespace

const Move moves::ranges{.name = "ranges",
                         .kind = "weak-fact",
                         .needs = "integer argument that is smaller than its type allows",
                         .phase = Phase::launch,
                         .states_facts = true,
                         .propose = propose_ranges,
                         .apply = request_facts};

} // namespace spillway
