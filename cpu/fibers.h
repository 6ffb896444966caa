// Runs a group's threads as they were written, each on a stack of its own, on the calling thread.
#pragma once

#include <functional>
#include <memory>
#include <ucontext.h>
#include <vector>

namespace spillway::cpu {

class Fibers {
public:
  /// Runs `thread` `count` times. Only threads that `may_wait` need stacks of their own.
  void run(int count, bool may_wait, const std::function<void()> &thread);
  /// Returns when every other thread of the group has waited too, or has ended.
  void wait();
  int current() const { return current_; }

private:
  struct Fiber {
    ucontext_t context{};
    bool ended = false;
    void *stack = nullptr; ///< kept for later groups
  };
  void prepare(Fiber &fiber);

  std::vector<std::unique_ptr<Fiber>> fibers_;
  ucontext_t scheduler_{};
  const std::function<void()> *thread_ = nullptr;
  int current_ = 0;
};

} // namespace spillway::cpu
