#pragma once

#include <future>
#include <thread>

namespace spillway::amp {
/// <ppltasks.h> defines it.
template <class T> struct TaskMaker;
} // namespace spillway::amp

namespace Concurrency {

class completion_future {
public:
  completion_future() = default;
  explicit completion_future(std::shared_future<void> future) : future_(std::move(future)) {}

  void get() const { future_.get(); }
  bool valid() const { return future_.valid(); }
  void wait() const { future_.wait(); }
  template <class Rep, class Period>
  std::future_status wait_for(const std::chrono::duration<Rep, Period> &time) const {
    return future_.wait_for(time);
  }
  template <class Clock, class Duration>
  std::future_status wait_until(const std::chrono::time_point<Clock, Duration> &time) const {
    return future_.wait_until(time);
  }
  operator std::shared_future<void>() const { return future_; }

  template <class T = void> auto to_task() const {
    return spillway::amp::TaskMaker<T>::of(future_);
  }

  /// Calls `function` at once if the work is done, and else on another thread when it is.
  template <class Function> void then(Function function) const {
    if (wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      function();
      return;
    }
    std::thread([future = future_, function]() mutable {
      future.wait();
      function();
    }).detach();
  }

private:
  std::shared_future<void> future_;
};

} // namespace Concurrency
