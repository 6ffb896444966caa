// What the copies of a `task` share.
#pragma once

#include "cancellation.h"

#include <functional>
#include <future>
#include <vector>

namespace spillway::ppl {

/// A task may block on any other. The PPL then starts another thread, and oneTBB's fixed pool would
/// deadlock, so each task has a thread of its own.
inline void start(const std::function<void()> &work) {
  try {
    std::thread(work).detach();
  } catch (const std::system_error &) {
    work(); // the system has no more threads
  }
}

template <class T, class Make> void fulfil(std::promise<T> &promise, Make &make) {
  promise.set_value(make());
}
template <class Make> void fulfil(std::promise<void> &promise, Make &make) {
  make();
  promise.set_value();
}

template <class T> class Outcome {
public:
  explicit Outcome(Concurrency::cancellation_token own = {}) : token(std::move(own)) {}

  /// Keeps what `make` returns or throws. Only the first call counts.
  template <class Make> bool settle(Make make) {
    if (is_claimed_.exchange(true)) return false;
    try {
      fulfil(promise_, make);
    } catch (...) {
      promise_.set_exception(std::current_exception());
    }
    std::unique_lock<std::mutex> held(mutex_);
    is_settled_ = true;
    const auto waiting = std::move(waiting_);
    held.unlock();
    for (const auto &one : waiting) one();
    return true;
  }

  /// `next` runs on the thread that settles it, or at once, and must not block.
  void when_settled(std::function<void()> next) {
    std::unique_lock<std::mutex> held(mutex_);
    if (!is_settled_) {
      waiting_.push_back(std::move(next));
      return;
    }
    held.unlock();
    next();
  }

  const std::shared_future<T> &future() const { return future_; }

  const Concurrency::cancellation_token token;

private:
  std::promise<T> promise_;
  std::shared_future<T> future_ = promise_.get_future();
  std::atomic<bool> is_claimed_{false};
  std::mutex mutex_;
  bool is_settled_ = false;
  std::vector<std::function<void()>> waiting_;
};

} // namespace spillway::ppl
