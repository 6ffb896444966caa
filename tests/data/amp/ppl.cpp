// The Parallel Patterns Library, beside C++ AMP.
#include "check.h"

#include <concurrent_queue.h>
#include <concurrent_unordered_map.h>
#include <concurrent_vector.h>
#include <list>
#include <ppl.h>
#include <ppltasks.h>

void loops() {
  std::vector<int> values(1000);
  combinable<int> sums([] { return 0; });
  concurrent_vector<int> hundreds;
  parallel_for(0, values.size(), [&](size_t i) { sums.local() += values[i] = static_cast<int>(i); });
  parallel_for(0, 1000, 100, [&](int i) { hundreds.push_back(i); }, simple_partitioner(2));
  CHECK(sums.combine(std::plus<int>()) == 499500 && hundreds.size() == 10);
  parallel_for_each(values.begin(), values.end(), [](int &one) { one = -one; });
  parallel_sort(values.begin(), values.end());
  CHECK(each(values, [](int i) { return i - 999; }));

  const std::list<std::string> words{"a", "b", "c", "d"};
  CHECK(parallel_reduce(words.begin(), words.end(), std::string()) == "abcd");
  const auto end = parallel_transform(words.begin(), words.end(), values.begin(), values.begin(),
                                      [](const std::string &word, int x) { return word[0] + x; });
  CHECK(end == values.begin() + 4 && values[3] == 'd' - 996);
}

void groups_launch_kernels() {
  std::vector<int> values = counting(8);
  critical_section lock;
  int done = 0;
  const auto half = [&](int first) {
    const array_view<int> part(4, &values[first]);
    parallel_for_each(part.extent, [=](index<1> i) restrict(amp) { part[i] *= 2; });
    const critical_section::scoped_lock held(lock);
    ++done;
  };
  parallel_invoke([&] { half(0); }, [&] { half(4); });
  structured_task_group group;
  auto first = make_task([&] { half(0); });
  group.run(first);
  CHECK(group.run_and_wait([&] { half(4); }) == completed && done == 4);
  CHECK(each(values, [](int i) { return 4 * i; }));
  group.cancel();
  CHECK(group.is_canceling() && group.wait() == canceled);
}

void continuations() {
  const auto text = create_task([] { return 20; })
                        .then([](int x) { return create_task([x] { return x + 1; }); })
                        .then([](task<int> before) { return std::to_string(2 * before.get()); });
  CHECK(text.get() == "42" && text.is_done());

  bool ran = false;
  const task<void> failed = task<void>([] { throw std::range_error("far"); }).then([&] { ran = true; });
  THROWS(std::range_error, "far", failed.wait());
  CHECK(!ran && failed.then([](task<void>) { return 1; }).get() == 1);

  cancellation_token_source source;
  const task_completion_event<void> go;
  const auto late = create_task(go).then([&] { ran = true; }, source.get_token());
  source.cancel();
  CHECK(go.set() && !go.set() && late.wait() == canceled && !ran);

  array<int> from(4, counting(4).begin());
  std::vector<int> to(4);
  CHECK(copy_async(from, to.begin()).to_task().then([&] { return to[3]; }).get() == 3);
}

void joins() {
  event last_started; // more tasks wait than a pool would have threads
  std::vector<task<int>> all;
  for (int i = 0; i < 40; ++i)
    all.push_back(create_task([&, i] {
      i == 39 ? last_started.set() : void(last_started.wait());
      return i;
    }));
  CHECK(when_all(all.begin(), all.end()).get() == counting(40));
  CHECK((all[0] && all[1] && all[2]).get() == counting(3));
  const task<int> never{task_completion_event<int>()};
  const task<int> three[] = {never, task_from_exception<int>(std::range_error("")), task_from_result(7)};
  CHECK(when_any(three, three + 3).get() == std::make_pair(7, size_t{2}) && (never || all[5]).get() == 5);
  CHECK(event().wait(1) == COOPERATIVE_WAIT_TIMEOUT);
}

int main() {
  loops();
  groups_launch_kernels();
  continuations();
  joins();
  return finish();
}
