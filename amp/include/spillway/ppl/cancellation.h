#pragma once

#include <atomic>
#include <exception>
#include <memory>

namespace Concurrency {

class task_canceled : public std::exception {
public:
  const char *what() const noexcept override { return "the task was canceled"; }
};

[[noreturn]] inline void cancel_current_task() { throw task_canceled(); }

class cancellation_token {
public:
  static cancellation_token none() { return {}; }
  bool is_cancelable() const { return flag_ != nullptr; }
  bool is_canceled() const { return is_cancelable() && *flag_; }

private:
  friend class cancellation_token_source;
  std::shared_ptr<std::atomic<bool>> flag_;
};

class cancellation_token_source {
public:
  cancellation_token_source() { token_.flag_ = std::make_shared<std::atomic<bool>>(false); }
  cancellation_token get_token() const { return token_; }
  void cancel() const { *token_.flag_ = true; }

private:
  cancellation_token token_;
};

} // namespace Concurrency
