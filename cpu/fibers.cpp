#include "cpu/fibers.h"

#include <new>
#include <sys/mman.h>

namespace spillway::cpu {
namespace {

/// Twice the private memory that an NVIDIA thread can have. Only the pages that are used count.
constexpr size_t stack_bytes = size_t{1} << 20;
constexpr size_t guard_bytes = 4096;

void *new_stack() {
  void *stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) throw std::bad_alloc();
  mprotect(stack, guard_bytes, PROT_NONE);
  return stack;
}

} // namespace

void Fibers::prepare(Fiber &fiber) {
  if (fiber.stack == nullptr) fiber.stack = new_stack();
  fiber.ended = false;
  getcontext(&fiber.context);
  fiber.context.uc_stack = {.ss_sp = fiber.stack, .ss_size = stack_bytes};
  fiber.context.uc_link = &scheduler_;
  void (*start)(Fibers *) = [](Fibers *all) {
    (*all->thread_)();
    all->fibers_[all->current_]->ended = true;
  };
  // glibc on x86-64 passes a pointer whole.
  makecontext(&fiber.context, reinterpret_cast<void (*)()>(start), 1, this);
}

void Fibers::run(int count, bool may_wait, const std::function<void()> &thread) {
  if (!may_wait) {
    for (current_ = 0; current_ < count; ++current_) thread();
    return;
  }
  thread_ = &thread;
  while (fibers_.size() < static_cast<size_t>(count)) fibers_.push_back(std::make_unique<Fiber>());
  for (int i = 0; i < count; ++i) prepare(*fibers_[i]);
  for (int left = count; left > 0;)
    for (current_ = 0; current_ < count; ++current_) {
      Fiber &fiber = *fibers_[current_];
      if (fiber.ended) continue;
      swapcontext(&scheduler_, &fiber.context);
      if (fiber.ended) --left;
    }
}

void Fibers::wait() { swapcontext(&fibers_[current_]->context, &scheduler_); }

} // namespace spillway::cpu
