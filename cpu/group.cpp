#include "cpu/group.h"

#include <algorithm>
#include <utility>

namespace spillway::cpu {

Group::Group(const CompiledCode &code, const std::array<int64_t, 3> &size, int wave_size,
             Host &host)
    : code_(code), host_(host), threads_(size[0] * size[1] * size[2]), wave_size_(wave_size),
      frames_(threads_ * code.frame_bytes), ready_((threads_ + wave_size - 1) / wave_size) {
  const uint32_t width = size[0];
  const uint32_t height = size[1];
  for (uint32_t i = 0; std::cmp_less(i, threads_); ++i)
    thread(i) = {.index = {i % width, i / width % height, i / width / height},
                 .lane = i % wave_size,
                 .number = i,
                 .host = &host};
}

void Group::add(const Party &party) {
  if (party.lanes == 0 || party.segment < 0) return;
  std::vector<Party> &parties = ready_[party.wave];
  const auto place =
      std::ranges::lower_bound(parties, party.segment, std::greater(), &Party::segment);
  if (place != parties.end() && place->segment == party.segment)
    place->lanes |= party.lanes;
  else
    parties.insert(place, party);
}

// A turn is bounded, since a wave may be spinning until another has done something.
bool Group::take_turn(int wave) {
  constexpr int longest_turn = 4096;
  std::vector<Party> &parties = ready_[wave];
  for (int step = 0; step < longest_turn && !parties.empty(); ++step) {
    const Party party = parties.back();
    parties.pop_back();
    const Segment &segment = code_.segments[party.segment];
    const LaneMask taken = segment.run(&thread(wave * wave_size_), party.lanes);
    host_.ran(party, taken);
    if (segment.meeting >= 0 && host_.meet(segment.meeting, party)) {
      waiting_.push_back(party);
      continue;
    }
    add({wave, segment.taken, taken});
    add({wave, segment.next, party.lanes & ~taken});
  }
  return !parties.empty();
}

void Group::run(const std::array<uint32_t, 3> &index) {
  const int waves = ready_.size();
  for (int i = 0; i < threads_; ++i) thread(i).group = index;
  for (int wave = 0; wave < waves; ++wave)
    add({wave, 0, ~LaneMask{0} >> (64 - std::min(wave_size_, threads_ - (wave * wave_size_)))});
  while (true) {
    bool running = false;
    for (int wave = 0; wave < waves; ++wave) running |= take_turn(wave);
    if (running) continue;
    if (waiting_.empty()) return;
    host_.release(waiting_);
    for (const Party &party : waiting_)
      add({party.wave, code_.segments[party.segment].next, party.lanes});
    waiting_.clear();
  }
}

} // namespace spillway::cpu
