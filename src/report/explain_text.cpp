#include "report/report.h"

#include <fmt/format.h>

namespace spillway {
namespace {

/// Each vendor's users know these things by their own words.
struct Words {
  const char *registers;
  const char *shared;
  const char *waves;
  const char *where;
  const char *ir;
  const char *machine;
};

Words words_for(const Target &target) {
  if (target.vendor() == Vendor::nvidia)
    return {"registers", "shared memory", "warps", "an SM", "ptx", "sass"};
  return {"VGPRs", "LDS", "waves", "a SIMD", "ir", "isa"};
}

std::string limiter_text(Limiter limiter, const Words &words) {
  switch (limiter) {
  case Limiter::registers: return words.registers;
  case Limiter::scalar_registers: return "SGPRs";
  case Limiter::shared_memory: return words.shared;
  case Limiter::barriers: return "barriers";
  case Limiter::block_size: return "the block size";
  case Limiter::none: break;
  }
  return "nothing";
}

std::string next_text(const Explanation &one, const Words &words) {
  const NextStep &next = *one.occupancy.next;
  const Usage now = one.kernel.usage(0, one.launch.dynamic_shared_bytes);
  Strings needs;
  const auto add = [&](const std::optional<int> &allowed, int used, const std::string &what) {
    if (allowed) needs.push_back(fmt::format("{} {} ({} fewer)", *allowed, what, used - *allowed));
  };
  add(next.registers, now.registers, words.registers);
  add(next.scalar_registers, now.scalar_registers, "SGPRs");
  add(next.shared_bytes, now.shared_bytes, fmt::format("B of {}", words.shared));
  add(next.barriers, now.barriers, "barriers");
  if (next.block_threads) needs.push_back(fmt::format("blocks of {} threads", *next.block_threads));
  return fmt::format("{} would give {} {}", join(needs, " and "), next.waves, words.waves);
}

std::string block_text(const AssumedLaunch &launch) {
  constexpr std::array origins{"from --block", "as the kernel requires", "from its launch site",
                               "from its launch bounds", "assumed; pass --block"};
  return fmt::format("{} threads ({})", describe(launch.block), origins.at(launch.origin));
}

std::string headline(const Explanation &one, const Words &words, const Style &style) {
  const Resources &resources = one.kernel.resources;
  const Occupancy &occupancy = one.occupancy;
  const std::string waves =
      fmt::format("{} of {} {}", occupancy.waves, occupancy.max_waves, words.waves);
  return fmt::format("{}  {}  {} {}, {}, {}{}\n", style.bold(one.kernel.name), one.target.name,
                     resources.registers, words.registers,
                     resources.spill_bytes > 0
                         ? style.bad(fmt::format("{} B of spills", resources.spill_bytes))
                         : "no spills",
                     occupancy.limiter == Limiter::none ? style.good(waves) : style.warning(waves),
                     occupancy.limiter == Limiter::none
                         ? ""
                         : fmt::format(" (limited by {})", limiter_text(occupancy.limiter, words)));
}

std::string figures(const Explanation &one, const Words &words) {
  const Resources &resources = one.kernel.resources;
  const int dynamic = one.launch.dynamic_shared_bytes;
  std::vector<Strings> rows{{words.registers, std::to_string(resources.registers)}};
  if (one.target.vendor() == Vendor::amd)
    rows.push_back({"SGPRs", std::to_string(resources.scalar_registers)});
  rows.push_back(
      {words.shared, fmt::format("{} B{}", resources.shared_bytes,
                                 dynamic > 0 ? fmt::format(", and {} B at launch", dynamic) : "")});
  rows.push_back(
      {"stack", fmt::format("{} B{}", resources.stack_bytes,
                            resources.stack_bytes > 0
                                ? fmt::format(", of which {} B hold spills", resources.spill_bytes)
                                : "")});
  rows.push_back({"instructions", std::to_string(one.kernel.instructions)});
  rows.push_back({"block", block_text(one.launch)});
  rows.push_back(
      {"occupancy", one.occupancy.waves == 0
                        ? "none: a block this large does not fit, and its launch fails"
                        : fmt::format("{} of {} {} {}", one.occupancy.waves,
                                      one.occupancy.max_waves, words.waves, words.where)});
  if (one.occupancy.next) rows.push_back({"next step", next_text(one, words)});
  return table(rows, "<<", "  ");
}

std::string listing(const Explanation &one, const Words &words, const Style &style) {
  std::string text;
  for (const ListedLine &line : one.listing) {
    const Location &at = line.location;
    text += at.line == 0
                ? fmt::format("\n  {}\n", style.bold("(no source line)"))
                : fmt::format("\n  {}  {}\n",
                              style.bold(fmt::format("{}:{}", display_path(at.file), at.line)),
                              trim(line.text));
    for (const Instruction &instruction : line.ir)
      text += fmt::format("    {}\n",
                          style.dim(fmt::format("{:<4}        {}", words.ir, instruction.text)));
    for (const Instruction &instruction : line.machine)
      text += fmt::format("    {:<4} {:>5x}  {}\n", words.machine, instruction.offset,
                          style.code(instruction.text));
  }
  return text;
}

} // namespace

std::string to_text(const std::vector<Explanation> &kernels, const Style &style) {
  Strings parts;
  for (const Explanation &one : kernels) {
    const Words words = words_for(one.target);
    std::string text = headline(one, words, style) + figures(one, words);
    for (const std::string &note : one.notes)
      text += fmt::format("  {} {}\n", style.warning("note:"), note);
    parts.push_back(text + listing(one, words, style));
  }
  return join(parts, "\n");
}

} // namespace spillway
