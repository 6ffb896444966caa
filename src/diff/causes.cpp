#include "diff/causes.h"

#include "checks/diagnostic.h"
#include "checks/explain_report.h"

#include <set>

namespace spillway {
namespace {

using Causes = std::vector<Cause>;
using LoopPair = std::pair<const LoopReport *, const LoopReport *>; ///< either may be null

int live_at_peak(const Explanation &one) {
  return one.registers ? one.registers->peak.live.registers : 0;
}

/// How much more the kernel wants of registers, be they in the file or spilled.
int growth(const Explanation &before, const Explanation &after) {
  const auto need = [](const Explanation &one) {
    const Resources &used = one.kernel.resources;
    // An Intel wave always has the same registers, and a narrower one has more of them a lane.
    const int width = simd_width_of(one.target, one.kernel);
    return (width > 0 ? used.registers * 8 / width : used.registers) + (used.spill_bytes / 4);
  };
  return need(after) - need(before);
}

/// Lines move between commits, so loops are known by their text first, and then by their order.
std::vector<LoopPair> pair_loops(const Explanation &before, const Explanation &after) {
  std::vector<LoopPair> pairs;
  std::set<const LoopReport *> taken;
  const auto pass = [&](auto key_of) {
    std::map<std::string, std::array<std::vector<const LoopReport *>, 2>> groups;
    for (const Explanation *one : {&before, &after})
      for (const LoopReport &loop : one->loops)
        if (const std::string key = key_of(*one, loop); !key.empty() && !taken.contains(&loop))
          groups[key][one == &before ? 0 : 1].push_back(&loop);
    for (const auto &[key, sides] : groups)
      for (size_t i = 0; i < sides[0].size() && sides[0].size() == sides[1].size(); ++i) {
        pairs.emplace_back(sides[0][i], sides[1][i]);
        taken.insert({sides[0][i], sides[1][i]});
      }
  };
  const auto file_of = [](const Explanation &one, const LoopReport &loop) -> std::string {
    return loop.place.file == one.place.file ? "/" : fs::path(loop.place.file).filename();
  };
  pass([](const Explanation &, const LoopReport &loop) { return loop.source; });
  if (has_source(before) == has_source(after)) pass(file_of);
  pass([&](const Explanation &one, const LoopReport &loop) {
    return fmt::format("{} {}", file_of(one, loop),
                       loop.place.line - (loop.place.file == one.place.file ? one.place.line : 0));
  });
  // Without its source a kernel lists only the loops that are left in its machine code.
  pass([&](const Explanation &one, const LoopReport &loop) {
    return loop.fate == LoopReport::kept ? file_of(one, loop) : "";
  });
  for (const Explanation *one : {&before, &after})
    for (const LoopReport &loop : one->loops)
      if (!taken.contains(&loop))
        pairs.push_back(one == &before ? LoopPair(&loop, nullptr) : LoopPair(nullptr, &loop));
  return pairs;
}

std::string unrolling_text(const LoopReport &loop) {
  if (loop.fate == LoopReport::removed) return "optimised away";
  if (loop.fate == LoopReport::fully_unrolled)
    return fmt::format("unrolled whole ({} times)", loop.copies.value_or(1));
  if (!loop.copies) return "a loop";
  return loop.copies == 1 ? "not unrolled" : fmt::format("unrolled {} times", *loop.copies);
}

std::optional<Cause> change_of(const LoopReport &before, const LoopReport &after) {
  if (before.fate != after.fate || (before.copies && after.copies && before.copies != after.copies))
    return Cause{Cause::loop, after.place,
                 fmt::format("this loop was {}, and is now {}", unrolling_text(before),
                             unrolling_text(after)),
                 before.copies.value_or(1), after.copies.value_or(1)};
  // A binary does not tell its unroll factors, but a factor shows in the length of the body.
  const auto [shorter, longer] = std::minmax(before.instructions, after.instructions);
  if ((before.copies && after.copies) || 2 * longer < 3 * shorter || shorter == 0)
    return std::nullopt;
  return Cause{Cause::loop, after.place,
               fmt::format("this loop went from {} to {} instructions, as when it is unrolled {}",
                           before.instructions, after.instructions,
                           longer == after.instructions ? "further or its body grows"
                                                        : "less or its body shrinks"),
               before.instructions, after.instructions};
}

std::optional<Cause> change_of(const LoopPair &pair, const Explanation &before,
                               const Explanation &after) {
  const auto [was, now] = pair;
  if (was != nullptr && now != nullptr) return change_of(*was, *now);
  const LoopReport &loop = was != nullptr ? *was : *now;
  const bool in_both_sources = has_source(before) && has_source(after);
  if (loop.fate == LoopReport::removed || (loop.fate != LoopReport::kept && !in_both_sources))
    return std::nullopt;
  if (now != nullptr)
    return Cause{Cause::loop, loop.place,
                 !in_both_sources ? "this loop is new in the machine code"
                 : loop.copies    ? "this loop is new or rewritten, and is " + unrolling_text(loop)
                                  : "this loop is new or rewritten",
                 0, loop.copies.value_or(1)};
  return Cause{Cause::loop,
               {},
               fmt::format("the loop that was at `{}` is {}", short_place_text(loop.place),
                           in_both_sources ? "gone or rewritten" : "unrolled whole, or gone"),
               loop.copies.value_or(1),
               0};
}

/// Without its source, a loop that was unrolled whole shows only as code that grew in its place.
std::optional<Cause> dissolved(const LoopPair &pair, const Explanation &before,
                               const Explanation &after) {
  const auto [was, now] = pair;
  if (now != nullptr || has_source(after) || was->fate != LoopReport::kept ||
      after.kernel.instructions < before.kernel.instructions + was->instructions)
    return std::nullopt;
  return Cause{
      Cause::loop,
      {},
      fmt::format("the loop that was at `{}` is gone and the code has grown, as when it is "
                  "unrolled whole",
                  short_place_text(was->place)),
      before.kernel.instructions,
      after.kernel.instructions,
      growth(before, after) <= 0 || 10 * was->registers < 9 * live_at_peak(before)};
}

/// A loop accounts for the registers if it changed in their direction, and the peak lies in it.
Causes loop_causes(const Explanation &before, const Explanation &after) {
  if (before.place.line == 0 || after.place.line == 0) return {};
  const int grown = growth(before, after);
  Causes causes;
  for (const LoopPair &pair : pair_loops(before, after))
    if (const auto whole = dissolved(pair, before, after)) {
      causes.push_back(*whole);
    } else if (auto cause = change_of(pair, before, after)) {
      const LoopReport *fuller = grown > 0 ? pair.second : pair.first;
      cause->is_incidental = fuller == nullptr || grown == 0 ||
                             (grown > 0) != (cause->after > cause->before) ||
                             10 * fuller->registers < 9 * live_at_peak(grown > 0 ? after : before);
      causes.push_back(*cause);
    }
  std::ranges::stable_sort(causes, std::greater(), [](const Cause &cause) {
    const auto [fewer, more] = std::minmax(cause.before, cause.after);
    return static_cast<double>(more) / std::max(fewer, 1);
  });
  return causes;
}

/// By name where both sides have names; else by what they hold, since names would all differ.
Causes holder_changes(const Explanation &before, const Explanation &after) {
  constexpr std::array sorts{"data", "addresses", "control values", "unattributed values"};
  const bool comparable = has_source(before) == has_source(after) &&
                          (before.place.line == 0) == (after.place.line == 0);
  std::map<std::string, Cause> by_name;
  for (const Explanation *one : {&before, &after})
    for (const Holder &holder : one->registers->peak.holders) {
      const std::string name = !comparable ? sorts.at(static_cast<size_t>(holder.kind))
                               : holder.name.quality == Name::described
                                   ? holder.name.text
                                   : "`" + holder.name.text + "`";
      Cause &cause = by_name.try_emplace(name, Cause{Cause::holder, {}, name}).first->second;
      if (one == &after && cause.after == 0 && comparable) cause.place = holder.name.made;
      (one == &before ? cause.before : cause.after) += holder.registers;
    }
  Causes causes;
  for (const auto &[name, cause] : by_name)
    if (cause.before != cause.after) causes.push_back(cause);
  return causes;
}

/// Keeps the largest changes, and sums the rest.
void abridge(Causes &holders) {
  constexpr size_t most = 5;
  if (holders.size() <= most + 1) return;
  Cause rest{Cause::holder, {}, fmt::format("{} other holders", holders.size() - most)};
  for (const Cause &cause : std::span(holders).subspan(most)) {
    rest.before += cause.before;
    rest.after += cause.after;
  }
  holders.resize(most);
  holders.push_back(rest);
}

Causes register_causes(const Explanation &before, const Explanation &after) {
  const int was = before.kernel.resources.registers;
  const int now = after.kernel.resources.registers;
  const int sign = growth(before, after) < 0 ? -1 : 1;
  if (!before.registers || !after.registers || (was == now && growth(before, after) == 0))
    return {};
  const auto weight = [&](const Cause &cause) { return sign * (cause.after - cause.before); };
  const char *registers = words_for(after.target).registers;
  Causes causes = holder_changes(before, after);
  std::ranges::stable_sort(causes, std::greater(), [&](const Cause &cause) {
    return std::pair(std::abs(weight(cause)), weight(cause));
  });
  abridge(causes);
  for (Cause &cause : causes)
    cause.text +=
        fmt::format(": from {} to {} {} at the peak", cause.before, cause.after, registers);
  Cause gap{Cause::allocation, {}, "", was - live_at_peak(before), now - live_at_peak(after)};
  gap.text = fmt::format("allocated but not live at the peak: from {} to {} {}", gap.before,
                         gap.after, registers);
  if (gap.before != gap.after)
    causes.insert(std::ranges::find_if(
                      causes, [&](const Cause &c) { return std::abs(weight(c)) < weight(gap); }),
                  gap);
  for (Cause &cause : causes)
    cause.is_incidental = 10 * weight(cause) <= std::abs(growth(before, after));
  return causes;
}

/// A value that an edit brought in ahead of a loop is no fault of that loop's unrolling.
bool is_outweighed(const Cause &loop, const Causes &holders, const Explanation &before,
                   const Explanation &after) {
  if (holders.empty() || !has_source(before) || !has_source(after)) return false;
  const Cause &largest = holders[0];
  const auto &lines = after.registers->lines;
  const auto made = std::ranges::find(lines, Location{largest.place.file, largest.place.line},
                                      &LinePressure::place);
  return made != lines.end() && made->place.file == loop.place.file &&
         made->place.line < loop.place.line && largest.before == 0 &&
         2 * largest.after > growth(before, after) &&
         std::ranges::count(before.registers->lines, made->source, &LinePressure::source) == 0;
}

Causes spill_causes(const Explanation &before, const Explanation &after) {
  const Resources &was = before.kernel.resources;
  const Resources &now = after.kernel.resources;
  Causes causes;
  for (const Finding &finding : after.findings)
    if (finding.check == "spill" && now.spill_bytes > was.spill_bytes &&
        std::ranges::count(causes, finding.message, &Cause::text) == 0)
      causes.push_back(
          {Cause::spill, finding.place, finding.message, was.spill_bytes, now.spill_bytes});
  return causes;
}

/// A kernel that spills though it has fewer registers than before was not allowed to keep them.
Causes cap_causes(const Explanation &before, const Explanation &after) {
  const Resources &was = before.kernel.resources;
  const Resources &now = after.kernel.resources;
  if (now.spill_bytes <= was.spill_bytes || now.registers >= was.registers) return {};
  return {{Cause::spill, after.place,
           fmt::format("it is held to {} {} and had {}, as by a tighter cap or launch bound",
                       now.registers, words_for(after.target).registers, was.registers),
           was.registers, now.registers}};
}

/// All that decides occupancy beside the vector registers.
Causes usage_causes(const Explanation &before, const Explanation &after) {
  const auto usage_of = [](const Explanation &one) {
    return one.kernel.usage(volume(one.launch.block), one.launch.dynamic_shared_bytes);
  };
  const Usage was = usage_of(before);
  const Usage now = usage_of(after);
  const bool lost = threads_in_flight(after) < threads_in_flight(before);
  const Explanation &worse = lost ? after : before;
  Causes causes;
  const auto add = [&](Cause::Kind kind, std::optional<Limiter> limiter, int Usage::*field,
                       const std::string &what) {
    if (was.*field == now.*field) return;
    // It counts if the worse build would run more threads with the other's value alone, or if
    // it is the limit there.
    Usage mended = lost ? now : was;
    mended.*field = (lost ? was : now).*field;
    const int waves = occupancy(after.target, mended).waves;
    const bool counts =
        field == &Usage::wave_size || waves > worse.occupancy.waves ||
        (limiter == worse.occupancy.limiter && mended.*field < (lost ? now : was).*field);
    if (counts || field != &Usage::scalar_registers)
      causes.push_back({kind,
                        {},
                        fmt::format("{}: from {} to {}", what, was.*field, now.*field),
                        was.*field,
                        now.*field,
                        !counts});
  };
  add(Cause::shared_memory, Limiter::shared_memory, &Usage::shared_bytes,
      fmt::format("bytes of {} a block", words_for(after.target).shared));
  add(Cause::launch, {}, &Usage::block_threads, "threads a block");
  if (was.wave_size > 0 && now.wave_size > 0)
    add(Cause::launch, {}, &Usage::wave_size,
        fmt::format("lanes a {}", words_for(after.target).wave));
  add(Cause::barriers, Limiter::barriers, &Usage::barriers, "barriers");
  add(Cause::scalar_registers, Limiter::scalar_registers, &Usage::scalar_registers, "SGPRs");
  return causes;
}

} // namespace

bool has_source(const Explanation &one) {
  const auto has_text = [](const auto &line) { return !line.source.empty(); };
  return std::ranges::any_of(one.loops, has_text) ||
         (one.registers && std::ranges::any_of(one.registers->lines, has_text)) || one.from_source;
}

std::vector<Cause> causes_of_change(const Explanation &before, const Explanation &after) {
  const Causes holders = register_causes(before, after);
  Causes causes = cap_causes(before, after);
  for (Cause loop : loop_causes(before, after)) {
    loop.is_incidental |= is_outweighed(loop, holders, before, after);
    causes.push_back(loop);
  }
  append(causes, holders);
  append(causes, spill_causes(before, after));
  const Causes usage = usage_causes(before, after);
  // On Intel the width is the compiler's answer to the registers, so those come first there.
  causes.insert(simd_width_of(after.target, after.kernel) > 0 ? causes.end() : causes.begin(),
                usage.begin(), usage.end());
  std::ranges::stable_partition(causes, [](const Cause &cause) { return !cause.is_incidental; });
  return causes;
}

} // namespace spillway
