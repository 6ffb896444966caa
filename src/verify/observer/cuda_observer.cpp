#include "verify/observer/cuda_observer.h"

#include <unistd.h>

namespace spillway {

bool inject_observer() {
  struct Injection {
    Observer *observer = Observer::start("cuda");
    pid_t process = getpid();
    std::function<void()> finish;
  };
  static auto *const injection = new Injection; // never destroyed: it is used at the exit
  Observer *observer = injection->observer;
  if (observer == nullptr || injection->finish) return observer != nullptr;
  observer->attempt([&] {
    injection->finish = (observer->orders.timed ? time_cuda_work : watch_cuda_data)(*observer);
    std::atexit([] {
      if (getpid() != injection->process) return; // a forked child
      injection->finish();
      injection->observer->attempt([] { injection->observer->finish(); });
    });
  });
  return true;
}

} // namespace spillway
