#include "profile/wave_operations.h"

namespace spillway {
namespace {

using Warp = std::array<cpu::Thread *, 32>;
using Results = std::array<uint64_t, 2>;

Results shuffled(std::string_view how, const Warp &lanes, int lane) {
  const auto &[value, distance, bounds, members] = lanes[lane]->operands;
  const int step = distance & 31;
  const int segment = bounds >> 8 & 31;
  const int last = (lane & segment) | (bounds & 31 & ~segment);
  const int source = how == "up"     ? lane - step
                     : how == "down" ? lane + step
                     : how == "bfly" ? lane ^ step
                                     : (lane & segment) | (step & ~segment);
  const bool in_range = how == "up" ? source >= last : source <= last;
  return {in_range && lanes[source] != nullptr ? lanes[source]->operands[0] : value,
          in_range ? 1U : 0U};
}

uint64_t combined(std::string_view how, uint32_t a, uint32_t b) {
  if (how.starts_with("add")) return a + b;
  if (how == "and") return a & b;
  if (how == "or") return a | b;
  if (how == "xor") return a ^ b;
  const uint32_t sign = how.ends_with(".signed") ? 1U << 31 : 0;
  return ((a ^ sign) < (b ^ sign)) == how.starts_with("min") ? a : b;
}

Results results_of(const Meeting &meeting, const Warp &lanes, int lane, uint32_t active) {
  if (meeting.kind == Meeting::active_mask) return {active};
  if (meeting.kind == Meeting::shuffle) return shuffled(meeting.how, lanes, lane);
  const uint64_t own = lanes[lane]->operands[0];
  const uint32_t members = active & lanes[lane]->operands[1];
  uint32_t alike = 0;
  uint64_t total = own;
  each_lane(members, [&](int other) {
    const uint64_t value = lanes[other]->operands[0];
    alike |= (value == own ? 1U : 0U) << other;
    if (meeting.kind == Meeting::reduce && other != lane)
      total = combined(meeting.how, total, value);
  });
  if (meeting.kind == Meeting::reduce) return {total};
  const bool all_alike = alike == members;
  if (meeting.kind == Meeting::match)
    return meeting.how == "any" || all_alike ? Results{alike, 1} : Results{};
  const uint32_t ballot = own != 0 ? alike : members & ~alike;
  if (meeting.how == "ballot") return {ballot};
  const bool holds = meeting.how == "all"   ? ballot == members
                     : meeting.how == "any" ? ballot != 0
                                            : all_alike;
  return {holds ? 1U : 0U};
}

} // namespace

void cooperate(const Meeting &meeting, const Warp &lanes) {
  uint32_t active = 0;
  for (int lane = 0; lane < 32; ++lane) active |= (lanes[lane] != nullptr ? 1U : 0U) << lane;
  each_lane(active,
            [&](int lane) { lanes[lane]->results = results_of(meeting, lanes, lane, active); });
}

} // namespace spillway
