// Runs a grid's threads one at a time, each until it ends or must wait. In a program that is built
// with -fsanitize=thread, it also gets every load and store, and ends it at the first race or the
// first access just past a buffer.
#include "cuda_on_fibers.h"

#include <setjmp.h>
#include <ucontext.h>
#include <unordered_map>

extern char __data_start, _end;

namespace cpu {
namespace {

struct Fiber {
  enum { ready, at_barrier, in_warp, ended } state;
  jmp_buf place;
  bool has_stack, has_fenced;
  unsigned mask;
  uint64_t word, result;
  int from;
  bool orders_stores;
  int meetings;      // with its warp
  int knows[2][32];  // each lane's loads, and its stores, before so many of its meetings
  char stack[1 << 15];
} fibers[1024], *running;

jmp_buf scheduler;
void (*kernel)(void *);
void *closure;
long block_number, first_block, phase;
bool block_has_fenced[1 << 20];

struct Touch { long block = -1, phase; int thread, meetings; };
struct Word { Touch store, loads[2]; };
std::unordered_map<uintptr_t, Word> words;

void yield() { if (!_setjmp(running->place)) _longjmp(scheduler, 1); }

void run_for_ever() {
  for (;;) kernel(closure), running->state = Fiber::ended, yield();
}

void resume(Fiber &fiber) {
  const unsigned t = &fiber - fibers;
  threadIdx = {t % blockDim.x, t / blockDim.x % blockDim.y, t / blockDim.x / blockDim.y};
  running = &fiber;
  if (!_setjmp(scheduler)) {
    if (fiber.has_stack) _longjmp(fiber.place, 1);
    fiber.has_stack = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {fiber.stack, 0, sizeof fiber.stack};
    makecontext(&context, run_for_ever, 0);
    setcontext(&context);
  }
  running = nullptr;
}

// If all the lanes that `fiber` waits for have come, or have ended.
bool release_warp(Fiber &fiber, unsigned count) {
  Fiber *warp = fibers + (&fiber - fibers) / 32 * 32;
  const unsigned mask = fiber.mask;
  if (!(mask >> (&fiber - warp) & 1)) fail("a lane is not in its own mask");
  int group[32], size = 0;
  for (int i = 0; i < 32 && warp + i < fibers + count; ++i) {
    if (!(mask >> i & 1) || warp[i].state == Fiber::ended) continue;
    if (warp[i].state != Fiber::in_warp || warp[i].mask != mask) return false;
    group[size++] = i;
  }
  for (int i = 0; i < size; ++i) ++warp[group[i]].meetings;
  for (int i = 0; i < size; ++i) {
    Fiber &own = warp[group[i]];
    const bool has_source = mask >> own.from & 1 && warp + own.from < fibers + count && warp[own.from].state != Fiber::ended;
    own.result = has_source ? warp[own.from].word : 0x7fc0dead7fc0deadull;
    for (int j = 0; j < size; ++j)
      for (int kind = 0; kind < (own.orders_stores ? 2 : 1); ++kind) own.knows[kind][group[j]] = warp[group[j]].meetings;
  }
  for (int i = 0; i < size; ++i) warp[group[i]].state = Fiber::ready;
  return true;
}

void run_block(unsigned count) {
  for (Fiber *fiber = fibers; fiber < fibers + count; ++fiber) {
    fiber->state = Fiber::ready, fiber->meetings = 0, fiber->has_fenced = false;
    memset(fiber->knows, 0, sizeof fiber->knows);
  }
  for (bool goes_on = true; goes_on;) {
    goes_on = false;
    for (Fiber *fiber = fibers; fiber < fibers + count; ++fiber)
      if (fiber->state == Fiber::ready) resume(*fiber);
    bool waits = false;
    uint64_t votes = 0;
    for (Fiber *fiber = fibers; fiber < fibers + count; ++fiber) {
      if (fiber->state == Fiber::in_warp) goes_on |= release_warp(*fiber, count), waits = true;
      if (fiber->state == Fiber::at_barrier) votes += fiber->word;
    }
    if (goes_on) continue;
    if (waits) fail("lanes wait for one another for ever");
    ++phase;
    for (Fiber *fiber = fibers; fiber < fibers + count; ++fiber)
      if (fiber->state == Fiber::at_barrier) fiber->state = Fiber::ready, fiber->result = votes, goes_on = true;
  }
}

bool comes_before(const Touch &earlier, bool is_store, bool is_static) {
  const int thread = running - fibers;
  if (earlier.block < first_block) return true;
  if (earlier.block != block_number) // static memory stands for shared memory
    return is_static || (running->has_fenced && block_has_fenced[earlier.block - first_block]);
  return earlier.thread == thread || earlier.phase < phase ||
         (earlier.thread / 32 == thread / 32 && running->knows[is_store][earlier.thread % 32] > earlier.meetings);
}

void touch(const void *at, int bytes, bool stores) {
  const char *address = (const char *)at;
  if (!running || (address >= (char *)fibers && address < (char *)(fibers + 1024)) || at == &error) return;
  const bool is_static = address >= &__data_start && address < &_end;
  bool is_inside = is_static;
  for (Allocation *one = allocations; one < last_allocation && !is_inside; ++one) {
    is_inside = address >= one->begin && address + bytes <= one->end;
    if (!is_inside && address >= one->begin && address < one->end + 256) fail("an access is past a buffer's end");
  }
  if (!is_inside) return;
  const Touch now{block_number, phase, (int)(running - fibers), running->meetings};
  Word &word = words[(uintptr_t)at];
  if (!comes_before(word.store, true, is_static) ||
      (stores && !(comes_before(word.loads[0], false, is_static) && comes_before(word.loads[1], false, is_static))))
    fail("two threads race");
  if (stores) word.store = now;
  else word.loads[comes_before(word.loads[0], false, is_static) ? 0 : 1] = now;
}

} // namespace

void run_grid(void (*thread)(void *), void *own) {
  kernel = thread, closure = own;
  first_block = ++block_number;
  const size_t blocks = (size_t)gridDim.x * gridDim.y * gridDim.z;
  if (blocks > sizeof block_has_fenced) fail("the grid is too large");
  for (size_t b = 0; b < blocks; ++b, ++block_number) {
    blockIdx = dim3(b % gridDim.x, b / gridDim.x % gridDim.y, b / gridDim.x / gridDim.y);
    block_has_fenced[b] = false;
    run_block(blockDim.x * blockDim.y * blockDim.z);
  }
}

int barrier(int vote) {
  running->state = Fiber::at_barrier, running->word = vote;
  yield();
  return running->result;
}

uint64_t meet_in_warp(unsigned mask, uint64_t word, int from, bool orders_stores) {
  running->state = Fiber::in_warp, running->mask = mask, running->word = word;
  running->from = from, running->orders_stores = orders_stores;
  yield();
  return running->result;
}

void fence() { running->has_fenced = block_has_fenced[block_number - first_block] = true; }
int lane() { return (running - fibers) % 32; }

} // namespace cpu

#define WATCH(bytes) \
  void __tsan_read##bytes(void *at) { cpu::touch(at, bytes, false); } \
  void __tsan_write##bytes(void *at) { cpu::touch(at, bytes, true); } \
  void __tsan_unaligned_read##bytes(void *at) { cpu::touch(at, bytes, false); } \
  void __tsan_unaligned_write##bytes(void *at) { cpu::touch(at, bytes, true); }

extern "C" {
WATCH(1) WATCH(2) WATCH(4) WATCH(8) WATCH(16)
void __tsan_init() {}
void *__tsan_memcpy(void *to, const void *from, size_t bytes) { return memcpy(to, from, bytes); }
void *__tsan_memmove(void *to, const void *from, size_t bytes) { return memmove(to, from, bytes); }
void *__tsan_memset(void *to, int value, size_t bytes) { return memset(to, value, bytes); }
}
