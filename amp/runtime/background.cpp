// Work that goes on beside the program: one thread for each piece, in order for each buffer.
#include "amp/runtime/source.h"

#include <algorithm>

namespace spillway::amp {
namespace {

using Future = std::shared_future<void>;

/// A smaller copy is done before a thread could have started.
constexpr size_t least_background_bytes = 262144;

thread_local bool in_the_background = false;

struct Pending {
  std::mutex mutex; ///< also guards each source's `pending`
  std::vector<Future> all;
};

Pending &pending() {
  static Pending &state = *new Pending;
  return state;
}

bool is_done(const Future &work) {
  return !work.valid() || work.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

template <class T> T locked_copy(const T &value) {
  const std::scoped_lock lock(pending().mutex);
  return value;
}

} // namespace

void await(const Source &source) {
  if (const Future work = locked_copy(source.pending); work.valid() && !in_the_background)
    work.wait();
}

void await_all() {
  for (const Future &work : locked_copy(pending().all)) work.wait();
}

completion_future in_background(const std::vector<Region> &regions, std::function<void()> work) {
  std::packaged_task<void()> task(std::move(work));
  const Future done = task.get_future().share();
  std::unique_lock lock(pending().mutex);
  std::erase_if(pending().all, is_done);
  // Work on no region is a marker, which follows all other work.
  std::vector<Future> earlier = regions.empty() ? pending().all : std::vector<Future>();
  bool is_small = !regions.empty();
  for (const Region &region : regions) {
    const Source &source = source_of(region);
    if (!is_done(source.pending)) earlier.push_back(source.pending);
    is_small &= elements_in(region) * region.element_bytes < least_background_bytes;
  }
  for (const Region &region : regions) {
    Source &source = source_of(region);
    source.pending = done;
    source.whole = no_right;
    source.epoch += 4;
  }
  pending().all.push_back(done);
  lock.unlock();
  auto run = [earlier, task = std::move(task)]() mutable {
    for (const Future &one : earlier) one.wait();
    in_the_background = true;
    task();
    in_the_background = false;
  };
  if (is_small && earlier.empty())
    run();
  else
    std::thread(std::move(run)).detach();
  return completion_future(done);
}

} // namespace spillway::amp
