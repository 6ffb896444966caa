#include "cpu/workers.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <pthread.h>
#include <system_error>

namespace spillway::cpu {
namespace {

class Pool {
public:
  Pool() {
    cpu_set_t cores;
    const int wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    pthread_attr_t attributes; // std::thread cannot size its stack
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, worker_stack_bytes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    const auto start = [](void *pool) -> void * { static_cast<Pool *>(pool)->serve(); };
    int error = 0;
    for (pthread_t thread{}; workers_ < wanted && error == 0; workers_ += error == 0 ? 1 : 0)
      error = pthread_create(&thread, &attributes, start, this);
    pthread_attr_destroy(&attributes);
    if (workers_ == 0) throw std::system_error(error, std::generic_category(), "no worker thread");
  }

  void run(int64_t count, const std::function<void(int64_t, int64_t)> &work) {
    constexpr int stretches_each = 16;
    const std::scoped_lock one_at_a_time(turn_);
    std::unique_lock lock(mutex_);
    work_ = &work;
    count_ = count;
    stretch_ = std::max<int64_t>(count / (workers_ * stretches_each), 1);
    next_ = 0;
    wanted_ = busy_ = std::min<int64_t>(workers_, count);
    for (int i = 0; i < wanted_; ++i) started_.notify_one();
    finished_.wait(lock, [&] { return busy_ == 0; });
  }

private:
  [[noreturn]] void serve() {
    for (std::unique_lock lock(mutex_);;) {
      started_.wait(lock, [&] { return wanted_ > 0; });
      --wanted_;
      lock.unlock();
      for (int64_t first = next_.fetch_add(stretch_); first < count_;
           first = next_.fetch_add(stretch_))
        (*work_)(first, std::min(first + stretch_, count_));
      lock.lock();
      if (--busy_ == 0) finished_.notify_one();
    }
  }

  int workers_ = 0;
  std::mutex turn_;
  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  int wanted_ = 0;
  int busy_ = 0;
  const std::function<void(int64_t, int64_t)> *work_ = nullptr;
  int64_t count_ = 0;
  int64_t stretch_ = 1;
  std::atomic<int64_t> next_;
};

} // namespace

void share_out(int64_t count, const std::function<void(int64_t, int64_t)> &work) {
  static Pool &pool = *new Pool; // its threads end with the process
  pool.run(count, work);
}

} // namespace spillway::cpu
