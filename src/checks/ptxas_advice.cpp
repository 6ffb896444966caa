#include "checks/check.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
ptxas prints a few messages about lost performance, which are easily missed in a build's log. Most
say that `wgmma` instructions are serialised, so that each waits for the one before. The finding
quotes ptxas, and stands on the line that it names or else on the first `wgmma`.

Between `wgmma.fence` and the wait for its group, leave the accumulators and the inputs alone, call no
function, and keep the branches uniform. An ignored `setmaxnreg` is reported as `cap-ignored`.
)";

const char *help_for(const std::string &message) {
  if (!match("call|function boundary", message).empty())
    return "inline every call, and leave out `printf`, `assert` and -rdc";
  if (message.find("register resources") != message.npos)
    return "allow more registers or use a smaller tile, and touch its registers only before "
           "`wgmma.fence` and after `wgmma.wait_group`";
  if (message.find("divergent") != message.npos)
    return "make the conditions around it uniform in a way that ptxas sees, with `__shfl_sync`";
  return message.find("gmma") != message.npos || message.find("GMMA") != message.npos
             ? "touch its registers only before `wgmma.fence` and after `wgmma.wait_group`"
             : "change what ptxas names";
}

Location place_of(const KernelFacts &facts, const std::string &message) {
  if (const auto line = match("around line ([0-9]+)", message); !line.empty())
    for (const int i : facts.instructions_from(
             {.ptx_line = static_cast<int>(parse_integer(line[1]).value_or(0))}))
      if (facts.line_of(i).line > 0) return facts.line_of(i);
  for (int i = 0; i < facts.code.size(); ++i)
    if (facts.code.instructions[i].text.find("GMMA") != std::string::npos &&
        facts.line_of(i).line > 0)
      return facts.line_of(i);
  return facts.kernel_line();
}

Findings find(const Case &kernel) {
  const KernelFacts &facts = kernel.facts;
  std::vector<int> products;
  for (int i = 0; !facts.build.advice.empty() && i < facts.code.size(); ++i)
    if (facts.code.instructions[i].text.find("GMMA") != std::string::npos) products.push_back(i);
  Findings found;
  for (const std::string &message : facts.build.advice) {
    const auto parts =
        match("^(.*) in (the )?function '(.*)'$|^(.*) the function '(.*)'$", message);
    const std::string function(parts.empty() ? "" : parts[3].empty() ? parts[5] : parts[3]);
    // An added `warpgroup.arrive` waits for nothing.
    if (!match("setmaxnreg|^warpgroup.arrive", message).empty() ||
        (!function.empty() && function != facts.kernel.symbol &&
         std::ranges::count(facts.kernel.callees, function, &Callee::symbol) == 0))
      continue;
    std::string said = parts.empty()      ? message
                       : parts[3].empty() ? std::string(parts[4]) + " the function"
                                          : std::string(parts[1]);
    if (const auto in_ptx = match(" in around line [0-9]+", said); !in_ptx.empty())
      said = replaced(said, std::string(in_ptx[0]), "");
    constexpr int product_cycles = 32;
    found.push_back({Finding::warning, place_of(facts, message),
                     fmt::format("ptxas says \"{}\"", said),
                     products.empty() ? "ptxas does not say how much"
                                      : "the tensor cores stand idle while the warps wait",
                     help_for(said), kernel.share_if_slower(products, product_cycles)});
  }
  return found;
}

} // namespace

extern const Check ptxas_advice{"ptxas-advice", "ptxas reports a loss of performance", page, find};

} // namespace spillway
