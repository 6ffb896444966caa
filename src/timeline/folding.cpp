// Each pass replaces a stretch that comes twice or more in a row by a loop. A body that holds a
// loop is over twice as long as that loop's, so to double the longest body folds inner loops first.
// Loops with the same body are alike whatever their trips, so a later pass finds the loop around
// them.
#include "timeline/folding.h"

namespace spillway {
namespace {

constexpr int most_passes = 64;
constexpr int periods_tried = 32;
constexpr uint32_t longest_period = 4096;

struct Item {
  uint32_t token = 0; ///< a site, or past those a loop's body
  uint32_t first = 0; ///< its call; or where its items are, among those of the loops
  uint32_t count = 0; ///< of those; 0 for a call
};

class Folder {
public:
  explicit Folder(const TracedRun &run) : run_(run) {}

  std::vector<RunStep> fold() {
    std::vector<Item> items;
    for (uint32_t i = 0; i < run_.calls.size(); ++i)
      if (run_.calls[i].kind != Call::marker) items.push_back({run_.calls[i].site, i});
    for (size_t pass = 0, longest = 1; pass < most_passes && longest <= longest_period; ++pass) {
      const size_t before = items.size();
      items = folded(items, longest);
      longest = items.size() < before ? 1 : 2 * longest;
    }
    std::vector<RunStep> steps(items.size());
    for (auto [step, item] : llvm::zip(steps, items)) add(step, item);
    return steps;
  }

private:
  /// For each item, the next with its token.
  std::vector<uint32_t> next_alike(const std::vector<Item> &items) const {
    std::vector<uint32_t> next(items.size());
    std::vector<uint32_t> latest(run_.sites.size() + periods_.size(), items.size());
    for (size_t i = items.size(); i-- > 0;) next[i] = std::exchange(latest[items[i].token], i);
    return next;
  }

  static size_t trips_of(std::span<const Item> items, size_t period) {
    size_t alike = 0;
    while (period + alike < items.size() && items[alike].token == items[period + alike].token)
      ++alike;
    return 1 + (alike / period);
  }

  Item loop_of(std::span<const Item> items, size_t period) {
    std::vector<uint32_t> body;
    for (const Item &item : items.first(period)) body.push_back(item.token);
    const auto [known, is_new] = tokens_.try_emplace(body, run_.sites.size() + periods_.size());
    if (is_new) periods_.push_back(period);
    const Item loop{known->second, static_cast<uint32_t>(in_loops_.size()),
                    static_cast<uint32_t>(items.size())};
    in_loops_.insert(in_loops_.end(), items.begin(), items.end());
    return loop;
  }

  std::vector<Item> folded(const std::vector<Item> &items, size_t longest) {
    const std::vector<uint32_t> next = next_alike(items);
    std::vector<Item> result;
    for (size_t at = 0; at < items.size();) {
      const std::span rest = std::span(items).subspan(at);
      size_t period = 1;
      size_t trips = 1;
      for (size_t again = next[at], tried = 0;
           trips == 1 && again < items.size() && again - at <= longest && tried++ < periods_tried;
           again = next[again])
        trips = trips_of(rest, period = again - at);
      result.push_back(trips > 1 ? loop_of(rest.first(trips * period), period) : rest.front());
      at += trips > 1 ? trips * period : 1;
    }
    return result;
  }

  static void add_call(RunStep &step, const Call &call, uint64_t bytes) {
    if (step.end == 0) step.begin = call.begin;
    step.end = std::max({step.end, call.end, call.device_end});
    step.host_ns += call.end - call.begin;
    (call.is_kernel() ? step.kernel_ns : step.copy_ns) += call.device_ns();
    step.bytes += bytes;
  }

  void add(RunStep &step, const Item &item) {
    around_.push_back(&step);
    if (item.count == 0) {
      const Call &call = run_.calls[item.first];
      step.site = call.site;
      ++step.count;
      for (RunStep *one : around_)
        add_call(*one, call, call.is_transfer() ? run_.transfer_of(call).bytes : 0);
    } else {
      step.body.resize(periods_[item.token - run_.sites.size()]);
      step.count += item.count / step.body.size();
      for (uint32_t i = 0; i < item.count; ++i)
        add(step.body[i % step.body.size()], in_loops_[item.first + i]);
    }
    around_.pop_back();
  }

  const TracedRun &run_;
  std::map<std::vector<uint32_t>, uint32_t> tokens_;
  std::vector<size_t> periods_;
  std::vector<Item> in_loops_;
  std::vector<RunStep *> around_;
};

} // namespace

std::vector<RunStep> fold_repeats(const TracedRun &run) { return Folder(run).fold(); }

} // namespace spillway
