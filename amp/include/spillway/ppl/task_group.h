#pragma once

#include "status.h"
#include "tbb.h"

#include <oneapi/tbb/task_group.h>

namespace Concurrency {

using tbb::is_current_task_group_canceling;
using tbb::missing_wait;

/// Work that its maker keeps alive until its group has been waited for.
template <class Function> class task_handle {
public:
  task_handle(const Function &function) : function_(function) {}
  void operator()() const { function_(); }

private:
  mutable Function function_;
};

template <class Function> task_handle<std::decay_t<Function>> make_task(Function &&function) {
  return {function};
}

class task_group {
public:
  template <class Function> void run(const Function &function) { group_.run(make_task(function)); }
  template <class Function> void run(task_handle<Function> &handle) {
    group_.run([&handle] { handle(); });
  }
  task_group_status wait() { return group_.wait() == tbb::canceled ? canceled : completed; }
  template <class Function> task_group_status run_and_wait(Function &&function) {
    run(function);
    return wait();
  }
  void cancel() { group_.cancel(); }
  bool is_canceling() { return context_.is_group_execution_cancelled(); }

private:
  tbb::task_group_context context_{tbb::task_group_context::bound,
                                   tbb::task_group_context::concurrent_wait};
  tbb::task_group group_{context_};
};

/// The PPL's cheaper kind, which allows less.
class structured_task_group : public task_group {};

} // namespace Concurrency
