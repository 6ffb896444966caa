#include "support/parallel.h"

#include <llvm/Support/SaveAndRestore.h>
#include <llvm/Support/Threading.h>

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

namespace spillway {

size_t core_count() { return llvm::hardware_concurrency().compute_thread_count(); }

void parallel_for(size_t count, const std::function<void(size_t)> &work) {
  thread_local bool cores_are_taken = false;
  const size_t workers = cores_are_taken ? 1 : std::min(count, core_count());
  std::atomic<size_t> next = 0;
  std::once_flag failed;
  std::exception_ptr failure;
  const auto drain = [&] {
    const llvm::SaveAndRestore taken(cores_are_taken, cores_are_taken || workers > 1);
    try {
      for (size_t i = next++; i < count; i = next++) work(i);
    } catch (...) {
      next = count;
      std::call_once(failed, [&] { failure = std::current_exception(); });
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (size_t i = 1; i < workers; ++i) helpers.emplace_back(drain);
    drain();
  }
  if (failure) std::rethrow_exception(failure);
}

} // namespace spillway
