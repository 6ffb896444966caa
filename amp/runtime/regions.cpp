// Synchronises and copies regions.
#include "amp/runtime/device.h"
#include "amp/runtime/source.h"

#include <algorithm>

namespace spillway::amp {
namespace {

/// Ranges in some memory, taken as one run of bytes.
struct Side {
  Memory *memory;
  char *start;
  Ranges ranges;
};

size_t bytes_in(const Ranges &ranges) {
  size_t sum = 0;
  for (const Range &range : ranges) sum += range.bytes();
  return sum;
}

Ranges first_of(const Ranges &ranges, size_t bytes) {
  Ranges first;
  for (auto range = ranges.begin(); bytes > 0; bytes -= first.back().bytes(), ++range)
    first.push_back({range->begin, range->begin + std::min(bytes, range->bytes())});
  return first;
}

void pour(Side from, Side to) {
  for (auto in = from.ranges.begin(), out = to.ranges.begin(); out != to.ranges.end();) {
    const size_t bytes = std::min(in->bytes(), out->bytes());
    transfer(*to.memory, to.start + out->begin, *from.memory, from.start + in->begin, bytes);
    in->begin += bytes;
    out->begin += bytes;
    if (in->bytes() == 0) ++in;
    if (out->bytes() == 0) ++out;
  }
}

Side to_read(const Region &region, Memory &preferred) {
  Access access(region);
  Memory &memory = access.store.holder(access.ranges, preferred);
  return {&memory, access.acquire(memory, false), access.ranges};
}

Side to_write(const Region &region, size_t bytes, Memory &otherwise) {
  const Access access(region);
  Memory &memory = access.source.memory(otherwise);
  const Ranges ranges = first_of(access.ranges, bytes);
  return {&memory, access.store.claim(memory, ranges), ranges};
}

Side on_host(const void *data, size_t bytes) {
  return {&host_memory(), static_cast<char *>(const_cast<void *>(data)), {{0, bytes}}};
}

bool overlap(const Side &a, const Side &b) {
  return a.start == b.start && a.ranges.front().begin < b.ranges.back().end &&
         b.ranges.front().begin < a.ranges.back().end;
}

} // namespace

uint64_t grant(const Region &region, HostRight right) {
  Access access(region);
  Source &source = access.source;
  char *start = access.acquire(host_memory(), right == may_write);
  if (source.host == nullptr) source.host = start + source.range.begin;
  source.whole = access.store.right_to(source.range);
  return source.epoch + right;
}

void synchronize(const Region &region, const accelerator_view *view, access_type wanted) {
  Access access(region);
  if (wanted == Concurrency::access_type_none || (view == nullptr && !access.source.home)) return;
  Memory &memory = device_of(view != nullptr ? *view : access.source.home->view).memory;
  access.acquire(memory, (wanted & Concurrency::access_type_write) != 0);
}

void discard(const Region &region) {
  const Access access(region);
  access.store.discard(access.ranges);
}

void refresh(const Region &region) {
  const Access access(region);
  if (access.source.home) access.store.claim(access.source.memory(host_memory()), access.ranges);
}

void copy(const Region &from, const Region &to) {
  const Side in = to_read(from, source_of(to).memory(host_memory()));
  const size_t bytes = bytes_in(in.ranges);
  const Side out = to_write(to, bytes, *in.memory);
  if (!overlap(in, out)) {
    pour(in, out);
    return;
  }
  std::vector<char> between(bytes);
  pour(in, on_host(between.data(), bytes));
  pour(on_host(between.data(), bytes), out);
}

void read(const Region &from, void *to) {
  const Side in = to_read(from, host_memory());
  pour(in, on_host(to, bytes_in(in.ranges)));
}

void write(const void *from, size_t bytes, const Region &to) {
  pour(on_host(from, bytes), to_write(to, bytes, host_memory()));
}

} // namespace spillway::amp
