#include "checks/check.h"
#include "ir/ptx.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
Compilers drop caps in silence.

| Cap | Is dropped when |
|---|---|
| `-maxrregcount` | the kernel has `__launch_bounds__` or `__maxnreg__`, or the cap is below 24 |
| `__maxnreg__` | it is below 24 |
| the blocks in `__launch_bounds__` | an SM cannot hold that many threads or blocks |
| `setmaxnreg` | ptxas does not know the kernel's own count of registers, or the build has `-G`, `-rdc` or a call of an external function |
| `amdgpu_num_vgpr`, `amdgpu_num_sgpr` | it conflicts with the waves that the group size implies; on CDNA 2 and later, N means 2N |
| `amdgpu_waves_per_eu`, and the second argument of HIP's `__launch_bounds__` | it is impossible, or the group size implies otherwise |

The finding stands on the attribute or the instruction, or on the kernel for an option.
)";

std::optional<int> number_in(const char *expression, std::string_view text) {
  const auto found = match(expression, text);
  return found.empty() ? std::nullopt : std::optional<int>(parse_integer(found[1]));
}

/// The directives between a PTX kernel's name and its body.
std::string_view directives_of(const std::string &ptx, const std::string &symbol) {
  const size_t start = ptx.find(".entry " + symbol + "(");
  return start == std::string::npos
             ? ""
             : std::string_view(ptx).substr(start, ptx.find('{', start) - start);
}

std::string registers_cost(const Case &kernel, int cap) {
  Resources capped = kernel.facts.kernel.resources;
  capped.registers = cap;
  const int waves = kernel.explanation.occupancy_with(capped).waves;
  const int now = kernel.explanation.occupancy.waves;
  return waves > now ? fmt::format("{} {} in place of {}", now, kernel.waves(), waves)
                     : "no occupancy, with this block";
}

Findings find_for_nvidia(const Case &kernel) {
  constexpr int lowest_cap = 24;
  const Kernel &binary = kernel.facts.kernel;
  const int used = binary.resources.registers;
  const std::string_view directives = directives_of(kernel.facts.build.ir, binary.symbol);
  const SourceKernel *source = kernel.compiled.source.find(binary.symbol);
  const Location attribute = source != nullptr && source->bound
                                 ? Location{source->bound->span.file, source->bound->span.line}
                                 : kernel.facts.kernel_line();
  const auto own = number_in(R"(\.maxnreg ([0-9]+))", directives);
  const auto option = number_in("maxrregcount[ =]+([0-9]+)",
                                join(kernel.facts.build.binary.assembler_options, " "));
  Findings found;
  if (const auto cap = own ? own : option; cap && *cap > 0 && used > *cap) {
    const bool overridden = !own && binary.max_threads && used > lowest_cap;
    found.push_back({Finding::warning, attribute,
                     fmt::format("it takes {} registers, though {} asks for {}: {}", used,
                                 own ? "`__maxnreg__`" : "-maxrregcount", *cap,
                                 overridden          ? "`__launch_bounds__` overrides that option"
                                 : *cap < lowest_cap ? "ptxas takes no cap below 24"
                                                     : "ptxas did not keep it"),
                     registers_cost(kernel, *cap),
                     overridden
                         ? "give `__launch_bounds__` a count of blocks as its second argument"
                         : "ask for 24 or more"});
  }
  const auto blocks = number_in(R"(\.minnctapersm ([0-9]+))", directives);
  if (!blocks || !binary.max_threads) return found;
  const int warps = (*binary.max_threads + 31) / 32;
  const int fit = occupancy(kernel.facts.build.target,
                            {.registers = used, .block_threads = *binary.max_threads})
                      .waves /
                  warps;
  if (fit < *blocks)
    found.push_back({Finding::warning, attribute,
                     fmt::format("`__launch_bounds__` asks for {} blocks of {} threads, more than "
                                 "an SM holds, so ptxas dropped that",
                                 *blocks, *binary.max_threads),
                     fmt::format("{} registers, with which {} fit", used, count_of(fit, "block")),
                     "ask for no more blocks than an SM can hold"});
  return found;
}

Findings find_for_amd(const Case &kernel) {
  Findings found;
  if (kernel.facts.routines.empty()) return found;
  const Resources &used = kernel.facts.kernel.resources;
  Usage alone = kernel.facts.kernel.usage(kernel.facts.kernel.wave_size);
  alone.shared_bytes = 0;
  const int waves = occupancy(kernel.facts.build.target, alone).waves;
  for (const Cap &cap : kernel.facts.routines[0]->caps) {
    const Location place = cap.at;
    const bool doubled =
        kernel.facts.build.target.architecture.unified_agprs && used.registers <= 2 * cap.value;
    if (cap.kind == Cap::registers && used.registers > cap.value)
      found.push_back(
          {Finding::warning, place,
           fmt::format("it takes {} VGPRs, though `amdgpu_num_vgpr` asks for {}{}", used.registers,
                       cap.value, doubled ? ": on this chip the compiler doubles that" : ""),
           registers_cost(kernel, cap.value),
           "use `amdgpu_waves_per_eu`, with a group size that allows those waves"});
    if (cap.kind == Cap::scalar_registers && used.scalar_registers > cap.value)
      found.push_back({Finding::warning, place,
                       fmt::format("it takes {} SGPRs, though `amdgpu_num_sgpr` asks for {}",
                                   used.scalar_registers, cap.value),
                       fmt::format("{} SGPRs more", used.scalar_registers - cap.value),
                       "ask for more than the kernel's arguments and the reserved SGPRs take"});
    if (cap.kind == Cap::waves && waves < cap.value)
      found.push_back({Finding::warning, place,
                       fmt::format("it asks for {} waves, and its {} VGPRs allow {}", cap.value,
                                   used.registers, waves),
                       fmt::format("{} waves in place of {}", waves, cap.value),
                       fmt::format("ask for at most {}, with a group size that allows them",
                                   kernel.explanation.occupancy.max_waves)});
  }
  return found;
}

/// ptxas does not say in which kernel it ignored one.
Findings find_ignored_instruction(const KernelFacts &facts) {
  const auto has = [](const char *word) {
    return [word](const std::string &text) { return text.find(word) != text.npos; };
  };
  const auto said = std::ranges::find_if(facts.build.advice, has("setmaxnreg"));
  if (said == facts.build.advice.end() ||
      std::ranges::any_of(facts.code.instructions, has("SETMAXREG"), &Instruction::text))
    return {};
  const std::vector<Instruction> ptx = parse_ptx(facts.build.ir)[facts.kernel.symbol];
  const auto asks = std::ranges::find_if(ptx, has("setmaxnreg"), &Instruction::text);
  if (asks == ptx.end()) return {};
  const Chain chain = facts.chain_of(Site{asks->locations});
  return {
      {Finding::warning, chain.empty() ? facts.kernel_line() : chain[0],
       fmt::format("ptxas says \"{}\"", *said),
       fmt::format("every warp keeps the kernel's {} registers", facts.kernel.resources.registers),
       has("at entry")(*said) ? "give the kernel `__launch_bounds__` with a count of blocks, as in "
                                "`__launch_bounds__(256, 1)`"
       : has("minimum")(*said) ? "ask for no fewer registers than that part of the kernel needs"
                               : "build without -G and -rdc, and leave out `printf`, `assert` and "
                                 "other external calls"}};
}

Findings find(const Case &kernel) {
  Findings found = kernel.amd() ? find_for_amd(kernel) : find_for_nvidia(kernel);
  append(found, find_ignored_instruction(kernel.facts));
  // The author thought it worth a step of occupancy.
  const Occupancy &now = kernel.explanation.occupancy;
  for (Finding &finding : found)
    finding.weight = kernel.share_of_occupancy(now.next ? now.next->waves : now.waves + 1);
  return found;
}

} // namespace

extern const Check cap_ignored{
    "cap-ignored", "The binary does not keep a register cap that was asked for", page, find};

} // namespace spillway
