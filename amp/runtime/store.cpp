#include "amp/runtime/store.h"

#include <algorithm>

namespace spillway::amp {
namespace {

/// Starting a transfer takes about as long as sending this much over PCIe.
constexpr size_t widest_gap_sent = 32768;
/// Up to this many transfers, only the bytes that were asked for are sent.
constexpr size_t few_transfers = 64;

} // namespace

Store::Store(size_t bytes, char *user) : bytes_(bytes), user_(user) {
  if (user != nullptr) copies_.emplace_back(Copy{&host_memory(), user}).valid.add({0, bytes});
}

Store::~Store() {
  for (const Copy &copy : copies_)
    if (copy.data != user_) copy.memory->free(copy.data);
}

Store::Copy &Store::copy_in(Memory &memory) {
  const auto found = std::ranges::find(copies_, &memory, &Copy::memory);
  return found != copies_.end() ? *found
                                : copies_.emplace_back(Copy{&memory, memory.allocate(bytes_)});
}

void Store::fill(Copy &target, Copy &source, const Ranges &ranges) {
  Ranges parts;
  for (const Range &range : ranges)
    for (const Range &missing : target.valid.outside(range))
      for (const Range &part : source.valid.inside(missing)) parts.push_back(part);
  const auto may_bridge = [&](Range gap) {
    return parts.size() > few_transfers && gap.bytes() <= widest_gap_sent &&
           source.valid.covers(gap) && target.valid.inside(gap).empty();
  };
  for (size_t i = 0; i < parts.size();) {
    Range sent = parts[i++];
    while (i < parts.size() && may_bridge({sent.end, parts[i].begin})) sent.end = parts[i++].end;
    transfer(*target.memory, target.data + sent.begin, *source.memory, source.data + sent.begin,
             sent.bytes());
    target.valid.add(sent);
  }
}

char *Store::fetch(Memory &memory, const Ranges &ranges) {
  Copy &target = copy_in(memory);
  if (&memory != &host_memory()) withdraw_rights();
  for (Copy &source : copies_)
    if (&source != &target) fill(target, source, ranges);
  for (const Range &range : ranges) target.valid.add(range);
  return target.data;
}

char *Store::claim(Memory &memory, const Ranges &ranges) {
  Copy &target = copy_in(memory);
  if (&memory != &host_memory()) withdraw_rights();
  for (Copy &copy : copies_)
    for (const Range &range : ranges)
      if (&copy == &target)
        copy.valid.add(range);
      else
        copy.valid.remove(range);
  return target.data;
}

void Store::discard(const Ranges &ranges) {
  withdraw_rights();
  for (Copy &copy : copies_)
    for (const Range &range : ranges) copy.valid.remove(range);
}

void Store::trust_the_host(Range range) {
  RangeSet elsewhere;
  for (const Copy &copy : copies_)
    if (copy.data != user_)
      for (const Range &part : copy.valid.inside(range)) elsewhere.add(part);
  claim(host_memory(), copy_in(host_memory()).valid.inside(range));
  claim(host_memory(), elsewhere.outside(range));
}

Memory &Store::holder(const Ranges &ranges, Memory &preferred) {
  Memory *best = nullptr;
  for (const Copy &copy : copies_)
    if ((best == nullptr || copy.memory == &preferred) &&
        std::ranges::all_of(ranges, [&](Range range) { return copy.valid.covers(range); }))
      best = copy.memory;
  return best != nullptr ? *best : preferred;
}

HostRight Store::right_to(Range range) {
  if (!copy_in(host_memory()).valid.covers(range)) return no_right;
  const auto also_holds = [&](const Copy &copy) {
    return copy.memory != &host_memory() && !copy.valid.inside(range).empty();
  };
  return std::ranges::any_of(copies_, also_holds) ? may_read : may_write;
}

void Store::withdraw_rights() {
  for (Buffer *buffer : buffers) {
    buffer->whole = no_right;
    buffer->epoch += 4;
  }
}

} // namespace spillway::amp
