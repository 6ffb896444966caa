// `task`, and what makes one.
#pragma once

#include "outcome.h"
#include "status.h"

#include <stdexcept>

namespace Concurrency {
template <class T> class task;
}

namespace spillway::ppl {

using Concurrency::task;

/// A function that returns a task gives a task of that task's result.
template <class T> struct Unwrapped {
  using type = T;
  template <class Function> static T call(Function &function) { return function(); }
};
template <class T> struct Unwrapped<task<T>> {
  using type = T;
  template <class Function> static T call(Function &function) { return function().get(); }
};
template <class Function>
using ResultOf = Unwrapped<std::decay_t<decltype(std::declval<Function &>()())>>;

} // namespace spillway::ppl

namespace Concurrency {

class invalid_operation : public std::logic_error {
public:
  using logic_error::logic_error;
};

/// It says on which thread a Windows Store app's continuation runs, and means nothing elsewhere.
struct task_continuation_context {
  static task_continuation_context use_default() { return {}; }
  static task_continuation_context use_arbitrary() { return {}; }
};

/// A task of it is done once it is set.
template <class T> class task_completion_event {
public:
  template <class... Value> bool set(Value... value) const {
    return outcome_->settle([&] { return T(value...); });
  }
  bool set_exception(std::exception_ptr error) const {
    return outcome_->settle([&]() -> T { std::rethrow_exception(error); });
  }
  template <class Error> bool set_exception(Error error) const {
    return set_exception(std::make_exception_ptr(error));
  }

private:
  friend class task<T>;
  std::shared_ptr<spillway::ppl::Outcome<T>> outcome_ =
      std::make_shared<spillway::ppl::Outcome<T>>();
};

template <class T> class task {
  using Outcome = spillway::ppl::Outcome<T>;

public:
  using result_type = T;

  task() = default;
  explicit task(const task_completion_event<T> &event) : outcome_(event.outcome_) {}
  template <class Function, class = spillway::ppl::ResultOf<Function>>
  explicit task(Function function, cancellation_token token = {})
      : outcome_(std::make_shared<Outcome>(token)) {
    spillway::ppl::start(work(function));
  }

  T get() const { return outcome().future().get(); }
  task_status wait() const try {
    outcome().future().get();
    return completed;
  } catch (const task_canceled &) {
    return canceled;
  }
  bool is_done() const {
    return outcome().future().wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  template <class Function>
  auto then(Function function, cancellation_token token, task_continuation_context = {}) const {
    auto step = [before = *this, function]() mutable { return go_on(function, before, 0); };
    task<typename spillway::ppl::ResultOf<decltype(step)>::type> next;
    next.outcome_ = std::make_shared<typename decltype(next)::Outcome>(token);
    outcome().when_settled([work = next.work(step)] { spillway::ppl::start(work); });
    return next;
  }
  /// A continuation that takes the value has this task's token.
  template <class Function> auto then(Function function, task_continuation_context = {}) const {
    return then(function, takes_value<Function>(0) ? outcome().token : cancellation_token::none());
  }

  bool operator==(const task &other) const { return outcome_ == other.outcome_; }
  bool operator!=(const task &other) const { return outcome_ != other.outcome_; }

  void spillway_when_done(std::function<void()> next) const {
    outcome().when_settled(std::move(next));
  }

private:
  template <class> friend class task;

  // A continuation takes the value, and is left out after a failure, or else it takes the task.
  template <class Function, class U = T>
  static auto with_value(Function &function, const task<U> &before)
      -> decltype(function(before.get())) {
    return function(before.get());
  }
  template <class Function, class U = T, std::enable_if_t<std::is_void<U>::value, int> = 0>
  static auto with_value(Function &function, const task<U> &before) -> decltype(function()) {
    before.get();
    return function();
  }
  template <class Function>
  static auto go_on(Function &function, const task &before, int)
      -> decltype(with_value(function, before)) {
    return with_value(function, before);
  }
  template <class Function> static auto go_on(Function &function, task before, long) {
    return function(before);
  }
  template <class Function,
            class = decltype(with_value(std::declval<Function &>(), std::declval<const task &>()))>
  static bool takes_value(int) {
    return true;
  }
  template <class Function> static bool takes_value(long) { return false; }

  template <class Function> std::function<void()> work(Function function) const {
    return [outcome = outcome_, function]() mutable {
      outcome->settle([&]() -> T {
        if (outcome->token.is_canceled()) cancel_current_task();
        return static_cast<T>(spillway::ppl::ResultOf<Function>::call(function));
      });
    };
  }

  Outcome &outcome() const {
    if (outcome_ == nullptr) throw invalid_operation("the task was made with no work");
    return *outcome_;
  }

  std::shared_ptr<Outcome> outcome_;
};

template <class Function, class T = typename spillway::ppl::ResultOf<Function>::type>
task<T> create_task(Function function, cancellation_token token = {}) {
  return task<T>(function, token);
}
template <class T> task<T> create_task(const task_completion_event<T> &event) {
  return task<T>(event);
}
template <class T> task<T> create_task(const task<T> &other) { return other; }

template <class T> task<T> task_from_result(T value) {
  const task_completion_event<T> event;
  event.set(std::move(value));
  return task<T>(event);
}
template <class T = void> task<T> task_from_result() {
  const task_completion_event<T> event;
  event.set();
  return task<T>(event);
}
template <class T, class Error> task<T> task_from_exception(Error error) {
  const task_completion_event<T> event;
  event.set_exception(error);
  return task<T>(event);
}

} // namespace Concurrency

namespace spillway::amp {

/// For `completion_future::to_task`.
template <class T> struct TaskMaker {
  static Concurrency::task<T> of(const std::shared_future<T> &future) {
    return Concurrency::task<T>([future] { return future.get(); });
  }
};

} // namespace spillway::amp
