#include "checks/check.h"

namespace spillway {
namespace {

constexpr std::string_view page = R"(
`-G` or `-O0` was given for device code. Registers, stack and time then say little of the release
build, so the checks on speed are left out.

For lines in a profiler, `-lineinfo` and `-gline-tables-only` are enough, and leave the code as it is.
nvcc's own `-O0` is for host code, and is not reported.
)";

Findings find(const Case &kernel) {
  const std::string &option = kernel.unoptimising_option;
  if (option.empty()) return {};
  return {{Finding::warning, kernel.facts.kernel_line(),
           fmt::format("this kernel was built with {}, without optimisation", option),
           "its registers, stack and time are not those of a release build",
           kernel.shader()
               ? "leave that out"
               : fmt::format("leave that out; {} keeps the lines",
                             kernel.facts.code.vendor == Vendor::nvidia ? "-lineinfo"
                                                                        : "-gline-tables-only"),
           1}};
}

} // namespace

std::string unoptimising_option(const Compiled &compiled) {
  const std::string assembler = " " + join(compiled.build.binary.assembler_options, " ") + " ";
  if (assembler.find(" -g ") != std::string::npos && assembler.find("dopt") == std::string::npos)
    return "-G";
  if (!match(" (-O|--opt-level) ?0 ", assembler).empty()) return "-O0";
  // Clang marks each function so.
  return compiled.build.ir.find(" optnone ") != std::string::npos ? "-O0" : "";
}

extern const Check unoptimised_build{
    "unoptimised-build", "The kernel was built without optimisation", page, find, false, false};

} // namespace spillway
