#include "checks/check.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
A loop of eight copies or more has become at least 2,000 instructions, and a quarter of the kernel.
Build time grows faster than the code does, and code that outgrows the instruction cache runs slower. Of nested loops, the one with
the most copies is told.

Name a small factor in place of a bare `#pragma unroll`. If the loop's counter indexes a local array, that
moves the array to the stack, so give each thread fewer elements instead. `--compile-time` shows what the build takes.
)";

Findings find(const Case &kernel) {
  constexpr int many_copies = 8;
  constexpr int many_instructions = 2000;
  std::vector<const StudiedLoop *> large;
  for (const StudiedLoop &loop : kernel.study.loops)
    if (loop.source != nullptr && loop.report.copies > 1 &&
        loop.report.all_instructions >= many_instructions)
      large.push_back(&loop);
  const auto nested = [](const StudiedLoop *a, const StudiedLoop *b) {
    return std::ranges::includes(a->instructions, b->instructions) ||
           std::ranges::includes(b->instructions, a->instructions);
  };
  Findings found;
  for (const StudiedLoop *loop : large) {
    int64_t copies = 1;
    bool worst = true;
    for (const StudiedLoop *other : large) {
      if (!nested(loop, other)) continue;
      copies = std::min<int64_t>(copies * *other->report.copies, INT32_MAX);
      worst &= std::pair(other->report.copies, loop) <= std::pair(loop->report.copies, other);
    }
    if (!worst || copies < many_copies ||
        4 * loop->report.all_instructions < kernel.facts.code.size())
      continue;
    found.push_back(
        {Finding::warning, loop->report.place,
         fmt::format("unrolled {}{} times, this loop makes {} instructions",
                     loop->report.copies_are_a_limit ? "up to " : "", *loop->report.copies,
                     loop->report.all_instructions),
         fmt::format(
             "{}% of the kernel's code, which slows the build and strains the instruction cache",
             std::min(100,
                      100 * loop->report.all_instructions / std::max(1, kernel.facts.code.size()))),
         indexes_own_array(*loop)
             ? "give each thread fewer elements; a smaller factor also shortens the code, but "
               "moves the array that the loop indexes to the stack"
             : "name a small factor, such as `#pragma unroll 2`",
         kernel.share_of(loop->instructions) / 10});
  }
  return found;
}

} // namespace

extern const Check code_blowup{
    "code-blowup", "Unrolling makes thousands of instructions of one loop", page, find, true,
    false};

} // namespace spillway
