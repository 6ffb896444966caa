// The locks and events of Microsoft's Concurrency Runtime. They block the thread.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace Concurrency {

constexpr unsigned COOPERATIVE_TIMEOUT_INFINITE = ~0U;
constexpr size_t COOPERATIVE_WAIT_TIMEOUT = ~size_t{};

inline unsigned GetProcessorCount() { return std::thread::hardware_concurrency(); }
inline void wait(unsigned milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

class critical_section : public std::timed_mutex {
public:
  using scoped_lock = std::lock_guard<critical_section>;

  bool try_lock_for(unsigned milliseconds) {
    return timed_mutex::try_lock_for(std::chrono::milliseconds(milliseconds));
  }
};

class reader_writer_lock {
public:
  using scoped_lock = std::lock_guard<reader_writer_lock>;
  class scoped_lock_read {
  public:
    explicit scoped_lock_read(reader_writer_lock &lock) : held_(lock.mutex_) {}

  private:
    std::shared_lock<std::shared_timed_mutex> held_;
  };

  void lock() {
    mutex_.lock();
    is_written_ = true;
  }
  bool try_lock() { return mutex_.try_lock() && (is_written_ = true); }
  void lock_read() { mutex_.lock_shared(); }
  bool try_lock_read() { return mutex_.try_lock_shared(); }
  /// Ends either kind of hold.
  void unlock() {
    if (!is_written_) {
      mutex_.unlock_shared();
      return;
    }
    is_written_ = false;
    mutex_.unlock();
  }

private:
  std::shared_timed_mutex mutex_;
  bool is_written_ = false;
};

/// It stays set until it is reset.
class event {
public:
  static constexpr unsigned timeout_infinite = COOPERATIVE_TIMEOUT_INFINITE;

  void set() {
    const std::lock_guard<std::mutex> held(mutex_);
    is_set_ = true;
    ++times_set_;
    changed_.notify_all();
  }
  void reset() {
    const std::lock_guard<std::mutex> held(mutex_);
    is_set_ = false;
  }
  size_t wait(unsigned milliseconds = timeout_infinite) {
    std::unique_lock<std::mutex> held(mutex_);
    const auto was_set = [&, before = times_set_] { return is_set_ || times_set_ != before; };
    if (milliseconds == timeout_infinite) changed_.wait(held, was_set);
    return changed_.wait_for(held, std::chrono::milliseconds(milliseconds), was_set)
               ? 0
               : COOPERATIVE_WAIT_TIMEOUT;
  }

private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_set_ = false;
  size_t times_set_ = 0; ///< so that a waiter wakes even if a reset comes first
};

} // namespace Concurrency

namespace concurrency = Concurrency;
